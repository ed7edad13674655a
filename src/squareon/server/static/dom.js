// DOM helpers. Strings are always inserted as text nodes, never as markup.

export const getById = (id) => document.getElementById(id);

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** The Blob of an API reply's `{ jpeg }`, which is in base 64. */
export const decodeJpeg = ({ jpeg }) =>
  new Blob([Uint8Array.from(atob(jpeg), (character) => character.charCodeAt(0))], { type: "image/jpeg" });

export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** An image of a blob, which is released once it has loaded. */
export function createBlobImage(blob, alt) {
  const src = URL.createObjectURL(blob);
  return html("img", { src, alt, onload: () => URL.revokeObjectURL(src) });
}

export function downloadBlob(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Show an error at the top of the page; an empty message hides it. */
export function showError(message = "") {
  getById("problem").textContent = message;
  getById("problem").hidden = !message;
}
