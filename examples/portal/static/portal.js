// The element asks for a token when it has none, and again when its token expires.
document.addEventListener("tokenrequired", async ({ target }) => {
  const response = await fetch("/token", { method: "POST" });
  if (response.ok) target.token = (await response.json()).token;
});
