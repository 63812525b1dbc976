// Draws every control of the builder from the draft. No control holds anything that the draft does not.
import { controlsOf, fieldOf } from "./binding.js";
import { isShown, textAt } from "./draft_part.js";
import { blockNames, datasetOf, entriesWithOwn, isInForce, isReplaced, metricsOnOffer, specOf } from "./draft_spec.js";
import { drawCopies, drawCount, drawOptions, drawText, drawValue } from "./drawing.js";
import { parse, stringify } from "./exact_json.js";

const byId = (id) => document.getElementById(id);

export const form = byId("builder");
// Found before any dataset's or method's are drawn. A control with a name has a place of its own in the draft.
const experimentControls = controlsOf(form).filter((control) => !control.name);

export const catalogue = {
  ...parse(byId("catalogue").textContent),
  fields: {
    experiment: experimentControls.map(fieldOf),
    entry: controlsOf(byId("entry").content).map(fieldOf),
    method: controlsOf(byId("method").content).map(fieldOf),
  },
};

function drawPart(controls, part) {
  for (const control of controls) {
    const field = fieldOf(control);
    if (field.kind === "null") control.checked = part.nulls.includes(field.path);
    else drawValue(control, textAt(part, field.path));
    control.closest("label").hidden = !isShown(part, field);
  }
}

const nameOf = (entry) => textAt(entry, "/name") || datasetOf(entry, catalogue)?.name || entry.dataset;

function drawDatasets(draft) {
  for (const box of form.querySelectorAll("[name=dataset]")) {
    box.checked = draft.entries.some((entry) => entry.dataset === box.value);
  }
  const rows = drawCopies(byId("entries"), "entry", draft.entries.length);
  for (const [index, entry] of draft.entries.entries()) {
    const row = rows[index];
    const dataset = datasetOf(entry, catalogue);
    row.dataset.prefix = `/datasets/${index}`;
    drawText(row.querySelector("h3"), dataset?.name ?? entry.dataset);
    // One that was deleted has no box to untick.
    row.querySelector("[name=remove-entry]").hidden = dataset !== undefined;
    drawOptions(row.querySelector("select[data-path='/positive']"), dataset?.target_values ?? []);
    drawPart(controlsOf(row), entry);
  }
}

function drawKeeping(draft) {
  const blocks = blockNames(draft, catalogue);
  drawOptions(byId("keeping").querySelector("select"), blocks);
  byId("keeping").hidden = blocks.length === 0 && textAt(draft.experiment, "/keep") === "";
}

function drawMethods(draft) {
  for (const button of form.querySelectorAll("[name=preset]")) button.checked = button.value === draft.preset;
  const budget = form.querySelector("[data-path='/budget_seconds']");
  budget.closest("label").hidden = !isInForce(draft, fieldOf(budget));
  const methods = draft.preset ? [] : draft.methods;
  const rows = drawCopies(byId("methods"), "method", methods.length);
  for (const [index, method] of methods.entries()) {
    const row = rows[index];
    const parameters = catalogue.estimators[textAt(method, "/estimator")]?.parameters ?? [];
    row.dataset.prefix = `/methods/${index}`;
    drawText(row.querySelector(".parameters"), parameters.length ? `Its parameters are ${parameters.join(", ")}.` : "");
    drawPart(controlsOf(row), method);
  }
}

function drawMetrics(draft, tasks) {
  drawValue(form.elements.metric, draft.metric);
  const names = metricsOnOffer(draft, catalogue);
  const labels = drawCopies(byId("further-metrics"), "further-metric", names.length);
  for (const [index, name] of names.entries()) {
    const label = labels[index];
    const metric = catalogue.metrics[name];
    const isTicked = draft.furtherMetrics.includes(name);
    Object.assign(label.querySelector("input"), { value: name, checked: isTicked });
    drawText(label.querySelector("span"), name);
    label.title = metric?.description ?? "";
    label.hidden = !isTicked && !tasks.every((task) => metric.tasks.includes(task));
  }
}

// Says which datasets have splits or metrics of their own, and hides the experiment's if all have.
function drawReplaced(draft) {
  for (const note of form.querySelectorAll("[data-replaces]")) {
    const name = note.dataset.replaces;
    const names = entriesWithOwn(draft, name).map(nameOf);
    note.hidden = names.length === 0;
    drawText(note.querySelector("b"), names.join(", "));
    form.querySelector(`#validation [data-path="/${name}"]`).hidden = isReplaced(draft, name);
  }
}

function drawCounts() {
  const isSet = (control) => (control.type === "checkbox" ? control.checked : control.value.trim() !== "");
  for (const details of form.querySelectorAll("fieldset details")) {
    const shown = details.querySelectorAll("label:not([hidden]) :is(input, select)");
    drawCount(details, [...shown].filter(isSet).length);
  }
}

// Only the estimators and metrics that suit the `tasks` are offered.
export function draw(draft, tasks) {
  drawKeeping(draft);
  drawPart(experimentControls, draft.experiment);
  drawDatasets(draft);
  drawMethods(draft);
  drawMetrics(draft, tasks);
  drawReplaced(draft);
  drawCounts();
  for (const option of form.querySelectorAll("option[data-tasks]")) {
    option.hidden = !option.selected && !tasks.every((task) => option.dataset.tasks.split(" ").includes(task));
  }
  drawValue(byId("json"), draft.typedJson ?? stringify(specOf(draft, catalogue).spec, 2));
  // While the JSON cannot be read, the fields rest, as an edit there would write over it.
  for (const fieldset of form.querySelectorAll("fieldset")) fieldset.disabled = draft.jsonFault !== null;
  byId("discard").hidden = draft.jsonFault === null;
}
