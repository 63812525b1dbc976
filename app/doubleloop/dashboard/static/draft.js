// The edits that can be made to a draft. None knows of the page. draft_spec.js says what a draft holds.
import { textAt } from "./draft_part.js";
import { draftOf, methodOf } from "./draft_spec.js";
import { parse } from "./exact_json.js";
import { write } from "./values.js";

const RANGES = "/search/ranges";

function withOrWithout(list, item, isWanted) {
  const without = list.filter((each) => each !== item);
  return isWanted ? [...without, item] : without;
}

export function setText(part, path, text) {
  part.texts[path] = text;
}

export function setNull(part, path, isNull) {
  part.nulls = withOrWithout(part.nulls, path, isNull);
}

export function setFurtherMetric(draft, name, isWanted) {
  draft.furtherMetrics = withOrWithout(draft.furtherMetrics, name, isWanted);
}

// A dataset that is ticked again has the settings that it had.
export function tickDataset(draft, id) {
  const earlier = draft.entriesAside.filter((entry) => entry.dataset === id);
  draft.entriesAside = draft.entriesAside.filter((entry) => entry.dataset !== id);
  if (earlier.length > 0) draft.entries.push(...earlier);
  else draft.entries.push({ dataset: id, texts: {}, nulls: [] });
}

export function untickDataset(draft, id) {
  draft.entriesAside.push(...draft.entries.filter((entry) => entry.dataset === id));
  draft.entries = draft.entries.filter((entry) => entry.dataset !== id);
}

// Lets the experiment's "outer", "inner" or "metrics" apply to every dataset.
export function useForAll(draft, name) {
  for (const entry of draft.entries) setText(entry, `/${name}`, "");
}

// A method that the page fills in. It remembers those texts, to tell them from what is typed later.
export function proposedMethod(written, catalogue) {
  const method = methodOf(written, catalogue);
  method.texts[RANGES] ??= write("grid", catalogue.estimators[written.estimator]?.grid);
  method.proposed = { ...method.texts };
  return method;
}

// Adds the first estimator that suits the tasks and is not in the list yet.
export function addMethod(draft, tasks, catalogue) {
  const names = Object.keys(catalogue.estimators);
  const taken = draft.methods.map((method) => textAt(method, "/estimator"));
  const suits = (name) => tasks.every((task) => catalogue.estimators[name].tasks.includes(task));
  const name = names.find((each) => suits(each) && !taken.includes(each)) ?? names[0];
  draft.methods.push(proposedMethod(catalogue.estimators[name].defaults, catalogue));
}

const isAsProposed = (method, path) => textAt(method, path) === (method.proposed[path] ?? "");

// What the page proposed for the old estimator goes, and what the person typed stays.
function setEstimator(method, name, catalogue) {
  const { proposed } = proposedMethod(catalogue.estimators[name]?.defaults ?? { estimator: name }, catalogue);
  for (const path of Object.keys({ ...method.proposed, ...proposed })) {
    if (isAsProposed(method, path)) setText(method, path, proposed[path] ?? "");
  }
  setText(method, "/estimator", name);
  method.proposed = proposed;
}

// Unless ranges were typed, a search starts from the method's grid, or else from the estimator's.
function setStrategy(method, strategy, catalogue) {
  if (textAt(method, "/search/strategy") === "" && isAsProposed(method, RANGES)) {
    const grid = textAt(method, "/grid").trim();
    const usual = write("grid", catalogue.estimators[textAt(method, "/estimator")]?.grid);
    const ranges = grid === "" || grid === "default" ? usual : grid;
    setText(method, RANGES, ranges);
    if (isAsProposed(method, "/grid")) method.proposed[RANGES] = ranges;
  }
  setText(method, "/search/strategy", strategy);
}

export function setMethodText(method, path, text, catalogue) {
  if (path === "/estimator") setEstimator(method, text, catalogue);
  else if (path === "/search/strategy") setStrategy(method, text, catalogue);
  else setText(method, path, text);
}

// JSON that cannot be read is kept as text, beside the draft as it last was.
export function setJson(draft, text, catalogue) {
  try {
    Object.assign(draft, draftOf(parse(text), catalogue));
  } catch (error) {
    draft.jsonFault = `${error.message} Mend this, or discard the edits.`;
  }
  draft.typedJson = text;
}

export function discardJson(draft) {
  draft.typedJson = null;
  draft.jsonFault = null;
}
