// A gauge for each angle, and the other checks that do not pass. Left and right are the subject's, as in a mirror.

import { describeChecks } from "./checks.js";
import { html } from "./dom.js";
import { createBadge, VERDICTS } from "./record.js";
import { getTexts } from "./texts.js";

// `directions` names the gauge's left and right end. `sign` is 1 if positive angles lie to the right.
const AXES = {
  yaw: { directions: ["left", "right"], sign: -1 },
  roll: { directions: ["left", "right"], sign: 1 },
  pitch: { directions: ["up", "down"], sign: 1 },
};
const PARTS = ["shoulders", "head"];
const MAX_LISTED_CHECKS = 3;

function createGauge({ id, scale }, result, range, texts) {
  const axis = id.split("_")[1];
  const { directions, sign } = AXES[axis];
  const toPercent = (degrees) => 50 + 50 * Math.max(-1, Math.min(1, (sign * degrees) / scale[1]));
  const createInterval = (className, ...bounds) => {
    const [left, right] = bounds.map(toPercent).sort((a, b) => a - b);
    return html("span", { class: className, style: { left: `${left}%`, right: `${100 - right}%` } });
  };
  const allowed = range && createInterval("allowed", range.min ?? -Infinity, range.max ?? Infinity);
  const track = html("div", { class: "track", "aria-hidden": true }, allowed);
  let valueText = "–";
  if (result?.value != null) {
    const { value, error } = result;
    const magnitude = Math.round(Math.abs(value));
    const errorText = error === null ? "" : ` ±${Math.round(error)}`;
    valueText = `${magnitude}°${magnitude ? ` ${texts[directions[+(sign * value > 0)]]}` : ""}${errorText}`;
    track.append(createInterval("spread", value - error, value + error), createInterval("needle", value, value));
  }
  const limit = range && range.min === -range.max && html("small", { class: "muted" }, ` ${texts.limit} ${range.max}°`);
  return html("div", { class: "gauge" }, html("span", {}, texts[axis], limit), html("strong", {}, valueText), track);
}

const createSection = (title, status, rows) =>
  html("section", { class: "gauges" }, html("header", {}, html("h2", {}, title), status), ...rows);

const createPartStatus = (record, part, language) =>
  record?.settings.ignore === part
    ? html("small", { class: "muted" }, getTexts(language).screen.not_counted)
    : record?.[part] && createBadge(record[part].verdict, language);

function createOtherSection(record, checkIds, language) {
  const { screen, phrases } = getTexts(language);
  const results = describeChecks({ ...record, checks: Object.fromEntries(checkIds.map((id) => [id, record.checks[id]])) }, language);
  const worstVerdict = VERDICTS.find((verdict) => results.some((result) => result.verdict === verdict));
  const rows = results
    .filter(({ verdict }) => verdict === "fail" || verdict === "review")
    .slice(0, MAX_LISTED_CHECKS)
    .map(({ title, value, range }) =>
      html("div", { class: "gauge" }, html("span", {}, title, html("small", { class: "muted" }, ` ${phrases.needs} ${range}`)), html("strong", {}, value)),
    );
  return createSection(screen.other_checks, createBadge(worstVerdict, language), rows);
}

/** `checks` is the server's registry. The limits are the record's own; with a null `record`, the gauges are empty. */
export function createGauges(record, checks, language) {
  const texts = getTexts(language).screen;
  const sections = PARTS.map((part) => {
    const angles = checks.filter((check) => check.part === part && check.unit === "°");
    const gauges = angles.map((check) => createGauge(check, record?.checks[check.id], record?.settings.ranges[check.id], texts));
    return createSection(texts[part], createPartStatus(record, part, language), gauges);
  });
  const otherIds = checks.filter(({ id, part }) => !part && record?.checks[id]?.verdict).map(({ id }) => id);
  return otherIds.length ? [...sections, createOtherSection(record, otherIds, language)] : sections;
}
