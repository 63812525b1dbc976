// Asks the service about a spec, and shows its answer in the builder.
import { pathOf, showErrors } from "./binding.js";
import { form } from "./builder_view.js";
import { drawText } from "./drawing.js";
import { showEstimate, showWarnings } from "./estimate.js";
import { parse, stringify } from "./exact_json.js";
import { keysOf, valueAt } from "./paths.js";
import { send } from "./service.js";
import { write } from "./values.js";

// Gives {spec, name, methods, fits, estimated_seconds, warnings} for a good spec, and otherwise {errors} or {detail}.
export async function ask(spec) {
  try {
    const response = await send("/new/check", { body: stringify(spec) });
    if (response.status !== 429 && response.status < 500) return parse(await response.text());
  } catch {
    // As for a service that is too busy.
  }
  return { detail: "The service does not answer", isOutage: true };
}

// A preset's methods depend on the data and the metrics. A fault elsewhere in the form must not keep them from us.
export async function methodsOfPreset(preset, { datasets, metrics }) {
  const asUploaded = [...new Set(datasets.map((entry) => entry.dataset))];
  const attempts = [{ datasets, metrics }, { datasets }, { datasets: asUploaded, metrics }, { datasets: asUploaded }];
  for (const attempt of attempts) {
    const { methods } = await ask({ ...attempt, methods: preset });
    if (methods) return methods;
  }
  return undefined;
}

// What the service made of a blank field, in the words of its options if it has any.
function defaultOf(control, resolved) {
  const path = pathOf(control);
  if (!resolved || control.value !== "") return "Default";
  if (resolved[keysOf(path)[0]] === null) return "By dataset";
  const value = valueAt(resolved, path);
  const text = write(control.dataset.kind, path.endsWith("/preprocess") ? value?.map(({ step }) => step) : value);
  if (text === "") return "Default";
  if (text === "[]") return "Default: none";
  const option = [...(control.options ?? [])].find((each) => each.value === text);
  return `Default: ${option?.text ?? text}`;
}

function showDefaults(resolved) {
  for (const control of form.querySelectorAll("[data-default]")) {
    const words = defaultOf(control, resolved);
    if (control.options) drawText(control.options[0], words);
    else control.placeholder = words;
  }
}

function headline({ spec, fits, errors, detail }) {
  if (spec) return `${fits.toLocaleString("en")} ${fits === 1 ? "fit" : "fits"}`;
  return errors?.length ? "Not ready" : detail;
}

export function showAnswer(answer) {
  const { spec, name = "", warnings = [], errors = [] } = answer;
  const plan = spec ? `of ${spec.methods.map((method) => method.name).join(", ")}` : errors[0]?.detail;
  drawText(document.getElementById("fits"), headline(answer));
  drawText(document.getElementById("plan"), plan ?? "");
  showEstimate(document.getElementById("estimate"), answer);
  showWarnings(document.getElementById("warnings"), warnings);
  form.querySelector("[data-path='/name']").placeholder = name;
  showErrors(form, errors);
  showDefaults(spec);
}
