// Shows a draft, and what the service says of it, in the builder's form.
import { applies, fieldsOf, keysOf, show, valueAt } from "./binding.js";
import { write } from "./values.js";

export const form = document.getElementById("builder");
export const boxOf = (entry) => [...form.querySelectorAll(".dataset")].find(({ dataset }) => [dataset.id, dataset.name].includes(entry.dataset));

function copyOf(template, path) {
  const copy = document.getElementById(template).content.firstElementChild.cloneNode(true);
  for (const part of [copy, ...copy.querySelectorAll("[data-path]")]) part.dataset.path = path + part.dataset.path;
  for (const part of copy.querySelectorAll("[data-when]")) part.dataset.when = path + part.dataset.when;
  return copy;
}

// A set of fields for each dataset and method.
export function layOut(draft) {
  for (const old of form.querySelectorAll(".entry")) old.remove();
  draft.entries.forEach((entry, index) => {
    const [box, fields] = [boxOf(entry), copyOf("entry", `/datasets/${index}`)];
    if (!box) return;
    fields.querySelector("select").append(...JSON.parse(box.dataset.classes).map((label) => new Option(label, label)));
    box.querySelector(".entries").append(fields);
  });
  for (const box of form.querySelectorAll(".dataset")) box.querySelector("input").checked = box.querySelector(".entry") !== null;
  form.elements.standard.checked = draft.spec.methods === "standard";
  document.getElementById("methods").replaceChildren(...draft.methods.map((_, index) => copyOf("method", `/methods/${index}`)));
  fill(draft);
}

export function fill(draft) {
  for (const field of fieldsOf(form)) {
    const value = valueAt(draft.spec, field.dataset.path);
    show(field, value);
    // Nothing that would be sent is hidden.
    field.closest("label").hidden = !applies(field, draft.spec) && value == null;
  }
  for (const box of form.querySelectorAll("[name=further]")) box.checked = draft.spec.metrics?.includes?.(box.value, 1);
  for (const row of form.querySelectorAll(".method")) {
    const { parameters } = row.querySelector("select").selectedOptions[0].dataset;
    row.querySelector(".parameters").textContent = parameters ? `Its parameters are ${parameters}.` : "";
  }
}

// Only the estimators and metrics that suit the datasets are offered.
function offerFor(tasks) {
  for (const each of form.querySelectorAll("[data-tasks]")) {
    const isChosen = each.selected || each.querySelector(":checked");
    each.hidden = !isChosen && !tasks.every((task) => each.dataset.tasks.split(" ").includes(task));
  }
}

// A blank field says what it stands for.
function showDefaults(draft, resolved) {
  for (const field of form.querySelectorAll(":is(#validation, .entry) [data-kind]:not([data-kind=null], [data-path$=aggregate])")) {
    const { path, kind } = field.dataset;
    const text = field.value === "" ? write(kind, valueAt(resolved, path)) : "";
    const unsaid = draft.holders(keysOf(path)[0]).length > 1 ? "By dataset" : "Default";
    const words = [...(field.options ?? [])].find((option) => option.value === text)?.text ?? text;
    const shown = text && text !== "[]" ? `Default: ${words}` : unsaid;
    if (field.options) field.options[0].text = shown;
    else field.placeholder = shown;
  }
}

export function showCheck(draft, { spec, name, fits, warnings = [], errors = [], detail }) {
  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const summary = spec ? counted(fits, "fit") : errors.length ? "Not ready" : detail;
  document.getElementById("fits").textContent = summary;
  document.getElementById("plan").textContent = spec ? `of ${spec.methods.map((method) => method.name).join(", ")}` : errors[0]?.detail;
  document.getElementById("warnings").replaceChildren(...warnings.map(({ message }) => Object.assign(document.createElement("li"), { textContent: message })));
  if (name) form.querySelector("[data-path='/name']").placeholder = name;
  offerFor((spec?.datasets ?? draft.entries).map((entry) => entry.task ?? boxOf(entry)?.dataset.task).filter(Boolean));
  showDefaults(draft, spec);
}
