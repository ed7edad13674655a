// The page's HTTP client. It prompts for the token after a 401, and retries after a 503.

import { decodeJpeg, getById } from "./dom.js";

const TOKEN_KEY = "squareon.token";
const MAX_RETRIES = 10;
const UNREACHABLE_MESSAGE = "The server does not answer. Check that squareon serve is running.";
export const IS_KIOSK = new URLSearchParams(location.search).has("kiosk");

const [dialog, tokenInput, signInButton] = ["sign-in", "token", "open-sign-in"].map(getById);
let pendingPrompt = null;

export const getToken = () => sessionStorage.getItem(TOKEN_KEY);

/** Resolves once the sign-in dialog has closed. The public is never asked: it sees only the operator's button. */
export function requestToken({ opensDialog }) {
  getById("token-hint").textContent = getToken() ? "That token was not accepted." : "Whoever started the server has it.";
  signInButton.hidden = false;
  if (opensDialog) dialog.showModal();
  return (pendingPrompt ??= new Promise((resolve) => {
    dialog.onclose = () => {
      if (tokenInput.validity.valid) sessionStorage.setItem(TOKEN_KEY, tokenInput.value);
      [tokenInput.value, signInButton.hidden, pendingPrompt] = ["", true, null];
      dialog.dispatchEvent(new Event("tokenchange"));
      resolve();
    };
  }));
}

signInButton.onclick = () => dialog.showModal();

async function sendRequest(path, { headers, ...options } = {}) {
  for (let retryCount = 0; ; ) {
    const token = getToken();
    const response = await fetch(`v1/${path}`, {
      ...options,
      headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) },
    }).catch(() => Promise.reject(new Error(UNREACHABLE_MESSAGE)));
    if (response.status === 401) await requestToken({ opensDialog: !IS_KIOSK });
    else if (response.status === 503 && ++retryCount < MAX_RETRIES) await new Promise((resolve) => setTimeout(resolve, 1000));
    else return response;
  }
}

async function createHttpError(response) {
  const reply = await response.json().catch(() => ({ error: `status ${response.status}` }));
  return Object.assign(new Error(`The server refused: ${reply.error}.`), { reply });
}

/** Post JSON, and return the response. */
export async function postJson(path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await sendRequest(path, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw await createHttpError(response);
  return response;
}

/** A photo's record, with its preview and full size. An unreadable photo has only a record. */
export async function inspectPhoto(body, options) {
  const response = await sendRequest(`inspect?${new URLSearchParams(options)}`, { method: "POST", body });
  if (!response.ok) {
    const error = await createHttpError(response);
    if (error.reply.verdict) return { record: error.reply };
    throw error;
  }
  const { preview, ...record } = await response.json();
  return { record, size: preview.size, preview: decodeJpeg(preview) };
}

/** Whether a file's format can hold a portrait. Only its header is sent. */
export async function isSupportedFile(file) {
  const response = await sendRequest("identify", { method: "POST", body: await file.slice(0, 512).arrayBuffer() });
  if (!response.ok) throw await createHttpError(response);
  return (await response.json()).is_supported;
}

export const settings = sendRequest("settings").then((response) => response.json());
export const checks = sendRequest("checks").then((response) => response.json());
