// A small form that posts its fields as JSON, to the path in its data-post-to.
// With a path in data-validate-at too, it shows how long the job would take.
// With an object in data-patches, it starts from that, and sends a PATCH that replaces each of its members.
import { clearErrors, controlsOf, fieldOf, showErrors } from "./binding.js";
import { isShown, objectOf } from "./draft_part.js";
import { showEstimate, showWarnings } from "./estimate.js";
import { stringify } from "./exact_json.js";
import { recalled, remember } from "./memory.js";
import { valueAt } from "./paths.js";
import { curl, showRequest } from "./requests.js";
import { act, goOn, idempotent, send } from "./service.js";
import { write } from "./values.js";

const PAUSE_MILLISECONDS = 300;

// A refusal or an outage gives nothing to show. The button says what is wrong, if it is pressed.
async function estimateOf(path, body) {
  try {
    const response = await send(path, { body });
    return response.ok ? await response.json() : {};
  } catch {
    return {};
  }
}

function setUp(form) {
  const controls = controlsOf(form);
  const fields = controls.map(fieldOf);
  const replaced = form.dataset.patches && JSON.parse(form.dataset.patches);
  const method = replaced ? "PATCH" : "POST";
  const cleared = Object.fromEntries(Object.keys(replaced ?? {}).map((name) => [name, null]));
  let request;
  let errors;

  function show(estimate) {
    showEstimate(form.querySelector(".forecast"), estimate);
    showWarnings(form.querySelector(".warnings"), estimate.warnings ?? []);
  }

  // The answer about an earlier request is ignored.
  async function forecast(asked) {
    if (asked !== request || errors.length > 0) return;
    const estimate = await estimateOf(form.dataset.validateAt, asked.body);
    if (asked === request) show(estimate);
  }

  // Two controls may share a path, of which one is shown at a time. Each depends on a control before it.
  function update() {
    const part = { texts: {}, nulls: [] };
    for (const [index, control] of controls.entries()) {
      const field = fields[index];
      if (field.when) control.closest("label").hidden = !isShown(part, field);
      if (isShown(part, field)) part.texts[field.path] = control.value;
    }
    const reading = objectOf(part, fields);
    errors = reading.errors;
    const body = stringify({ ...cleared, ...reading.object });
    request = { method, body, headers: { ...idempotent(), Prefer: "respond-async" } };
    const texts = controls.map((control) => control.value);
    remember(form.id, texts);
    clearErrors(form);
    showRequest(form, curl(form.dataset.postTo, ...(replaced ? ["-X", method] : []), "--json", body));
    if (form.dataset.validateAt) {
      show({});
      setTimeout(forecast, PAUSE_MILLISECONDS, request);
    }
  }

  async function submit(event) {
    event.preventDefault();
    showErrors(form, errors);
    if (errors.length > 0) return;
    const place = Object.assign(document.createElement("p"), { className: "error", role: "alert" });
    form.querySelector(".fields").after(place);
    const response = await act(form.querySelector("button"), form.dataset.postTo, request, place);
    if (response) goOn(response, form.dataset.then);
  }

  const earlierTexts = recalled(form.id);
  if (replaced) {
    // What was typed before this script ran stays.
    for (const [index, { kind, path }] of fields.entries()) {
      controls[index].value ||= write(kind, valueAt(replaced, path));
    }
  } else if (earlierTexts?.length === controls.length) {
    for (const [index, control] of controls.entries()) control.value = earlierTexts[index];
  }
  form.addEventListener("input", update);
  form.addEventListener("submit", submit);
  update();
}

for (const form of document.querySelectorAll("form[data-post-to]")) setUp(form);
