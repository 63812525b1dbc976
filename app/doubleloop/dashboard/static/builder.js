// The spec is the one source of truth. Each field edits the part at its data-path, and the rest is kept as it is.
import { act, go, send } from "./common.js";
import { RepeatedKey, isText, parse, stringify } from "./exact_json.js";

const PAUSE_MILLISECONDS = 150;

const form = document.getElementById("builder");
const [json, fits, start, methods] = ["json", "fits", "start", "methods"].map((id) => document.getElementById(id));
const isOf = (box, entry) => [box.value, box.dataset.name].includes(entry?.dataset ?? entry);
const keysOf = (field) => field.dataset.path.split("/").slice(1);
const valueIn = (whole, field) => keysOf(field).reduce((part, key) => part?.[key], whole);
// After Back, the page's entry in the history has the spec as it was left. The boxes named dataset hide form.dataset.
let spec = parse(history.state?.spec ?? form.getAttribute("data-spec"));
let latest = 0;
let ownMethods; // What the standard set replaced.

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function valueOf(field) {
  if (field.value.trim() === "") return undefined;
  if (field.dataset.kind === "names" && !field.value.trim().startsWith("[")) {
    return field.value.split(",").map((name) => name.trim()).filter(Boolean);
  }
  try {
    return field.dataset.kind === "text" ? field.value : parse(field.value);
  } catch {
    return field.value; // The service says what is wrong with it.
  }
}

function repeatedKeys() {
  return [...form.querySelectorAll("[data-kind=json]")].flatMap((field) => {
    try {
      parse(field.value);
    } catch (error) {
      if (error instanceof RepeatedKey) return [{ pointer: field.dataset.path, detail: error.message }];
    }
    return [];
  });
}

// Into the spec, or into a dataset that has its own splits or metrics.
function put(whole, keys, value) {
  if (keys[1] === "kind") whole.outer = {}; // Another kind of split takes other fields.
  if (keys[0] === "metrics") whole.metrics = value && [value, ...(whole.metrics ?? []).slice(1).filter((m) => m !== value)];
  else keys.slice(0, -1).reduce((part, key) => (part[key] ??= {}), whole)[keys.at(-1)] = value;
}

const withTheirOwn = (name, whole) =>
  ["outer", "inner", "metrics"].includes(name) ? (whole?.datasets ?? []).filter((entry) => entry?.[name]) : [];

function store(field) {
  const [keys, value] = [keysOf(field), valueOf(field)];
  if (keys[2] === "estimator") {
    const defaults = parse(field.selectedOptions[0].dataset.defaults);
    spec.methods[keys[1]] = { ...defaults, grid: spec.methods[keys[1]].grid ? defaults.grid : undefined };
  }
  for (const whole of [spec, ...withTheirOwn(keys[0], spec)]) put(whole, keys, value);
  if (field.tagName === "SELECT") fill();
}

function layOut() {
  form.elements.standard.checked = document.getElementById("add").hidden = spec.methods === "standard";
  methods.replaceChildren(
    ...(Array.isArray(spec.methods) ? spec.methods : []).map((_, index) => {
      const row = document.getElementById("method").content.firstElementChild.cloneNode(true);
      for (const field of row.querySelectorAll("[data-path]")) field.dataset.path = `/methods/${index}/${field.dataset.path}`;
      row.querySelector("button").addEventListener("click", () => {
        spec.methods.splice(index, 1);
        layOut();
        document.getElementById("add").focus();
        check();
      });
      return row;
    }),
  );
  fill();
}

function fill() {
  for (const label of form.querySelectorAll("[data-only-for]")) label.hidden = label.dataset.onlyFor !== spec.outer?.kind;
  for (const field of form.querySelectorAll("[data-kind]")) {
    const value = valueIn(spec, field) ?? "";
    // Names that hold a comma stay a JSON list.
    const isList = field.dataset.kind === "names" && Array.isArray(value) && value.length && value.every(isText) && !/[,[]/.test(value.join(""));
    field.value = isList ? value.join(", ") : isText(value) ? value : stringify(value);
  }
  for (const box of form.querySelectorAll("[name=dataset]")) {
    const [row, entries] = [box.closest(".dataset"), (spec.datasets ?? []).filter((entry) => isOf(box, entry))];
    const roles = row.querySelector(".roles");
    const { target, origin } = { ...JSON.parse(roles.dataset.uploaded), ...(entries[0]?.dataset && entries[0]) };
    const described = (target ? `, predicting ${[target].flat().join(", ")}` : "") + (origin ? `, by ${origin}` : "");
    box.checked = entries.length > 0;
    roles.textContent = entries.length > 1 ? `, used ${entries.length} times (see the JSON)` : described;
    for (const choice of row.querySelectorAll("select")) choice.value = entries[0]?.[choice.name] ?? "";
  }
  methods.querySelectorAll("[data-path$='/grid']").forEach((field, index) => {
    field.placeholder = spec.methods[index]?.search ? "A search (see the JSON)" : "Not tuned";
  });
}

function showErrors(errors) {
  for (const old of form.querySelectorAll(".error")) old.remove();
  for (const { pointer, detail } of errors) {
    const [nearest] = [...form.querySelectorAll("[data-path]")]
      .filter((field) => !field.closest("label")?.hidden && `${pointer}/`.startsWith(`${field.dataset.path}/`))
      .sort((a, b) => b.dataset.path.length - a.dataset.path.length);
    (nearest.closest("label") ?? nearest).append(element("p", detail, "error"));
  }
}

function showDefaults(resolved) {
  for (const field of form.querySelectorAll("#validation [data-kind]:not([data-path='/outer/column'])")) {
    const value = field.value === "" ? valueIn(resolved, field) : null;
    const unsaid = field.value === "" && withTheirOwn(keysOf(field)[0], resolved).length ? "By dataset" : "Default";
    const shown = value == null ? unsaid : `Default: ${field.querySelector(`[value="${value}"]`)?.text ?? value}`;
    if (field.tagName === "SELECT") field.options[0].text = shown;
    else field.placeholder = shown;
  }
}

async function check(writeJson = true) {
  if (writeJson) json.value = stringify(spec, 2);
  const turn = ++latest;
  start.disabled = true;
  try {
    history.replaceState({ spec: stringify(spec) }, "");
  } catch {
    // Safari limits how often this may be done. Back then shows, and runs, an earlier spec.
  }
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  if (turn !== latest) return;
  let answer = { errors: repeatedKeys(), detail: "Choose a dataset" };
  if (spec.datasets?.length && !answer.errors.length) {
    const unreachable = () => ({ errors: [], detail: "The service does not answer" });
    answer = await send("/new/check", stringify(spec)).then((response) => response.json()).catch(unreachable);
  }
  if (turn !== latest) return;
  showErrors(answer.errors ?? []);
  showDefaults(answer.spec);
  fits.textContent = answer.fits ? `${answer.fits.toLocaleString()} fits` : answer.errors.length ? "Not ready" : answer.detail;
  document.getElementById("warnings").replaceChildren(...(answer.warnings ?? []).map((w) => element("li", w.message)));
  start.disabled = !answer.fits;
}

form.addEventListener("input", ({ target }) => {
  if (target === json) {
    try {
      if (!json.value.trimStart().startsWith("{")) throw new Error("A spec is a JSON object.");
      spec = parse(json.value);
      layOut();
    } catch (error) {
      latest++; // A check of the earlier text must not enable the button.
      start.disabled = true;
      fits.textContent = "Not ready";
      return showErrors([{ pointer: "", detail: error.message }]);
    }
  } else if (target.name === "dataset") {
    const others = (spec.datasets ?? []).filter((entry) => !isOf(target, entry));
    spec.datasets = target.checked ? [...others, target.value] : others;
    fill();
  } else if (target.name === "standard") {
    [spec.methods, ownMethods] = target.checked ? ["standard", spec.methods] : [ownMethods, undefined];
    layOut();
  } else if (["positive", "aggregate"].includes(target.name)) {
    const box = target.closest(".dataset").querySelector("[name=dataset]");
    const changed = (entry) => ({ ...(isText(entry) ? { dataset: entry } : entry), [target.name]: target.value || undefined });
    spec.datasets = spec.datasets.map((entry) => (isOf(box, entry) ? changed(entry) : entry));
  } else {
    store(target);
  }
  check(target !== json);
});
document.getElementById("add").addEventListener("click", () => {
  const taken = (spec.methods ??= []).map((method) => method.estimator);
  const options = [...document.getElementById("method").content.querySelectorAll("option")];
  spec.methods.push(parse((options.find((option) => !taken.includes(option.value)) ?? options[0]).dataset.defaults));
  layOut();
  methods.lastElementChild.querySelector("select").focus();
  check();
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const response = await act(start, "/v1/experiments", stringify(spec));
  if (response) go(`/experiments/${(await response.json()).id}`);
});

function showSpec() {
  layOut();
  check();
}
// A browser may reset or refill the fields of a page that it brings back, and sends no input event.
addEventListener("pageshow", ({ persisted }) => persisted && setTimeout(showSpec));
showSpec();
