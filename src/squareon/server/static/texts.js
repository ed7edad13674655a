// The texts of the server's message catalogue.

import { DEFAULT_LANGUAGE, MESSAGES } from "../messages.js";

export const LANGUAGES = Object.keys(MESSAGES);

/** The first available language among `tags`, where "de-AT" falls back to "de"; else the server's. */
export function selectLanguage(...tags) {
  for (const tag of tags) {
    const prefix = `${tag?.toLowerCase().replaceAll("_", "-")}-`;
    const language = LANGUAGES.findLast((candidate) => prefix.startsWith(`${candidate}-`)); // they are sorted
    if (language) return language;
  }
  return DEFAULT_LANGUAGE;
}

/** The catalogue's sections `screen`, `documents`, `titles` and `phrases`. */
export const getTexts = (language = "en") => MESSAGES[language];

export const formatText = (template, values = {}) => template.replace(/\{(\w+)\}/g, (_, name) => values[name]);
