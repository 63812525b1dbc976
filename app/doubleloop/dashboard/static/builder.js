// The builder. An event edits the draft, the form is drawn from the draft, the service checks it, and Start sends it.
import { ask, methodsOfPreset, showAnswer } from "./builder_check.js";
import { catalogue, draw, form } from "./builder_view.js";
import * as edits from "./draft.js";
import { draftOf, specOf, taskOf } from "./draft_spec.js";
import { parse, stringify } from "./exact_json.js";
import { recalled, remember } from "./memory.js";
import { keysOf } from "./paths.js";
import { curl, showRequest } from "./requests.js";
import { act, goOn, idempotent, say } from "./service.js";

const PAUSE_MILLISECONDS = 150;
const RETRY_MILLISECONDS = 2000;

const byId = (id) => document.getElementById(id);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const draft = structuredClone(recalled("builder")) ?? draftOf(parse(byId("spec").textContent), catalogue);
// Counts the edits, so that the answer about an earlier draft is ignored.
let revision = 0;
// The latest check. It gives the request that Start sends, or undefined if the draft is not ready.
let checking;
// The spec with its defaults filled in, as the service last gave it.
let resolved;
// The wait for a preset's methods, while there is one.
let spellingOut;

function tasks() {
  const known = resolved?.datasets.map((entry) => entry.task) ?? draft.entries.map((entry) => taskOf(entry, catalogue));
  return known.filter(Boolean);
}

async function answerAbout(spec, errors) {
  if (draft.jsonFault) return { errors: [{ pointer: "", detail: draft.jsonFault }] };
  if (spec.datasets.length === 0) return { detail: "Choose a dataset" };
  if (errors.length > 0) return { errors };
  return ask(spec);
}

async function check(checkedRevision) {
  await pause(PAUSE_MILLISECONDS);
  await spellingOut;
  if (checkedRevision !== revision) return checking;
  const { spec, errors } = specOf(draft, catalogue);
  const answer = await answerAbout(spec, errors);
  if (checkedRevision !== revision) return checking;
  if (answer.isOutage) {
    setTimeout(() => {
      if (checkedRevision === revision) update();
    }, RETRY_MILLISECONDS);
  }

  const body = stringify({ ...spec, name: spec.name ?? answer.name });
  resolved = answer.spec;
  draw(draft, tasks());
  showAnswer(answer);
  showRequest(form, curl("/v1/experiments", "--json", body));
  byId("fits").ariaBusy = null;
  byId("start").disabled = !answer.spec;
  return answer.spec ? { body, headers: idempotent() } : undefined;
}

// Follows every change of the draft.
function update() {
  revision += 1;
  remember("builder", draft);
  draw(draft, tasks());
  byId("fits").ariaBusy = "true";
  byId("start").disabled = false; // A click waits for the check.
  checking = check(revision);
}

// Puts a preset's methods in the list, for editing. If the service cannot tell them, the preset stays.
async function spellOut(preset) {
  const methods = await methodsOfPreset(preset, specOf(draft, catalogue).spec);
  spellingOut = undefined;
  // The JSON may have been edited meanwhile.
  if (draft.preset !== "" || draft.methods.length > 0) return;
  if (methods) {
    draft.methods = methods.map((method) => edits.proposedMethod(method, catalogue));
  } else {
    draft.preset = preset;
    say(byId("problem"), "The set depends on the data. Choose a dataset with a target first, and then change the set.");
  }
  update();
}

function choosePreset(preset) {
  const former = draft.preset;
  draft.preset = preset;
  if (preset === "" && draft.methods.length === 0) spellingOut = spellOut(former);
}

async function addMethod() {
  if (draft.preset) {
    draft.methods = [];
    choosePreset("");
  }
  await spellingOut;
  if (draft.preset) return;
  edits.addMethod(draft, tasks(), catalogue);
  update();
  form.querySelector(".method:last-child select").focus();
}

// The index of the dataset or the method among whose fields the element stands.
const indexAround = (element) => Number(keysOf(element.closest("[data-prefix]").dataset.prefix)[1]);

function editField(control) {
  const { path, kind } = control.dataset;
  if (control.closest(".method")) {
    edits.setMethodText(draft.methods[indexAround(control)], path, control.value, catalogue);
    return;
  }
  const part = control.closest(".entry") ? draft.entries[indexAround(control)] : draft.experiment;
  if (kind === "null") edits.setNull(part, path, control.checked);
  else edits.setText(part, path, control.value);
}

function edit(control) {
  const { name, value, checked } = control;
  if (name === "json") edits.setJson(draft, value, catalogue);
  else if (name === "dataset" && checked) edits.tickDataset(draft, value);
  else if (name === "dataset") edits.untickDataset(draft, value);
  else if (name === "preset") choosePreset(value);
  else if (name === "metric") draft.metric = value;
  else if (name === "further") edits.setFurtherMetric(draft, value, checked);
  else editField(control);
}

function press(button) {
  if (button.name === "add") {
    addMethod();
  } else if (button.name === "remove-method") {
    draft.methods.splice(indexAround(button), 1);
    byId("add").focus();
  } else if (button.name === "remove-entry") {
    draft.entries.splice(indexAround(button), 1);
  } else if (button.name === "use-for-all") {
    edits.useForAll(draft, button.value);
  } else if (button.name === "discard") {
    byId("json").focus();
  }
}

function change(makeEdit) {
  say(byId("problem"), "");
  edits.discardJson(draft);
  makeEdit();
  update();
}

async function start() {
  const request = await checking;
  if (!request) {
    form.querySelector("[aria-invalid]")?.focus();
    return;
  }
  const response = await act(byId("start"), "/v1/experiments", request);
  if (response) goOn(response, "/experiments/{id}");
}

form.addEventListener("input", ({ target }) => change(() => edit(target)));
form.addEventListener("click", ({ target }) => {
  if (target.matches("button[name]")) change(() => press(target));
});
// Only the button starts a run. Enter in a field does not.
form.addEventListener("submit", (event) => event.preventDefault());
byId("start").addEventListener("click", start);
// A browser may reset or refill the fields of a page that it brings back, and sends no input event.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) setTimeout(update);
});
update();
