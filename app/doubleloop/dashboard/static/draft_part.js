// One part of a draft: the experiment's own settings, a dataset's, or a method's.
//
// A part holds what its controls show. `texts` has the text of each field, by its path, and `nulls` the paths of the
// boxes that are ticked to send null. A field is described by {path, kind, when, among}, as its template has them.
import { isText, stringify } from "./exact_json.js";
import { isObject, keysOf, put, remove, valueAt } from "./paths.js";
import { read, readsAs, Unclear, write } from "./values.js";

// The path of the field that holds, as JSON, whatever has no field of its own.
export const OTHERS = "/*";

// The service takes "threshold": "f1" for {"metric": "f1"}, and fills in the main key of an object that lacks it.
const MAIN_KEYS = {
  impute: { key: "strategy", implied: "median" },
  calibration: { key: "method", implied: "sigmoid" },
  threshold: { key: "metric", implied: "balanced_accuracy" },
  search: { key: "strategy", implied: "random" },
};
// A threshold with one of these is tuned for no metric.
const PURPOSES = ["risk", "sensitivity", "specificity"];
// The values that a blank choice stands for.
const AS_BLANK = { "/select": "best", "/impute/indicator": false, "/calibration/probabilities_only": false };

export const textAt = (part, path) => part.texts[path] ?? "";

export const isBlank = (part, path) => textAt(part, path).trim() === "";

// A field that is not shown keeps its text, and is not sent.
export function isShown(part, field) {
  if (field.kind !== "null" && part.nulls.includes(field.path)) return false;
  if (!field.when) return true;
  return field.among ? field.among.includes(textAt(part, field.when)) : !isBlank(part, field.when);
}

function withoutNulls(object) {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== null));
}

// A copy with the short forms written out, so that each value lies at the path of its field.
function spelledOut(object) {
  const copy = structuredClone(object);
  if (/^[\d.]/.test(stringify(copy.threshold))) copy.threshold = { risk: copy.threshold };
  const hasPurpose = PURPOSES.some((purpose) => (copy.threshold?.[purpose] ?? null) !== null);
  for (const [name, { key, implied }] of Object.entries(MAIN_KEYS)) {
    if (name === "threshold" && hasPurpose) copy[name] = withoutNulls(copy[name]);
    else if (isText(copy[name])) copy[name] = { [key]: copy[name] };
    else if (isObject(copy[name])) copy[name] = { [key]: implied, ...withoutNulls(copy[name]) };
    else if (copy[name] === null) delete copy[name];
  }
  for (const name of ["outer", "inner"]) {
    if (isObject(copy[name])) copy[name] = withoutNulls(copy[name]);
    else if (copy[name] === null) delete copy[name];
  }
  const { positive } = copy;
  if (positive !== undefined && typeof positive !== "object" && !isText(positive)) copy.positive = stringify(positive);
  return copy;
}

// The part that shows this object of a spec. What no field can show goes into the field for other settings.
export function partOf(object, fields) {
  const part = { texts: {}, nulls: [] };
  const others = spelledOut(object);
  for (const { path, kind } of fields) {
    if (kind === "null" && valueAt(others, path) === null) part.nulls.push(path);
  }
  // Whether a field is shown depends on the text of another, which must be known first.
  const inOrder = [...fields.filter((field) => !field.when), ...fields.filter((field) => field.when)];
  for (const field of inOrder) {
    const value = valueAt(others, field.path);
    if (value === undefined || field.kind === "null") continue;
    const text = write(field.kind, value);
    if (value === null || value === AS_BLANK[field.path]) {
      remove(others, field.path);
    } else if (isShown(part, field) && readsAs(field.kind, text, value)) {
      part.texts[field.path] = text;
      remove(others, field.path);
    }
  }
  if (Object.keys(others).length > 0) part.texts[OTHERS] = stringify(others);
  return part;
}

// Text that cannot be read stands for itself in the object, so that the JSON beside the form does not lose it.
function readField(part, field, errors) {
  if (field.kind === "null") return part.nulls.includes(field.path) ? null : undefined;
  try {
    return read(field.kind, textAt(part, field.path));
  } catch (error) {
    if (!(error instanceof Unclear)) throw error;
    errors.push({ pointer: field.path, detail: error.message });
    return textAt(part, field.path);
  }
}

function readOthers(part, errors) {
  const faults = [];
  const others = readField(part, { path: OTHERS, kind: "json" }, faults) ?? {};
  if (isObject(others)) return others;
  errors.push(faults[0] ?? { pointer: OTHERS, detail: "Write a JSON object, in braces." });
  return {};
}

// Whether the other settings hold a value at this path, or something that is no object on the way to it.
function speaksOf(others, path) {
  const outermost = others[keysOf(path)[0]];
  return valueAt(others, path) !== undefined || (outermost !== undefined && !isObject(outermost));
}

// The object of a spec that a part shows, and the faults of its fields. `reserved` are paths that other controls set.
export function objectOf(part, fields, reserved = []) {
  const errors = [];
  const others = readOthers(part, errors);
  const shown = fields.filter((field) => field.path !== OTHERS && isShown(part, field));
  const object = structuredClone(others);
  const blankPaths = [];
  for (const field of shown) {
    const value = readField(part, field, errors);
    if (value !== undefined) put(object, field.path, value);
    else blankPaths.push(field.path);
  }

  // The other settings may not contradict a field, not even by what the service would take them to imply.
  const asUnderstood = spelledOut(object);
  const spokenOf = [...reserved, ...shown.map((field) => field.path)].find((path) => speaksOf(others, path));
  const implied = blankPaths.find(
    (path) => valueAt(object, path) !== valueAt(asUnderstood, path) && isText(valueAt(asUnderstood, path)),
  );
  const contested = spokenOf ?? implied;
  if (contested) {
    errors.push({ pointer: OTHERS, detail: `${keysOf(contested).join(".")} has a field of its own. Set it there.` });
  }
  return { object, errors };
}
