// The builder: each edit changes the draft, the service checks it, and Start submits what was checked.
import { applies, fieldsOf, keysOf, showErrors, unclear, valueAt, valueOf } from "./binding.js";
import { boxOf, fill, form, layOut, showCheck } from "./builder_view.js";
import { Draft } from "./draft.js";
import { parse, stringify } from "./exact_json.js";
import { recalled, remember } from "./memory.js";
import { curl, showRequest } from "./requests.js";
import { act, goOn, idempotent, send } from "./service.js";

const [PAUSE_MILLISECONDS, RETRY_MILLISECONDS] = [150, 2000];

const [json, start, add, discard] = ["json", "start", "add", "discard"].map((id) => document.getElementById(id));
// The boxes named dataset hide form.dataset.
const draft = new Draft(parse(recalled("draft") ?? `{"spec": ${form.getAttribute("data-spec")}}`));
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
let checking; // The latest check, which gives the service's answer and the request that Start sends.
let turns = 0;

async function ask(turn, refusal) {
  await pause(PAUSE_MILLISECONDS);
  if (turn !== turns) return checking;
  let answer = { errors: refusal ? [refusal] : unclear(form), detail: "Choose a dataset" };
  if (draft.spec.datasets?.length && !answer.errors.length) {
    try {
      const response = await send("/new/check", { body: stringify(draft.spec) });
      if (response.status === 429 || response.status >= 500) throw new Error(response.statusText);
      answer = parse(await response.text());
    } catch {
      answer = { detail: "The service does not answer" };
      pause(RETRY_MILLISECONDS).then(() => turn === turns && check());
    }
  }
  if (turn !== turns) return checking;
  const body = stringify({ name: answer.name, ...draft.spec });
  showErrors(form, answer.errors ?? []);
  showCheck(draft, answer);
  showRequest(form, curl("/v1/experiments", "--json", body));
  start.disabled = !answer.spec;
  return { answer, request: { body, headers: idempotent() } };
}

// While the JSON cannot be read, the fields rest, as an edit there would write over it.
function check(refusal) {
  remember("draft", stringify(draft));
  remember("unreadable", refusal && json.value);
  for (const fields of form.querySelectorAll("fieldset")) fields.disabled = Boolean(refusal);
  discard.hidden = !refusal;
  start.disabled = false; // A click waits for the check.
  checking = ask(++turns, refusal);
}

function changed() {
  json.value = stringify(draft.spec, 2);
  check();
}

function readJson() {
  try {
    if (!json.value.trimStart().startsWith("{")) throw new Error("A spec is a JSON object.");
    draft.replace(parse(json.value));
  } catch (error) {
    return check({ pointer: "", detail: `${error.message} Mend this, or discard the edits.` });
  }
  layOut(draft);
  check();
}

function store(field) {
  const { path } = field.dataset;
  const [, index, key] = keysOf(path);
  const estimator = field.closest(".method")?.querySelector("select").selectedOptions[0].dataset;
  if (key === "estimator") draft.setEstimator(index, parse(estimator.defaults));
  else draft.set(path, valueOf(field));
  for (const other of fieldsOf(form).filter((each) => each.closest("label").dataset.when === path)) {
    draft.setApplies(other.dataset.path, applies(other, draft.spec));
  }
  const ranges = `/methods/${index}/search/ranges`;
  if (key === "search" && field.options && field.value && !valueAt(draft.spec, ranges)) {
    const grid = draft.aside[`/methods/${index}/grid`];
    draft.set(ranges, grid?.constructor === Object ? grid : parse(estimator.grid));
  }
  if (field.type !== "text") fill(draft);
}

// The standard methods as the service would choose them, for editing.
async function spellOutStandard() {
  const { answer } = await checking;
  if (draft.spec.methods !== "standard") return;
  draft.spec.methods = draft.aside.methods ?? [];
  if (!draft.aside.methods) draft.propose(answer.methods ?? []);
}

async function edit(field) {
  if (field.name === "dataset") {
    draft.spec.datasets = draft.entries.filter((entry) => boxOf(entry)?.dataset.id !== field.value);
    if (field.checked) draft.spec.datasets.push({ dataset: field.value });
  } else if (field.name === "standard" && field.checked) {
    [draft.aside.methods, draft.spec.methods] = [draft.spec.methods, "standard"];
  } else if (field.name === "standard") {
    await spellOutStandard();
  } else if (field.name === "further") {
    const { answer } = await checking;
    return draft.setFurtherMetric(field.value, field.checked, answer.spec?.metrics ?? []);
  } else {
    return store(field);
  }
  layOut(draft);
}

form.addEventListener("input", async ({ target }) => {
  if (target === json) return readJson();
  await edit(target);
  changed();
});
form.addEventListener("click", async ({ target }) => {
  if (target === add) {
    await spellOutStandard();
    const taken = draft.methods.map((method) => method.estimator);
    const options = [...(form.querySelector(".method") ?? document.getElementById("method").content).querySelector("select").options];
    draft.propose([parse((options.find((option) => !option.hidden && !taken.includes(option.value)) ?? options[0]).dataset.defaults)]);
  } else if (target.matches(".method > button")) {
    draft.remove("methods", keysOf(target.parentElement.dataset.path)[1]);
  } else if (target !== discard) return;
  layOut(draft);
  changed();
  (target === add ? form.querySelector(".method:last-child select") : target === discard ? json : add).focus();
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { answer, request } = await checking;
  if (!answer.spec) return form.querySelector("[aria-invalid]")?.focus();
  const response = await act(start, "/v1/experiments", request);
  if (response) goOn(response, "/experiments/{id}");
});

function showDraft() {
  const unreadable = recalled("unreadable");
  layOut(draft);
  if (!unreadable) return changed();
  json.value = unreadable;
  readJson();
}
// A browser may reset or refill the fields of a page that it brings back, and sends no input event.
addEventListener("pageshow", ({ persisted }) => persisted && setTimeout(showDraft));
showDraft();
