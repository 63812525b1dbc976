// The upload form. An event edits its options, the form is drawn from them, the file is read again, and Save stores it.
import { parse } from "./exact_json.js";
import { recalled, remember } from "./memory.js";
import { curl, formOptions, showRequest } from "./requests.js";
import { act, goOn, send } from "./service.js";
import { applyRemedy, asTexts, emptyUpload, fieldsOf, setTexts, textsOf, undoRemedy } from "./upload_draft.js";
import { controlsNamed, draw, drawRefusal, form } from "./upload_view.js";

const NOTHING_KNOWN = { columns: [], targetValues: [] };

const byId = (id) => document.getElementById(id);
const preview = byId("preview");
// Only a key with several projects has this choice.
const project = byId("project");
const fileInput = form.elements.file;
// The options of a stored dataset that is to be uploaded again with a remedy.
const amending = byId("amending") && parse(byId("amending").textContent);

let upload = structuredClone(recalled("options")) ?? firstUpload();
// The columns and the target's values, as the file was last read.
let known = NOTHING_KNOWN;
// The chosen file's bytes, which are what is previewed and saved.
let heldFile;
// Counts the readings, so that the answer to an earlier one is ignored.
let revision = 0;
// The latest reading. It gives the fields that can be saved, or undefined if the file is refused.
let reading;
// The options of that reading, as JSON.
let optionsRead;

function firstUpload() {
  const first = emptyUpload(null);
  if (!amending) return first;
  for (const [name, value] of Object.entries(amending.fields)) first.texts[name] = asTexts(value);
  applyRemedy(first, amending.remedy);
  return first;
}

function redraw() {
  remember("options", upload);
  draw(upload, known);
  const file = heldFile ?? new File([], upload.fileName ?? "");
  const header = project ? ["-H", `X-Project: ${project.value}`] : [];
  showRequest(form, curl("/v1/datasets", ...header, ...formOptions([["file", file], ...fieldsOf(upload).fields])));
}

async function fetchPreview(body) {
  try {
    const response = await send("/upload/preview", { body });
    if (response.ok) return { html: await response.text() };
    const { detail, errors } = await response.json();
    return { message: detail, name: errors?.[0]?.pointer.split("/")[1] };
  } catch {
    return { message: "The file could not be sent to the service. Press Save to try again." };
  }
}

// Lets go of chosen columns that the file no longer has. Gives whether there were any.
function dropLostColumns() {
  const before = JSON.stringify(upload.texts);
  for (const { name } of form.querySelectorAll("[data-columns]")) {
    const kept = textsOf(upload, name).filter((column) => known.columns.includes(column));
    setTexts(upload, name, kept);
  }
  return JSON.stringify(upload.texts) !== before;
}

async function read(readRevision) {
  const { fields, fault } = fieldsOf(upload);
  const body = new FormData();
  body.append("file", heldFile);
  for (const [name, text] of fields) {
    if (name !== "name") body.append(name, text);
  }
  const answer = fault ?? (await fetchPreview(body));
  if (readRevision !== revision) return reading;

  preview.innerHTML = answer.html ?? ""; // The server has escaped it.
  preview.ariaBusy = null;
  const columns = preview.querySelector("[data-names]")?.dataset.names;
  const targetValues = preview.querySelector("[data-target-values]")?.dataset.targetValues;
  known = { columns: JSON.parse(columns ?? "[]"), targetValues: JSON.parse(targetValues ?? "[]") };
  if (columns && dropLostColumns()) {
    // Whoever pressed Save meanwhile has not seen these options.
    readAgain();
    return undefined;
  }
  redraw();
  const refusal = preview.querySelector("[data-refusal]");
  drawRefusal(answer.message ?? refusal?.textContent, answer.name ?? refusal?.dataset.refusal);
  return columns && !refusal ? body : undefined;
}

// The name is no option of the reading.
const optionsNow = () => JSON.stringify({ ...upload.texts, name: undefined });

function readAgain() {
  redraw();
  if (!heldFile) return;
  preview.ariaBusy = "true";
  revision += 1;
  optionsRead = optionsNow();
  reading = read(revision);
}

function readIfEdited() {
  if (optionsRead !== optionsNow()) readAgain();
}

// With a copy in the input, choosing the same path again is a change, and editing the file meanwhile alters nothing.
function showHeldFile() {
  const transfer = new DataTransfer();
  if (heldFile) transfer.items.add(heldFile);
  fileInput.files = transfer.files;
}

function releaseFile() {
  heldFile = undefined;
  reading = undefined;
  known = NOTHING_KNOWN;
  revision += 1;
}

async function take(chosen) {
  if (!chosen) {
    showHeldFile();
    return;
  }
  // A corrected file keeps its options, and another starts afresh.
  if (upload.fileName !== null && upload.fileName !== chosen.name) upload = emptyUpload(chosen.name);
  upload.fileName = chosen.name;
  releaseFile();
  redraw();
  drawRefusal();
  byId("details").hidden = false;
  preview.textContent = "Reading…";
  const bytes = await chosen.arrayBuffer().catch(() => undefined);
  if (fileInput.files[0] !== chosen) return;
  heldFile = bytes && new File([bytes], chosen.name);
  showHeldFile();
  if (heldFile) readAgain();
  else preview.textContent = "The browser cannot read this file. Choose it again.";
}

// A page that is loaded anew has its options, but a browser gives it no file.
function restore() {
  showHeldFile();
  readAgain();
  if (heldFile) return;
  const hasOptions = upload.fileName !== null || Object.keys(upload.texts).length > 0;
  byId("details").hidden = !hasOptions;
  if (upload.fileName !== null) preview.textContent = `Choose ${upload.fileName} again to go on. Its options are kept.`;
  else if (hasOptions)
    preview.textContent = `Choose the file of ${amending.dataset} to go on. Its options are filled in.`;
}

function textsIn(control) {
  return control.multiple ? [...control.selectedOptions].map((option) => option.value) : [control.value];
}

function edit({ name }) {
  setTexts(upload, name, [...new Set(controlsNamed(name).flatMap(textsIn))]);
  redraw();
}

async function save(event) {
  event.preventDefault();
  // A table that is only to be joined needs no target.
  const onlySaves = event.submitter?.formNoValidate;
  // What is saved is what was last read, and the browser may not have announced the last field's change.
  readIfEdited();
  let body = await reading;
  if (!body && (onlySaves ? heldFile : form.checkValidity())) {
    readAgain();
    body = await reading;
  }
  if (!body) return;
  body.set("name", textsOf(upload, "name")[0] ?? "");
  const headers = project ? { "X-Project": project.value } : {};
  const response = await act(form.querySelector(".primary"), "/v1/datasets", { body, headers }, byId("refusal"));
  if (!response) return;
  releaseFile();
  upload = emptyUpload(null);
  redraw();
  goOn(response, onlySaves ? "/datasets/{id}" : "/new?dataset={id}");
}

form.addEventListener("input", ({ target }) => {
  if (target !== fileInput) edit(target);
});
form.addEventListener("change", ({ target }) => {
  if (target === fileInput) take(fileInput.files[0]);
  else if (target.name !== "name") readIfEdited();
});
// Enter in an option reads the file again. It does not save what nobody has seen.
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("details input")) return;
  event.preventDefault();
  readIfEdited();
});
preview.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-remedy]");
  if (!button) return;
  applyRemedy(upload, parse(button.dataset.remedy));
  readAgain();
});
byId("remedied").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  undoRemedy(upload, target.value);
  readAgain();
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length === 0) return;
  fileInput.files = event.dataTransfer.files;
  take(fileInput.files[0]);
});
form.addEventListener("submit", save);
project?.addEventListener("change", redraw);
addEventListener("pageshow", ({ persisted }) => {
  if (persisted && !heldFile) location.reload();
  // After the browser has done what it likes to the fields of a page that it brings back.
  else setTimeout(restore);
});
