// From a spec to a draft and back. The spec follows from what the controls show, and from nothing else.
//
// `catalogue` is what the service offers (see builder.py), with `fields`: those of the experiment, an entry and a method.
import { isBlank, objectOf, partOf, textAt } from "./draft_part.js";
import { isText } from "./exact_json.js";
import { isObject, keysOf } from "./paths.js";
import { Unclear } from "./values.js";

export function datasetOf(entry, catalogue) {
  const { datasets } = catalogue;
  return datasets.find(({ id }) => id === entry.dataset) ?? datasets.find(({ name }) => name === entry.dataset);
}

function entryOf(written, catalogue) {
  const { dataset, ...settings } = isObject(written) ? written : { dataset: written };
  if (!isText(dataset)) throw new Unclear('Each of the datasets is a name, or an object with one under "dataset".');
  const id = datasetOf({ dataset }, catalogue)?.id ?? dataset;
  return { dataset: id, ...partOf(settings, catalogue.fields.entry) };
}

export function methodOf(written, catalogue) {
  if (!isText(written?.estimator)) throw new Unclear('Each of the methods is an object with an "estimator".');
  return { ...partOf(written, catalogue.fields.method), proposed: {} };
}

function listOf(value, name) {
  if (value === undefined || value === null) return [];
  if (!Array.isArray(value)) throw new Unclear(`${name} is a list.`);
  return value;
}

// The draft that shows this spec. Throws Unclear if it does not have the shape of one.
export function draftOf(spec, catalogue) {
  if (!isObject(spec)) throw new Unclear("A spec is a JSON object.");
  const { datasets, methods, metrics, ...settings } = spec;
  const [metric = "", ...furtherMetrics] = listOf(metrics, "metrics");
  if (![metric, ...furtherMetrics].every(isText)) throw new Unclear("metrics is a list of names.");
  return {
    experiment: partOf(settings, catalogue.fields.experiment),
    entries: listOf(datasets, "datasets").map((entry) => entryOf(entry, catalogue)),
    // Those of datasets that were unticked.
    entriesAside: [],
    // The name of a preset, or "" for the list of methods, which is kept while a preset is chosen.
    preset: isText(methods) ? methods : "",
    methods: isText(methods) ? [] : listOf(methods, "methods").map((method) => methodOf(method, catalogue)),
    metric,
    furtherMetrics,
    // What was typed into the JSON box since the last other edit, and why it cannot be read, if it cannot.
    typedJson: null,
    jsonFault: null,
  };
}

// The entries that have their own "outer", "inner" or "metrics", which replace the experiment's.
export const entriesWithOwn = (draft, name) => draft.entries.filter((entry) => !isBlank(entry, `/${name}`));

// Whether the experiment's "outer", "inner" or "metrics" would apply to no dataset. They are then not shown.
export function isReplaced(draft, name) {
  if (!["outer", "inner", "metrics"].includes(name)) return false;
  return draft.entries.length > 0 && entriesWithOwn(draft, name).length === draft.entries.length;
}

// Whether a field of the experiment applies. One that does not is neither shown nor sent.
export function isInForce(draft, field) {
  const [name] = keysOf(field.path);
  return name === "budget_seconds" ? draft.preset === "auto" : !isReplaced(draft, name);
}

// Undefined where only the service can tell, which infers the task of another target.
export function taskOf(entry, catalogue) {
  if (!isBlank(entry, "/task")) return textAt(entry, "/task");
  if (!isBlank(entry, "/time")) return "survival";
  if (!isBlank(entry, "/target")) return undefined;
  return datasetOf(entry, catalogue)?.task;
}

// The names of the blocks that any dataset has, as far as they can be read.
export function blockNames(draft, catalogue) {
  const written = draft.entries.map((entry) => objectOf(entry, catalogue.fields.entry).object.blocks);
  return [...new Set(written.filter(isObject).flatMap(Object.keys))];
}

// The metrics that have a box, in the order of the boxes.
export function metricsOnOffer(draft, catalogue) {
  const known = Object.keys(catalogue.metrics);
  return [...new Set([...known, ...[...draft.furtherMetrics].sort()])];
}

// The metric that "Default" stands for, if it is one and the same for all datasets.
function defaultMetric(draft, catalogue) {
  const entries = draft.entries.filter((entry) => isBlank(entry, "/metrics"));
  const byTask = { ...catalogue.default_metrics, ...catalogue.preset_metrics?.[draft.preset] };
  const defaults = new Set(entries.map((entry) => byTask[taskOf(entry, catalogue)]));
  return defaults.size === 1 ? [...defaults][0] : undefined;
}

function metricsOf(draft, catalogue, errors) {
  const further = metricsOnOffer(draft, catalogue).filter((name) => draft.furtherMetrics.includes(name));
  if (draft.metric === "" && further.length === 0) return undefined;
  const first = draft.metric || defaultMetric(draft, catalogue);
  if (!first) {
    errors.push({
      pointer: "/metrics/0",
      detail: "Choose the metric that tunes and ranks. The further scores follow it.",
    });
    return undefined;
  }
  return [first, ...further.filter((name) => name !== first)];
}

// The spec that the draft shows, and the faults that can be seen without the service.
export function specOf(draft, catalogue) {
  const errors = [];
  function readPart(prefix, part, fields, reserved) {
    const reading = objectOf(part, fields, reserved);
    for (const { pointer, detail } of reading.errors) errors.push({ pointer: prefix + pointer, detail });
    return reading.object;
  }

  const { fields } = catalogue;
  const inForce = fields.experiment.filter((field) => isInForce(draft, field));
  const { name, ...settings } = readPart("", draft.experiment, inForce, ["/datasets", "/methods", "/metrics"]);
  // In the order in which the JSON is best read.
  const spec = { name, datasets: [], methods: [], ...settings };
  spec.datasets = draft.entries.map((entry, index) => ({
    dataset: entry.dataset,
    ...readPart(`/datasets/${index}`, entry, fields.entry, ["/dataset"]),
  }));
  spec.methods =
    draft.preset || draft.methods.map((method, index) => readPart(`/methods/${index}`, method, fields.method));
  if (spec.methods.length === 0) errors.push({ pointer: "/methods", detail: "Add a method, or choose a set." });
  if (!isReplaced(draft, "metrics")) {
    const metrics = metricsOf(draft, catalogue, errors);
    if (metrics) spec.metrics = metrics;
  }
  return { spec, errors };
}
