// The language in which grids, ranges, settings and lists are typed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, RepeatedKey, stringify } from "../../app/doubleloop/dashboard/static/exact_json.js";
import { read, Unclear, write } from "../../app/doubleloop/dashboard/static/values.js";

// As text, since 1 and 1.0 are two values.
const MEANINGS = [
  ["grid", "default", '"default"'],
  ["grid", "C = 0.1, 1; kernel = rbf, linear", '{"C":[0.1,1],"kernel":["rbf","linear"]}'],
  ["grid", "  C=.1,  1e-3 ; ", '{"C":[0.1,1e-3]}'],
  ["grid", "max_features = 1, 1.0, sqrt, null", '{"max_features":[1,1.0,"sqrt",null]}'],
  ["grid", "select_k_best.k = 5, all; bootstrap = true", '{"select_k_best.k":[5,"all"],"bootstrap":[true]}'],
  ["grid", "C = 0.01 to 100.0 log", '{"C":{"low":0.01,"high":100.0,"log":true}}'],
  ["grid", "k = 1  to  9; shift = -.5 to .5", '{"k":{"low":1,"high":9},"shift":{"low":-0.5,"high":0.5}}'],
  ["grid", '[{"C": [1]}, {"C": [2.0]}]', '[{"C":[1]},{"C":[2.0]}]'],
  ["grid", "__proto__ = 1", '{"__proto__":[1]}'],
  ["settings", "max_depth = 3; layers = [8, 4]; kernel = rbf", '{"max_depth":3,"layers":[8,4],"kernel":"rbf"}'],
  ["groups", "blood = chol, 1; heart = cp", '{"blood":["chol","1"],"heart":["cp"]}'],
  ["names", "a, b c,,007", '["a","b c","007"]'],
  ["name_or_names", "weight", '"weight"'],
  ["name_or_names", "a, b", '["a","b"]'],
  ["name_or_names", '"weight, kg"', '"weight, kg"'],
  ["fraction", ".2", "0.2"],
  ["fraction", "0,2", "0.2"],
  ["fraction", "20 %", "0.2"],
  ["whole", "1152921504606846977", "1152921504606846977"],
  ["whole", "many", '"many"'],
  ["codes", "-999", '{"*":[-999]}'],
  ["codes", "-999, n/a", '{"*":[-999,"n/a"]}'],
  ["codes", "chol = 0; age = 99, -1", '{"chol":[0],"age":[99,-1]}'],
  ["codes", '{"chol": [0]}', '{"chol":[0]}'],
  ["text", "[a name]", '"[a name]"'],
];

for (const [kind, typed, json] of MEANINGS) {
  test(`as ${kind}, ${typed} is ${json}, and is written so that it reads the same`, () => {
    const value = read(kind, typed);
    assert.equal(stringify(value), json);
    assert.equal(stringify(read(kind, write(kind, value))), json);
  });
}

const REFUSALS = [
  ["C = 0,1", /decimals with a point/],
  ["C = 0,1 to 1", /decimals with a point/],
  ["C", /name = value/],
  ["C =", /name = value/],
  ["C = 1, gamma = 2", /semicolon/],
  ["C = 1; C = 2", /stands twice/],
  ['{"C": [1], "\\u0043": [2]}', /stands twice/],
  ['{"C": [1', /not JSON/],
];

for (const [typed, message] of REFUSALS) {
  test(`the grid ${typed} is refused`, () => {
    assert.throws(
      () => read("grid", typed),
      (error) => error instanceof Unclear && message.test(error.message),
    );
  });
}

test("a blank stands for nothing", () => {
  for (const kind of ["grid", "text", "names", "codes"]) assert.equal(read(kind, "  "), undefined);
});

test("a grid is written in words where it can be", () => {
  const grid = parse('{"C": {"low": 1, "high": 10.0, "log": true}, "kernel": ["rbf", "linear"]}');
  assert.equal(write("grid", grid), "C = 1 to 10.0 log; kernel = rbf, linear");
});

test("every grid of two awkward values reads back as itself", () => {
  const awkward = parse(
    '[1, 1.0, 1e-05, -0.0, null, true, "1", "true", "", " a", "a, b", "a; b", "a = b", "1 to 2", [8, 4], {"0": 2}]',
  );
  for (const one of awkward) {
    for (const other of awkward) {
      const grid = { low: [one, other], b: [other] };
      assert.equal(stringify(read("grid", write("grid", grid))), stringify(grid));
      assert.equal(stringify(read("grid", write("grid", { a: [one, other] }))), stringify({ a: [one, other] }));
    }
  }
});

test("a key is repeated only within one object", () => {
  assert.throws(() => parse('{"seed": 1, "name": "}", "seed": 2}'), RepeatedKey);
  assert.deepEqual(parse('[{"C": {"C": 1}}, {"C": 2}]'), [{ C: { C: 1 } }, { C: 2 }]);
});
