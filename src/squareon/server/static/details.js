// One photo's details: its verdict and checks, and the other method's scores for reference.

import { inspectPhoto } from "./api.js";
import { describeChecks } from "./checks.js";
import { getById, html } from "./dom.js";
import { isReadable } from "./files.js";
import { createBadge, createPicture, listMessages } from "./record.js";

const METHOD_TITLES = { model: "squareon's model", paper: "The paper's method" };
const SHOULDER_ROWS = {
  Score: ({ score }) => score.toFixed(3),
  "Yaw score": ({ yaw_score }) => yaw_score.toFixed(3),
  "Roll score": ({ roll_score }) => roll_score.toFixed(3),
  Yaw: ({ yaw_deg }) => `${yaw_deg.toFixed(1)}°`,
  Roll: ({ roll_deg }) => `${roll_deg.toFixed(1)}°`,
  "Left joint (px)": ({ left }) => left.join(", "),
  "Right joint (px)": ({ right }) => right.join(", "),
  "Left visibility": ({ left_visibility }) => left_visibility?.toFixed(3),
  "Right visibility": ({ right_visibility }) => right_visibility?.toFixed(3),
};

function createTable(titles, rows) {
  const header = html("tr", {}, ...titles.map((title) => html("th", { scope: "col" }, title)));
  return html("table", {}, html("thead", {}, header), html("tbody", {}, ...rows));
}

const createRow = (attributes, title, ...cells) =>
  html("tr", attributes, html("th", { scope: "row" }, title), ...cells.map((cell) => html("td", {}, cell || "–")));

function createCheckTable(record) {
  const rows = describeChecks(record).map(({ title, value, range, verdict }) => {
    const isFlagged = verdict && verdict !== "pass";
    const text = isFlagged ? html("mark", { "data-verdict": verdict }, value) : value;
    return createRow({}, title, text, verdict ? range : "not counted");
  });
  return rows.length > 0 && createTable(["Check", "Value", "Allowed"], rows);
}

async function createReference({ file, record }) {
  if (!(await isReadable(file))) throw new Error("The file was moved or changed: add it again to compare the methods.");
  const method = record.method === "paper" ? "model" : "paper";
  const records = [record, (await inspectPhoto(file, { method })).record];
  const rows = Object.entries(SHOULDER_ROWS).map(([title, format]) =>
    createRow({}, title, ...records.map(({ shoulders }) => shoulders && format(shoulders))),
  );
  return [
    html("h3", {}, "Shoulder scores"),
    html("p", { class: "muted" }, `${METHOD_TITLES[method]} is a reference only, and has no part in the verdict.`),
    createTable(["", METHOD_TITLES[record.method], `${METHOD_TITLES[method]} (reference)`], rows),
  ];
}

export async function showDetails(photo) {
  const { record } = photo;
  const advice = html("ul", {}, ...listMessages(record).map((text) => html("li", {}, text)));
  const reference = html("section", { id: "reference" });
  getById("details-title").textContent = photo.name;
  getById("details-body").replaceChildren(
    createPicture(photo, record),
    html("div", {}, createBadge(record.verdict), advice, createCheckTable(record)),
    reference,
  );
  getById("details").showModal();
  if (record.error) return;
  try {
    reference.append(...(await createReference(photo)));
  } catch (error) {
    reference.append(html("p", { class: "notice", role: "alert" }, error.message));
  }
}
