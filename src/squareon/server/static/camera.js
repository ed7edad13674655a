// The Camera view: <squareon-capture>, with a choice of document and language, and with gauges.

import { checks, getToken, IS_KIOSK, requestToken, settings } from "./api.js";
import "./capture/element.js";
import { checksLoaded } from "./checks.js";
import { getById, html } from "./dom.js";
import { createGauges } from "./gauges.js";
import { getTexts, LANGUAGES, selectLanguage } from "./texts.js";

const query = new URLSearchParams(location.search);
const [capture, profileSelect, languageSelect] = ["capture", "profile", "language"].map(getById);
let gaugeRecord = null;

async function showGauges(record) {
  gaugeRecord = record;
  await checksLoaded;
  getById("gauges").replaceChildren(...createGauges(gaugeRecord, await checks, capture.language));
}

function showLanguage(language) {
  const { screen, documents } = getTexts(language);
  capture.language = languageSelect.value = getById("camera-view").lang = language;
  for (const element of document.querySelectorAll("[data-text]")) element.textContent = screen[element.dataset.text];
  const names = Object.entries({ "": screen.default_document, ...documents });
  profileSelect.replaceChildren(...names.map(([name, title]) => new Option(title, name, false, name === capture.profile)));
  showGauges(gaugeRecord);
}

function restoreChoices() {
  capture.profile = query.get("profile");
  showLanguage(selectLanguage(query.get("language"), ...navigator.languages));
}

function getLanguageName(language) {
  const name = new Intl.DisplayNames([language], { type: "language" }).of(language);
  return name[0].toLocaleUpperCase(language) + name.slice(1);
}

Object.assign(capture, { token: getToken(), idleTimeout: query.get("idle-timeout"), manualDelay: query.get("manual-delay") });
if (IS_KIOSK) {
  capture.source = "camera"; // a file dialog would show what earlier visitors downloaded
  getById("profile-choice").hidden = query.has("profile");
}
languageSelect.append(...LANGUAGES.map((language) => html("option", { value: language, lang: language }, getLanguageName(language))));
restoreChoices();
settings.then(({ method }) => (getById("profile-choice").hidden ||= method === "paper")); // it takes no profile

profileSelect.onchange = () => (capture.profile = profileSelect.value);
languageSelect.onchange = () => showLanguage(languageSelect.value);
capture.addEventListener("guidance", ({ detail }) => showGauges(detail?.report ?? null));
capture.addEventListener("capture", ({ detail }) => showGauges(detail.record));
capture.addEventListener("clear", () => {
  showGauges(null);
  if (IS_KIOSK && capture.dataset.phase === "idle") restoreChoices(); // for the next visitor
});
capture.addEventListener("tokenrequired", () => requestToken({ opensDialog: false }));
getById("sign-in").addEventListener("tokenchange", () => (capture.token = getToken()));

export const camera = { leave: () => capture.reset() };
