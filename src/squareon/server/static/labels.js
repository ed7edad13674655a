// The Labels view. A rater sees the photo alone: no score, overlay or file name.

import { createAgreement } from "./agreement.js";
import { getById, showError, formatCount, html } from "./dom.js";
import { library } from "./library.js";
import { deleteRating, findRating, listRatings, saveRating, selectRatings } from "./ratings.js";
import { exportRatings, showStoredLabels } from "./stored-labels.js";

const RATER_KEY = "squareon.rater";
const KEYS = [..."0123456789S"]; // the key of each tenth
// Input this soon after a photo appears was meant for the previous one.
const MIN_DISPLAY_MILLISECONDS = 400;

let current = null; // null when no photo is left to rate
let isRatingEnabled = false;
let isAgreementVisible = false;
let displayTimer = null;
const undoStack = [];

const getRater = () => getById("rater").value.trim();
const getRating = (photo) => findRating(photo.record.sha256, getRater());
/** The readable photos; one that was added under several names appears once. */
const listPhotos = () => [...new Map(library.photos.filter(({ url }) => url).map((photo) => [photo.record.sha256, photo])).values()];
const findIndex = (photos, photo) => photos.findIndex(({ record }) => record.sha256 === photo?.record.sha256);

const scaleButtons = KEYS.map((key, tenths) => {
  const onclick = (event) => event.detail > 1 || ratePhoto(tenths / 10); // not a double-click's second click
  return html("button", { onclick }, html("b", {}, key), html("small", {}, (tenths / 10).toFixed(1)));
});

function render() {
  const photos = listPhotos();
  const [loadedCount, storedCount] = [selectRatings(photos).length, listRatings().length];
  getById("no-photos").hidden = photos.length > 0;
  getById("rating").hidden = !current || isAgreementVisible;
  getById("all-rated").hidden = !photos.length || Boolean(current) || isAgreementVisible;
  getById("agreement").hidden = !photos.length || !isAgreementVisible;
  getById("label-count").textContent = `${formatCount(loadedCount, "label")} on these photos`;
  getById("export-labels").disabled = !loadedCount;
  getById("toggle-agreement").disabled = !loadedCount && !isAgreementVisible;
  getById("toggle-agreement").textContent = isAgreementVisible ? "Back to rating" : "Show agreement";
  getById("manage-labels").disabled = !storedCount;
  getById("undo").disabled = !undoStack.length || isAgreementVisible;
  getById("all-rated-title").textContent = `${getRater()} has rated ${photos.length === 1 ? "the photo" : `all ${photos.length} photos`}`;
  if (!current) return;
  const unratedCount = photos.filter((photo) => !getRating(photo)).length;
  getById("position").textContent =
    `Photo ${findIndex(photos, current) + 1} of ${photos.length} · ${unratedCount ? `${unratedCount} to rate` : "all rated"}`;
  scaleButtons.forEach((button, tenths) => {
    Object.assign(button, { ariaPressed: tenths / 10 === getRating(current)?.label, ariaDisabled: !isRatingEnabled });
  });
}

function showPhoto(photo) {
  clearTimeout(displayTimer);
  [current, isRatingEnabled] = [photo ?? null, false];
  if (current) getById("rated-photo").src = current.url; // its `load` event enables rating
  render();
}

/** Show the next unrated photo after `photo`, wrapping around to those that were skipped. */
function showNextUnrated(photo) {
  const photos = listPhotos();
  const start = findIndex(photos, photo) + 1;
  showPhoto([...photos.slice(start), ...photos.slice(0, start)].find((other) => !getRating(other)));
}

function moveBy(steps) {
  const photos = listPhotos();
  showPhoto(photos.at(current ? (findIndex(photos, current) + steps) % photos.length : Math.min(steps, 0)));
}

/** Store `label` for the current photo, or delete its rating if `label` is null. */
function changeLabel(label) {
  const [previous, rating] = [getRating(current), { sha256: current.record.sha256, file: current.name, rater: getRater(), label }];
  if (label !== null) saveRating(rating);
  else if (previous) deleteRating(previous);
  else return;
  undoStack.push({ photo: current, previous, rating });
}

function ratePhoto(label) {
  if (!getRater()) {
    showError("Enter a rater's name first: labels are kept under it.");
    getById("rater").focus();
  } else if (current && isRatingEnabled) {
    showError();
    changeLabel(label);
    showNextUnrated(current);
  }
}

function removeLabel() {
  if (current) changeLabel(null);
  render();
}

function undoChange() {
  if (!undoStack.length) return;
  const { photo, previous, rating } = undoStack.pop();
  if (previous) saveRating(previous);
  else deleteRating(rating);
  showPhoto(photo);
}

/** After the rater, the photos or the stored labels have changed. */
function restart() {
  undoStack.length = 0;
  showNextUnrated(null);
}

const COMMANDS = {
  ARROWLEFT: () => moveBy(-1),
  ARROWRIGHT: () => moveBy(1),
  DELETE: removeLabel,
  BACKSPACE: removeLabel,
  U: undoChange,
  ...Object.fromEntries(KEYS.map((key, tenths) => [key, () => ratePhoto(tenths / 10)])),
};

document.addEventListener("keydown", (event) => {
  if (getById("labels-view").hidden || isAgreementVisible || document.querySelector("dialog[open]")) return;
  if (event.target === getById("rater") && event.key === "Enter") getById(current ? "scale" : "review-labels").focus();
  const key = event.key?.toUpperCase();
  const command = event.ctrlKey || event.metaKey ? key === "Z" && !event.shiftKey && undoChange : COMMANDS[key];
  if (!command || event.altKey || event.repeat || event.target.matches("input")) return;
  event.preventDefault();
  command();
});

getById("rated-photo").onload = () => {
  clearTimeout(displayTimer);
  displayTimer = setTimeout(() => {
    isRatingEnabled = true;
    render();
  }, MIN_DISPLAY_MILLISECONDS);
};
getById("scale").append(...scaleButtons);
getById("previous").onclick = COMMANDS.ARROWLEFT;
getById("next").onclick = getById("review-labels").onclick = COMMANDS.ARROWRIGHT;
getById("unlabel").onclick = removeLabel;
getById("undo").onclick = undoChange;
getById("rater").value = localStorage.getItem(RATER_KEY) ?? "";
getById("rater").oninput = () => {
  localStorage.setItem(RATER_KEY, getRater());
  restart();
};
getById("export-labels").onclick = () => library.confirmExport() && exportRatings(selectRatings(listPhotos()));
getById("manage-labels").onclick = showStoredLabels;
getById("stored-labels").onclose = restart;
getById("toggle-agreement").onclick = async () => {
  showError();
  isAgreementVisible = !isAgreementVisible;
  getById("agreement").replaceChildren(html("p", { class: "muted" }, "Working it out…"));
  render();
  if (!isAgreementVisible) return;
  try {
    getById("agreement").replaceChildren(...(await createAgreement(listPhotos())));
  } catch (error) {
    labels.enter();
    throw error;
  }
};
library.addEventListener("change", () => {
  if (!library.checkedCount) restart();
  else if (!getById("labels-view").hidden) current ? render() : showNextUnrated(null);
});

export const labels = {
  enter() {
    isAgreementVisible = false;
    if (current) showPhoto(current);
    else showNextUnrated(null);
  },
};
