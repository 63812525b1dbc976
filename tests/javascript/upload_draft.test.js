// What a remedy set lasts as long as its cause.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  applyRemedy,
  emptyUpload,
  fieldsOf,
  setTexts,
  undoRemedy,
} from "../../app/doubleloop/dashboard/static/upload_draft.js";

function remedied(remedy, typed = {}) {
  const upload = emptyUpload("file.xlsx");
  for (const [name, text] of Object.entries(typed)) setTexts(upload, name, [text]);
  applyRemedy(upload, remedy);
  return upload;
}

const sent = (upload) =>
  fieldsOf(upload)
    .fields.map(([name, text]) => `${name}=${text}`)
    .sort();

test("another target undoes the remedies about the outcome, and no others", () => {
  const upload = remedied(
    { task: "regression", exclude: ["id", "leak"], skip_rows: 2 },
    { target: "a", exclude: "id" },
  );
  setTexts(upload, "target", ["b"]);
  assert.deepEqual(sent(upload), ["exclude=id", "skip_rows=2", "target=b"]);
});

test("another sheet undoes every remedy, and keeps what was typed", () => {
  const upload = remedied({ skip_rows: 2, missing: { x: [9] } }, { sheet: "first", decimal: "," });
  setTexts(upload, "sheet", ["second"]);
  assert.deepEqual(sent(upload), ["decimal=,", "sheet=second"]);
});

test("a remedy's field that was edited is the person's own", () => {
  const upload = remedied({ skip_rows: 2 });
  setTexts(upload, "skip_rows", ["3"]);
  setTexts(upload, "sheet", ["second"]);
  assert.deepEqual(sent(upload), ["sheet=second", "skip_rows=3"]);
});

test("the cut of an origin goes with the origin", () => {
  const upload = remedied({ origin: "sample", origin_separator: "_" });
  undoRemedy(upload, "origin");
  assert.deepEqual(sent(upload), []);
});

test("a positive class does not carry over to another target", () => {
  const upload = remedied({}, { target: "a", positive: "1" });
  setTexts(upload, "target", ["b"]);
  assert.deepEqual(sent(upload), ["target=b"]);
});

test("missing codes are sent as JSON, or refused", () => {
  assert.deepEqual(sent(remedied({}, { missing: "-999" })), ['missing={"*":[-999]}']);
  assert.equal(fieldsOf(remedied({}, { missing: "99,9" })).fault.name, "missing");
});
