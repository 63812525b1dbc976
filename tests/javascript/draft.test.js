// The builder's draft, with a few fields of each sort. The browser's tests use the page's own.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as edits from "../../app/doubleloop/dashboard/static/draft.js";
import { draftOf, specOf } from "../../app/doubleloop/dashboard/static/draft_spec.js";

const field = (path, kind, when, among) => ({ path, kind, when, among });
const estimator = (name, grid, more) => ({
  tasks: ["classification"],
  grid,
  defaults: { estimator: name, grid: "default", ...more },
});
const catalogue = {
  datasets: [
    { id: "a", name: "first", task: "classification" },
    { id: "b", name: "second", task: "regression" },
  ],
  estimators: { svm: estimator("svm", { C: [1] }, { scale_target: true }), knn: estimator("knn", { k: [3] }) },
  metrics: { accuracy: {}, f1: {}, roc_auc: {} },
  default_metrics: { classification: "accuracy", regression: "r2" },
  fields: {
    experiment: [
      field("/outer/kind", "text"),
      field("/outer/test_fraction", "fraction", "/outer/kind", ["", "holdout"]),
    ],
    entry: [field("/origin", "text"), field("/origin", "null"), field("/outer", "settings")],
    method: [
      field("/estimator", "text"),
      field("/search/strategy", "text"),
      field("/grid", "grid", "/search/strategy", [""]),
      field("/search/ranges", "grid", "/search/strategy", ["random"]),
      field("/threshold/metric", "text"),
      field("/threshold/folds", "whole", "/threshold/metric"),
      field("/impute/strategy", "text"),
      field("/impute/indicator", "json", "/impute/strategy"),
      field("/scale_target", "json"),
    ],
  },
};

const drafted = (spec) => draftOf({ datasets: ["a"], methods: "standard", ...spec }, catalogue);
const withMethod = (method) => drafted({ methods: [{ estimator: "svm", ...method }] });
const pointers = (draft) => specOf(draft, catalogue).errors.map((error) => error.pointer);

function sent(draft) {
  assert.deepEqual(pointers(draft), []);
  return specOf(draft, catalogue).spec;
}

test("a cleared threshold or imputation takes its further settings along", () => {
  const draft = withMethod({ threshold: { metric: "f1", folds: 3 }, impute: { strategy: "knn", indicator: true } });
  edits.setText(draft.methods[0], "/threshold/metric", "");
  edits.setText(draft.methods[0], "/impute/strategy", "");
  assert.deepEqual(sent(draft).methods, [{ estimator: "svm" }]);
});

test("short forms are shown in full", () => {
  const [method] = sent(withMethod({ threshold: {}, impute: "mean", search: { ranges: { C: [1] } } })).methods;
  assert.deepEqual(method.threshold, { metric: "balanced_accuracy" });
  assert.deepEqual([method.impute, method.search.strategy], [{ strategy: "mean" }, "random"]);
});

test("what has no field is shown as JSON, and sent", () => {
  const draft = drafted({ reuse: false, outer: { kind: "kfold", only: [1], folds: null } });
  assert.deepEqual(JSON.parse(draft.experiment.texts["/*"]), { reuse: false, outer: { only: [1] } });
  assert.deepEqual(sent(draft).outer, { kind: "kfold", only: [1] });
});

for (const others of ['{"threshold": {"folds": 3}}', '{"threshold": "f1"}', '{"grid": "default"}', "[]", "{"]) {
  test(`the other settings ${others} are refused`, () => {
    const draft = withMethod({});
    edits.setText(draft.methods[0], "/*", others);
    assert.deepEqual(pointers(draft), ["/methods/0/*"]);
  });
}

test("an origin comes back when its rows are no longer independent", () => {
  const draft = drafted({ datasets: [{ dataset: "first", origin: "clinic" }] });
  edits.setNull(draft.entries[0], "/origin", true);
  assert.deepEqual(sent(draft).datasets, [{ dataset: "a", origin: null }]);
  edits.setNull(draft.entries[0], "/origin", false);
  assert.deepEqual(sent(draft).datasets, [{ dataset: "a", origin: "clinic" }]);
});

test("a dataset that is ticked again has its settings", () => {
  const draft = drafted({ datasets: [{ dataset: "a", origin: "clinic" }, "b"] });
  edits.untickDataset(draft, "a");
  assert.deepEqual(sent(draft).datasets, [{ dataset: "b" }]);
  edits.tickDataset(draft, "a");
  assert.deepEqual(sent(draft).datasets, [{ dataset: "b" }, { dataset: "a", origin: "clinic" }]);
});

test("splits that apply to no dataset are not sent", () => {
  const draft = drafted({ datasets: [{ dataset: "a", outer: { repeats: 3 } }], outer: { kind: "kfold" } });
  assert.equal(sent(draft).outer, undefined);
  edits.useForAll(draft, "outer");
  assert.deepEqual([sent(draft).outer, sent(draft).datasets], [{ kind: "kfold" }, [{ dataset: "a" }]]);
});

test("further scores outlast the metric", () => {
  const draft = drafted({ metrics: ["f1", "roc_auc"] });
  for (const [metric, metrics] of [
    ["roc_auc", ["roc_auc"]],
    ["", ["accuracy", "roc_auc"]],
    ["f1", ["f1", "roc_auc"]],
  ]) {
    draft.metric = metric;
    assert.deepEqual(sent(draft).metrics, metrics);
  }
  draft.metric = "";
  edits.tickDataset(draft, "b");
  assert.deepEqual(pointers(draft), ["/metrics/0"]);
});

test("a grid that was set aside stays with its method", () => {
  const draft = drafted({ methods: [{ estimator: "knn" }, { estimator: "svm", grid: { C: [7] } }] });
  edits.setMethodText(draft.methods[1], "/search/strategy", "random", catalogue);
  draft.methods.shift();
  assert.deepEqual(sent(draft).methods, [{ estimator: "svm", search: { strategy: "random", ranges: { C: [7] } } }]);
  edits.setMethodText(draft.methods[0], "/search/strategy", "", catalogue);
  assert.deepEqual(sent(draft).methods, [{ estimator: "svm", grid: { C: [7] } }]);
});

test("another estimator replaces what was proposed, and keeps what was typed", () => {
  const draft = drafted({ methods: [] });
  edits.addMethod(draft, ["classification"], catalogue);
  for (const [path, text] of [
    ["/threshold/metric", "f1"],
    ["/search/strategy", "random"],
    ["/estimator", "knn"],
  ]) {
    edits.setMethodText(draft.methods[0], path, text, catalogue);
  }
  const search = { strategy: "random", ranges: { k: [3] } };
  assert.deepEqual(sent(draft).methods, [{ estimator: "knn", search, threshold: { metric: "f1" } }]);
});

test("no method is no request for the service's default ones", () => {
  assert.deepEqual(pointers(draftOf({ datasets: ["a"] }, catalogue)), ["/methods"]);
});

for (const text of ["{", "[]", '{"datasets": 5}', '{"datasets": [null]}', '{"methods": ["svm"]}', '{"metrics": [1]}']) {
  test(`the JSON ${text} leaves the draft as it was`, () => {
    const draft = drafted({});
    edits.setJson(draft, text, catalogue);
    assert.match(draft.jsonFault, /Mend this/);
    assert.deepEqual(sent(draft), sent(drafted({})));
  });
}
