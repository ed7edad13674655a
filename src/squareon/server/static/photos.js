// The Photos view: adding files, progress, cards, filters and export.

import { postJson } from "./api.js";
import { checksLoaded, describeChecks } from "./checks.js";
import { showDetails } from "./details.js";
import { getById, showError, formatCount, downloadBlob, html } from "./dom.js";
import { comparePaths, listChosenFiles, listDroppedFiles } from "./files.js";
import { library } from "./library.js";
import { createBadge, createPicture, listMessages, VERDICTS } from "./record.js";
import { getTexts } from "./texts.js";

const SORT_KEYS = {
  name: () => 0,
  verdict: ({ record }) => VERDICTS.indexOf(record.verdict),
  score: ({ record }) => record.shoulders?.score ?? 2,
};

const cards = new WeakMap();
const filterButtons = new Map(
  ["all", ...VERDICTS].map((verdict) => {
    const title = getTexts().screen[verdict] ?? "All";
    const onclick = () => {
      verdictFilter = verdict;
      render();
    };
    return [verdict, html("button", { class: "chip", onclick }, `${title} `, html("b"))];
  }),
);
let verdictFilter = "all";
let renderTimer = null;

/** Letter case, accents and Unicode form do not count in a search. */
const foldText = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

function createCard(photo) {
  const { record, name } = photo;
  const score = record.shoulders && html("span", { class: "muted" }, `Shoulders ${record.shoulders.score.toFixed(2)}`);
  const violations = describeChecks(record)
    .filter(({ verdict }) => verdict === "fail" || verdict === "review")
    .map(({ title, value, range, verdict }) =>
      html("li", {}, `${title} `, html("mark", { "data-verdict": verdict }, value), " ", html("small", { class: "muted" }, `allowed: ${range}`)),
    );
  return html(
    "li",
    { class: "card" },
    createPicture(photo, record),
    html("div", { class: "summary" }, createBadge(record.verdict), score),
    html("button", { class: "name", title: name, onclick: () => showDetails(photo) }, name),
    violations.length > 0 && html("ul", { class: "violations" }, ...violations),
    html("p", { class: "muted" }, listMessages(record).join(" ") || "Nothing to correct."),
  );
}

function renderProgress() {
  const { checkedCount, pendingCount, skippedCount } = library;
  const total = checkedCount + pendingCount;
  Object.assign(getById("progress"), { hidden: !pendingCount, max: total || 1, value: checkedCount });
  getById("resume").hidden = !library.isStalled;
  getById("progress-text").textContent = [
    total > 0 && `Checked ${checkedCount} of ${formatCount(total, "photo")}.`,
    skippedCount > 0 && `Skipped ${formatCount(skippedCount, "other file")}.`,
  ].filter(Boolean).join(" ");
}

function render() {
  const { photos } = library;
  const filterByVerdict = (verdict) => photos.filter(({ record }) => ["all", record.verdict].includes(verdict));
  renderProgress();
  getById("toolbar").hidden = !photos.length;
  getById("drop").classList.toggle("compact", photos.length > 0);
  for (const [verdict, button] of filterButtons) {
    const count = filterByVerdict(verdict).length;
    Object.assign(button, { hidden: !count, ariaPressed: verdict === verdictFilter });
    button.lastChild.textContent = count;
  }
  const [getSortKey, query] = [SORT_KEYS[getById("sort").value], foldText(getById("search").value.trim())];
  const matches = filterByVerdict(verdictFilter).filter(({ name }) => foldText(name).includes(query));
  const focusedElement = document.activeElement;
  getById("cards").replaceChildren(
    ...matches
      .sort((a, b) => getSortKey(a) - getSortKey(b))
      .map((photo) => cards.get(photo) ?? cards.set(photo, createCard(photo)).get(photo)),
  );
  focusedElement.focus({ preventScroll: true });
  if (photos.length && !matches.length) getById("cards").append(html("li", { class: "muted" }, "No photo matches."));
}

async function addFiles(entries) {
  showError();
  await checksLoaded;
  await library.add(entries);
}

async function exportRecords(fileName, encode) {
  if (!library.confirmExport()) return;
  const { photos } = library;
  downloadBlob(await encode(photos.toSorted(comparePaths).map(({ record }) => record)), fileName);
  if (photos === library.photos) library.isModified = false;
}

const hasUnsavedWork = () => library.isModified || library.pendingCount > 0;

for (const id of ["files", "folder"]) {
  const input = getById(id);
  getById(`choose-${id}`).onclick = () => input.click();
  input.onchange = () => {
    addFiles(listChosenFiles(input.files));
    input.value = "";
  };
}
document.ondragover = (event) => {
  event.preventDefault();
  getById("drop").classList.add("over");
};
document.ondragleave = () => getById("drop").classList.remove("over");
document.ondrop = async (event) => {
  event.preventDefault();
  document.ondragleave();
  if (!event.dataTransfer.files.length) return;
  location.hash = "photos";
  await addFiles(await listDroppedFiles(event.dataTransfer));
};

getById("filters").append(...filterButtons.values());
getById("sort").onchange = getById("search").oninput = render;
getById("resume").onclick = () => addFiles([]);
getById("clear").onclick = () => {
  if (hasUnsavedWork() && !confirm("These results have not been exported. Clear them anyway?")) return;
  [verdictFilter, getById("search").value] = ["all", ""];
  library.clear();
};
getById("export-csv").onclick = () =>
  // With a BOM, like the files of `squareon check`, so that spreadsheets detect UTF-8.
  exportRecords("results.csv", async (records) => new Blob(["\ufeff", await (await postJson("results.csv", records)).blob()], { type: "text/csv" }));
getById("export-json").onclick = () =>
  exportRecords("results.jsonl", (records) => new Blob(records.map((record) => `${JSON.stringify(record)}\n`)));
addEventListener("beforeunload", (event) => {
  if (hasUnsavedWork()) event.preventDefault();
});

// Throttled, since results arrive faster than a long list renders.
library.addEventListener("change", () => {
  renderTimer ??= setTimeout(() => {
    renderTimer = null;
    render();
  }, 50 + library.checkedCount / 2);
});

export const photos = { enter: render };
