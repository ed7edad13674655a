// The dialog that lists, exports and deletes all stored labels, whether or not their photos are loaded.

import { postJson } from "./api.js";
import { getById, formatCount, downloadBlob, html } from "./dom.js";
import { library } from "./library.js";
import { deleteRating, foldRater, listRatings } from "./ratings.js";

export async function exportRatings(ratings) {
  const sorted = ratings.toSorted((a, b) => a.file.localeCompare(b.file) || a.rater.localeCompare(b.rater));
  downloadBlob(await (await postJson("labels.csv", sorted)).blob(), "labels.csv");
}

function createRow(title, ratings) {
  const description = formatCount(ratings.length, "label");
  const deleteAll = () => {
    if (!confirm(`Delete ${description} (${title})? This cannot be undone.`)) return;
    ratings.forEach(deleteRating);
    render();
  };
  return html(
    "li",
    { class: "toolbar" },
    html("span", {}, html("b", {}, title), html("span", { class: "muted" }, description)),
    html(
      "span",
      { class: "actions" },
      html("button", { onclick: () => exportRatings(ratings) }, "Export"),
      html("button", { onclick: deleteAll }, "Delete"),
    ),
  );
}

function render() {
  const ratings = listRatings();
  const loadedHashes = new Set(library.photos.map(({ record }) => record.sha256));
  const getSource = ({ sha256, file }) => {
    if (loadedHashes.has(sha256)) return "loaded photos";
    return file.includes("/") ? `folder ${file.split("/")[0]}` : "photos that are not loaded";
  };
  const groups = Map.groupBy(ratings, (rating) => JSON.stringify([foldRater(rating.rater), getSource(rating)]));
  const rows = [...groups.keys()].sort().map((key) => groups.get(key))
    .map((group) => createRow(`${group[0].rater}, ${getSource(group[0])}`, group));
  if (rows.length > 1) rows.push(createRow("All", ratings));
  getById("stored-list").replaceChildren(...(rows.length ? rows : [html("li", { class: "muted" }, "No labels are stored.")]));
}

export function showStoredLabels() {
  render();
  getById("stored-labels").showModal();
}
