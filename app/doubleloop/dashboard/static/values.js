// Between what a person types into a field and the JSON value that it stands for. A field's data-kind names its kind.
import { isText, parse, RepeatedKey, stringify } from "./exact_json.js";
import { isObject } from "./paths.js";

// Text that cannot be read. The message says how to write it.
export class Unclear extends Error {}

const looksLikeJson = (text) => text.startsWith("[") || text.startsWith("{");

function pieces(text, separator) {
  const trimmed = text.split(separator).map((piece) => piece.trim());
  return trimmed.filter((piece) => piece !== "");
}

// Anything that is not JSON stays text, and the service says what is wrong with it.
function jsonOrText(text) {
  const withLeadingZero = text.replace(/^(-?)\./, (_, sign) => `${sign}0.`);
  try {
    return parse(withLeadingZero);
  } catch (error) {
    if (error instanceof RepeatedKey) throw new Unclear(error.message);
    if (looksLikeJson(text)) throw new Unclear(`This is not JSON: ${error.message}`);
    return text;
  }
}

// A fraction lies under 1, so its comma cannot mark thousands.
function fraction(text) {
  if (/^\d+ ?%$/.test(text)) return Number.parseInt(text, 10) / 100;
  return jsonOrText(text.replace(/^0?,/, "0."));
}

const names = (text) => pieces(text, ",");

// One name that holds a comma stands in double quotes.
function nameOrNames(text) {
  if (text.startsWith('"')) return jsonOrText(text);
  return text.includes(",") ? names(text) : text;
}

function values(text) {
  if (/\d,\d/.test(text)) throw new Unclear("Write decimals with a point, and put a space after each comma of a list.");
  return pieces(text, ",").map(jsonOrText);
}

function valuesOrRange(text) {
  const ends = text.match(/^(?<low>\S+)\s+to\s+(?<high>\S+)(?<log>\s+log)?$/)?.groups;
  if (!ends) return values(text);
  const range = { low: values(ends.low)[0], high: values(ends.high)[0] };
  if (ends.log) range.log = true;
  return range;
}

// Reads `sex: 0 = Women; sex: 1 = Men` as an object of objects.
function valueWords(text) {
  const byColumn = new Map();
  for (const [key, word] of Object.entries(byName(text, String))) {
    const parts = key.match(/^(?<column>.+?)\s*:\s*(?<value>[^:]+)$/)?.groups;
    if (!parts) throw new Unclear("Write column: value = name, with a semicolon before the next.");
    byColumn.set(parts.column, { ...byColumn.get(parts.column), [parts.value]: word });
  }
  return Object.fromEntries(byColumn);
}

// Reads `sex; age = 50, 65` as a list of subgroups.
function subgroups(text) {
  return pieces(text, ";").map((piece) => {
    const [by, cuts] = pieces(piece, "=");
    return cuts ? { by, cuts: values(cuts) } : { by };
  });
}

// Reads `a = 1; b = 2` as an object.
function byName(text, readValue) {
  const pairs = new Map();
  for (const piece of pieces(text, ";")) {
    const pair = piece.match(/^(?<name>[^=]+?)\s*=\s*(?<value>[^=]+)$/)?.groups;
    if (!pair) throw new Unclear("Write name = value, with a semicolon before the next name.");
    if (pairs.has(pair.name)) throw new Unclear("A name stands twice. Keep one.");
    pairs.set(pair.name, readValue(pair.value));
  }
  return Object.fromEntries(pairs);
}

const READERS = {
  whole: jsonOrText,
  number: jsonOrText,
  json: jsonOrText,
  fraction,
  values,
  names,
  name_or_names: nameOrNames,
  settings: (text) => byName(text, jsonOrText),
  words: (text) => byName(text, String),
  value_words: valueWords,
  subgroups,
  groups: (text) => byName(text, names),
  grid: (text) => (text === "default" ? text : byName(text, valuesOrRange)),
  codes: (text) => (text.includes("=") ? byName(text, values) : values(text)),
};

// The value that the text stands for, or undefined for a blank. Every kind but text also takes JSON. Throws Unclear.
export function read(kind, typed) {
  const text = typed.trim();
  if (text === "") return undefined;
  if (kind === "text") return typed;
  const value = looksLikeJson(text) ? jsonOrText(text) : READERS[kind](text);
  // Missing codes that name no column are for every column.
  if (kind === "codes" && Array.isArray(value)) return { "*": value };
  return value;
}

export function readsAs(kind, text, value) {
  try {
    return stringify(read(kind, text)) === stringify(value);
  } catch (error) {
    if (error instanceof Unclear) return false;
    throw error;
  }
}

const spelled = (value) => (isText(value) ? value : stringify(value));

function inWords(value) {
  if (Array.isArray(value)) return value.map(spelled).join(", ");
  if (!isObject(value)) return spelled(value);
  if ("low" in value && "high" in value)
    return `${spelled(value.low)} to ${spelled(value.high)}${value.log ? " log" : ""}`;
  const pairs = Object.entries(value).map(([name, each]) => `${name} = ${inWords(each)}`);
  return pairs.join("; ");
}

const WRITERS = {
  value_words: (byColumn) =>
    Object.entries(byColumn)
      .flatMap(([column, words]) => Object.entries(words).map(([value, word]) => `${column}: ${value} = ${word}`))
      .join("; "),
  subgroups: (list) => list.map(({ by, cuts }) => (cuts ? `${by} = ${inWords(cuts)}` : by)).join("; "),
};

// The text for a value: in words where they read back as the very same value, and otherwise as JSON.
export function write(kind, value) {
  if (value === undefined || value === null) return "";
  const words = (WRITERS[kind] ?? inWords)(value);
  return readsAs(kind, words, value) ? words : stringify(value);
}
