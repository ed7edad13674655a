// Formats a record's checks, by the definitions in the server's registry.

import { checks } from "./api.js";
import { getTexts } from "./texts.js";

const definitions = new Map();
export const checksLoaded = checks.then((list) => list.forEach((check) => definitions.set(check.id, check)));

const appendUnit = (text, unit) => `${text}${/^\p{L}/u.test(unit) ? " " : ""}${unit}`;

function formatValue({ value, error }, { unit, precision, scale }, { screen }) {
  if (value === null) return screen.not_measured;
  const text = appendUnit(`${scale[0] < 0 && value > 0 ? "+" : ""}${value.toFixed(precision)}`, unit);
  return error === null ? text : `${text} ±${error.toFixed(precision)}`;
}

function formatRange({ min, max }, { unit }, { phrases }) {
  if (min === null) return appendUnit(`${phrases.at_most} ${max}`, unit);
  if (max === null) return appendUnit(`${phrases.at_least} ${min}`, unit);
  return appendUnit(min === max ? min : min === -max ? `±${max}` : `${min} ${phrases.to} ${max}`, unit);
}

/** Each of the record's checks as { title, value, range, verdict }. `checksLoaded` must have resolved. */
export function describeChecks(record, language) {
  const texts = getTexts(language);
  return Object.entries(record.checks).map(([id, result]) => {
    const [check, range] = [definitions.get(id), record.settings.ranges[id]];
    const [title, value] = [texts.titles[id] ?? id, formatValue(result, check, texts)];
    return { title, value, range: range && formatRange(range, check, texts), verdict: result.verdict };
  });
}
