// Draws the parts of a record: its verdict, its angles and its shoulder line.

import { html, svg } from "./dom.js";
import { createIcon } from "./icons.js";
import { getTexts } from "./texts.js";

/** From worst to best. */
export const VERDICTS = ["error", "fail", "cannot_assess", "review", "pass"];

export const createBadge = (verdict, language) =>
  html("span", { class: "badge", "data-verdict": verdict }, createIcon(verdict), getTexts(language).screen[verdict]);

/** The advice, or the cause of an error, as sentences. */
export const listMessages = (record) =>
  record.error ? [record.error] : record.advice.map((advice) => advice.text);

/** The shoulder line, as an overlay for a picture of this full size. */
export function createShoulderLine(shoulders, [width, height]) {
  const overlay = svg("svg", { class: "overlay", viewBox: `0 0 ${width} ${height}`, "aria-hidden": true });
  if (!shoulders) return overlay;
  // In a tight crop the joints lie below the picture: the line is offset into view, and dashed.
  const offset = Math.max(0, shoulders.left[1] - 0.97 * height, shoulders.right[1] - 0.97 * height);
  const [left, right] = [shoulders.left, shoulders.right].map(([x, y]) => `${x} ${y - offset}`);
  const paths = [["line", `M${left}L${right}`], ["joints", `M${left}h.01M${right}h.01`]];
  overlay.dataset.verdict = shoulders.verdict;
  overlay.classList.toggle("lifted", offset > 0);
  for (const layer of ["halo", "ink"]) {
    overlay.append(...paths.map(([className, d]) => svg("path", { class: `${layer} ${className}`, d })));
  }
  return overlay;
}

/** A photo's preview under a record's shoulder line. */
export const createPicture = ({ url, size }, record) =>
  url
    ? html("div", { class: "picture" }, html("img", { src: url, alt: "", loading: "lazy" }), createShoulderLine(record.shoulders, size))
    : html("div", { class: "picture" }, createIcon("error"));
