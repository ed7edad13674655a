// Shows how the scores agree with the labels.

import { postJson } from "./api.js";
import { createBlobImage, formatCount, html } from "./dom.js";
import { selectRatings } from "./ratings.js";

const formatDecimal = (value) => value.toFixed(3);
const formatPercentage = (value) => `${Math.round(100 * value)}%`;
const METRICS = [
  ["Pearson r", "pearson_r", formatDecimal],
  ["Mean absolute error", "mae", formatDecimal],
  ["Root mean square error", "rmse", formatDecimal],
  ["False accepts", "false_accept_rate", formatPercentage],
  ["False rejects", "false_reject_rate", formatPercentage],
  ["Raters' agreement (α)", "alpha", formatDecimal],
];

export async function createAgreement(photos) {
  // As in `squareon evaluate`, shoulders that could not be measured count as 0.
  const scores = new Map(photos.map(({ record }) => [record.sha256, record.shoulders?.yaw_score ?? 0]));
  const ratings = selectRatings(photos).map((rating) => ({ ...rating, score: scores.get(rating.sha256) }));
  const reply = await (await postJson("agreement", ratings)).json();
  const result = { ...reply, ...reply.raters };
  const { n, threshold, tp, tn, fp, fn } = result;

  const tiles = METRICS.filter(([, name]) => name in result).map(([title, name, format]) =>
    html(
      "div",
      { class: "panel" },
      html("dt", { class: "muted" }, title),
      html("dd", { class: "figure" }, result[name] == null ? "–" : format(result[name])),
      html("dd", { class: "muted" }, result[`${name}_ci`]?.map(format).join(" to ")),
    ),
  );
  const plots = Object.entries(result.plots).map(([title, text]) =>
    html("figure", { class: "panel" }, html("h2", {}, title), createBlobImage(new Blob([text], { type: "image/svg+xml" }), title)),
  );
  const counts = `At ${threshold}: ${tp} rightly accepted, ${tn} rightly rejected, ${fp} wrongly accepted, ${fn} wrongly rejected.`;
  return [
    html("h1", {}, `Agreement on ${formatCount(n, "photo")}`),
    html("p", { class: "muted" }, `Yaw score against mean label, with 95% intervals. ${counts}`),
    html("dl", { class: "tiles" }, ...tiles),
    html("div", { class: "plots" }, ...plots),
  ];
}
