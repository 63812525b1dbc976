// The spec that the builder edits, and what it has set aside to bring back.
import { keysOf, put, valueAt } from "./binding.js";
import { isText, parse, stringify } from "./exact_json.js";

const SHORTHANDS = { impute: "strategy", calibration: "method", threshold: "metric" };
const IMPLIED = { search: { strategy: "random" }, calibration: { method: "sigmoid" }, threshold: { metric: "balanced_accuracy" } };

const same = (a, b) => stringify(a ?? null) === stringify(b ?? null);
const objectsOf = (list) => (Array.isArray(list) && list.every((each) => each && typeof each === "object") ? list : []);

export class Draft {
  // `proposed` has the methods as the page proposed them, by estimator.
  constructor({ spec, aside = {}, proposed = {} }) {
    Object.assign(this, { aside, proposed });
    this.replace(spec);
  }

  // Spells out the short forms, so that each field has one place.
  replace(spec) {
    this.spec = spec;
    if (Array.isArray(spec.datasets)) spec.datasets = spec.datasets.map((entry) => (isText(entry) ? { dataset: entry } : entry));
    for (const method of this.methods) {
      for (const [name, key] of Object.entries(SHORTHANDS)) if (isText(method[name])) method[name] = { [key]: method[name] };
      for (const [name, implied] of Object.entries(IMPLIED)) if (method[name]?.constructor === Object) method[name] = { ...implied, ...method[name] };
    }
  }

  get entries() {
    return objectsOf(this.spec.datasets);
  }

  get methods() {
    return objectsOf(this.spec.methods);
  }

  // The spec, and each dataset that has splits or metrics of its own.
  holders(name) {
    return [this.spec, ...(["outer", "inner", "metrics"].includes(name) ? this.entries.filter((entry) => entry[name]) : [])];
  }

  set(path, value) {
    const keys = keysOf(path);
    for (const whole of this.holders(keys[0])) {
      if (keys[0] !== "metrics") put(whole, keys, value);
      else put(whole, ["metrics"], value && [value, ...(whole.metrics ?? []).slice(1).filter((metric) => metric !== value)]);
    }
  }

  // A field that no longer applies leaves the spec, and has its value again when it applies again.
  setApplies(path, applies) {
    const value = valueAt(this.spec, path);
    if (!applies) {
      this.aside[path] = value ?? this.aside[path];
      this.set(path, undefined);
    } else if (value === undefined && this.aside[path] !== undefined) {
      this.set(path, this.aside[path]);
      delete this.aside[path];
    }
  }

  setFurtherMetric(name, isWanted, usual) {
    for (const whole of this.holders("metrics")) {
      const [first, ...others] = whole.metrics ?? usual;
      whole.metrics = [...new Set([first ?? name, ...others.filter((each) => each !== name), ...(isWanted ? [name] : [])])];
    }
  }

  propose(methods) {
    for (const method of methods) this.proposed[method.estimator] = stringify(method);
    this.replace({ ...this.spec, methods: [...this.methods, ...methods] });
  }

  // What the page proposed for the old estimator goes, and what the person typed stays.
  setEstimator(index, defaults) {
    const old = this.methods[index];
    const proposed = parse(this.proposed[old.estimator] ?? "{}");
    const typed = Object.entries(old).filter(([key, value]) => key !== "estimator" && !same(value, proposed[key]));
    this.proposed[defaults.estimator] = stringify(defaults);
    this.methods[index] = { ...defaults, ...Object.fromEntries(typed) };
    if (old.search || (proposed.grid && !old.grid)) delete this.methods[index].grid;
  }

  remove(list, index) {
    this.spec[list].splice(index, 1);
    for (const path of Object.keys(this.aside)) if (path.startsWith(`/${list}/`)) delete this.aside[path];
  }
}
