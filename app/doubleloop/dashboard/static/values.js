// Between what a person types into a field and the JSON value that it stands for. A field's data-kind names its kind.
import { RepeatedKey, isText, parse, stringify } from "./exact_json.js";

export class Unclear extends Error {}

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const pieces = (text, separator) => text.split(separator).map((piece) => piece.trim()).filter(Boolean);
const spelled = (value) => (isText(value) ? value : stringify(value));

// Anything that is not JSON stays text, and the service says what is wrong with it.
function jsonOrText(text) {
  try {
    return parse(text.replace(/^(-?)\./, "$10."));
  } catch (error) {
    if (error instanceof RepeatedKey) throw new Unclear(error.message);
    if (/^[[{]/.test(text)) throw new Unclear(`This is not JSON: ${error.message}`);
    return text;
  }
}

function values(text) {
  if (/\d,\d/.test(text)) throw new Unclear("Write decimals with a point, and put a space after each comma of a list.");
  return pieces(text, ",").map(jsonOrText);
}

function valuesOrRange(text) {
  const [, low, high, log] = text.match(/^(\S+) to (\S+)( log)?$/) ?? [];
  return low ? { low: values(low)[0], high: values(high)[0], ...(log && { log: true }) } : values(text);
}

function byName(text, read) {
  const pairs = pieces(text, ";").map((pair) => pair.match(/^([^=]+?)\s*=\s*([^=]+)$/)?.slice(1));
  if (!pairs.every(Boolean)) throw new Unclear("Write name = value, with a semicolon before the next name.");
  if (new Set(pairs.map(([name]) => name)).size < pairs.length) throw new Unclear("A name stands twice. Keep one.");
  return Object.fromEntries(pairs.map(([name, value]) => [name, read(value)]));
}

const READERS = {
  whole: jsonOrText,
  number: jsonOrText,
  json: jsonOrText,
  // It lies under 1, so a comma cannot mark thousands.
  fraction: (text) => (/^\d+ ?%$/.test(text) ? parseInt(text) / 100 : jsonOrText(text.replace(/^0?,/, "0."))),
  values,
  names: (text) => pieces(text, ","),
  name_or_names: (text) => (text.includes(",") ? pieces(text, ",") : text),
  settings: (text) => byName(text, jsonOrText),
  groups: (text) => byName(text, READERS.names),
  grid: (text) => (text === "default" ? text : byName(text, valuesOrRange)),
};

// Undefined for a blank. Every kind but text also takes JSON. Throws Unclear.
export function read(kind, typed) {
  const text = typed.trim();
  if (!text) return undefined;
  if (kind === "text") return typed;
  return /^[[{]/.test(text) ? jsonOrText(text) : READERS[kind](text);
}

export function readsAs(kind, text, value) {
  try {
    return stringify(read(kind, text) ?? null) === stringify(value ?? null);
  } catch {
    return false;
  }
}

function inWords(value) {
  if (Array.isArray(value)) return value.map(spelled).join(", ");
  if (!isObject(value)) return spelled(value);
  if ("low" in value) return `${spelled(value.low)} to ${spelled(value.high)}${value.log ? " log" : ""}`;
  return Object.entries(value).map(([name, each]) => `${name} = ${inWords(each)}`).join("; ");
}

// In words where they read back as the very same value, and otherwise as JSON.
export function write(kind, value) {
  if (value === undefined || value === null) return "";
  const words = inWords(value);
  return isText(value) || readsAs(kind, words, value) ? words : stringify(value);
}
