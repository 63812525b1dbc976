// The upload form: each change reads the file again, and Save stores what was read.
import { parse } from "./exact_json.js";
import { leaveRoom, setField } from "./fields.js";
import { recalled, remember } from "./memory.js";
import { curl, formOptions, showRequest } from "./requests.js";
import { act, goOn, say, send } from "./service.js";

const [form, details, preview, refusal] = ["upload", "details", "preview", "refusal"].map((id) => document.getElementById(id));
const [file, save, pickers] = [form.elements.file, form.querySelector(".primary"), [...form.querySelectorAll("[data-columns]")]];
const chosenIn = (picker) => [...picker.selectedOptions].map((option) => option.value).filter(Boolean);
const filledIn = () => [...new FormData(form)].filter(([, value]) => value !== "");
let held; // The chosen file's bytes, which are what is previewed and saved.
let reading; // The latest reading, which gives the fields that can be saved, if it went well.
let turns = 0;

// Gives whether a chosen column is no longer among them.
function offer(names) {
  const lost = pickers.flatMap(chosenIn).filter((name) => !names.includes(name));
  for (const picker of pickers) {
    const [chosen, blank] = [chosenIn(picker), [...picker.options].filter((option) => option.value === "")];
    picker.replaceChildren(...blank, ...names.map((name) => new Option(name, name, false, chosen.includes(name))));
  }
  return lost.length > 0;
}

// The columns on offer are those of the file as it is read now. Chosen ones stay while it cannot be read at all.
const offerOnlyChosen = () => offer([...new Set(pickers.flatMap(chosenIn))]);

function refuse(message, name) {
  say(refusal, message);
  for (const old of form.querySelectorAll("[aria-invalid]")) old.ariaInvalid = null;
  const field = name && form.querySelector(`[name="${CSS.escape(name)}"]`);
  if (field) field.ariaInvalid = "true";
  if (!message) return;
  if (!field || field === file || field.closest("details")) form.querySelector("details").open = true;
  refusal.scrollIntoView({ block: "nearest" });
}

// With a copy in the input, choosing the same path again is a change, and editing the file meanwhile alters nothing.
function showHeld() {
  const transfer = new DataTransfer();
  if (held) transfer.items.add(held);
  file.files = transfer.files;
}

function keep(name = recalled("upload")?.name) {
  remember("upload", { name, fields: filledIn().filter(([, value]) => !(value instanceof File)) });
  showRequest(form, curl("/v1/datasets", ...formOptions(filledIn())));
}

function forget() {
  for (const field of details.querySelectorAll("input, select")) field.value = "";
  leaveRoom(form);
  offer([]);
}

async function fetchPreview(fields) {
  try {
    const response = await send("/upload/preview", { body: fields });
    if (response.ok) return { html: await response.text() };
    const { detail, errors } = await response.json();
    return { message: detail, name: errors?.[0]?.pointer.split("/")[1] };
  } catch {
    return { message: "The service does not answer. Press Save to try again." };
  }
}

async function read(turn) {
  const fields = new FormData();
  for (const [name, value] of filledIn()) if (name !== "name") fields.append(name, value);
  const { html = "", message, name } = await fetchPreview(fields);
  if (turn !== turns) return reading;
  preview.innerHTML = html; // The server has escaped it.
  preview.ariaBusy = null;
  const [names, refused] = ["[data-names]", "[data-refusal]"].map((selector) => preview.querySelector(selector));
  if (!names) offerOnlyChosen();
  else if (offer(JSON.parse(names.dataset.names))) return readAgain().then(() => undefined);
  refuse(message ?? refused?.textContent, name ?? refused?.dataset.refusal);
  return names && !refused ? fields : undefined;
}

function readAgain() {
  keep();
  if (!held) return;
  preview.ariaBusy = "true";
  return (reading = read(++turns));
}

async function take(chosen) {
  if (!chosen) return showHeld();
  // A corrected file keeps its options.
  if (chosen.name !== recalled("upload")?.name) forget();
  keep(chosen.name);
  [held, reading, details.hidden, preview.textContent] = [undefined, undefined, false, "Reading…"];
  turns++;
  const bytes = await chosen.arrayBuffer().catch(() => undefined);
  if (file.files[0] !== chosen) return;
  held = bytes && new File([bytes], chosen.name);
  showHeld();
  if (held) readAgain();
  else preview.textContent = "The browser cannot read this file. Choose it again.";
}

// A page that is loaded anew has its options, but a browser gives it no file.
function restore() {
  const { name, fields } = recalled("upload") ?? {};
  showHeld();
  if (held) return readAgain();
  details.hidden = !name;
  if (!name) return;
  const byName = Map.groupBy(fields, ([field]) => field);
  for (const [field, pairs] of byName) setField(form, field, pairs.map(([, value]) => value));
  preview.textContent = `Choose ${name} again to go on. Its options are kept.`;
}

form.addEventListener("input", ({ target }) => target !== file && (leaveRoom(form), keep()));
form.addEventListener("change", ({ target }) => {
  if (target === file) take(file.files[0]);
  else if (target.name !== "name") readAgain();
});
preview.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-remedy]");
  if (!button) return;
  for (const [name, value] of Object.entries(parse(button.dataset.remedy))) setField(form, name, value);
  readAgain();
});
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  if (!event.dataTransfer.files.length) return;
  file.files = event.dataTransfer.files;
  take(file.files[0]);
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const fields = (await reading) ?? (form.checkValidity() && (await readAgain()));
  if (!fields) return;
  fields.set("name", form.elements.name.value);
  const response = await act(save, "/v1/datasets", { body: fields }, refusal);
  if (!response) return;
  [held, reading] = [];
  forget();
  remember("upload", undefined);
  goOn(response, "/new?dataset={id}");
});
// After the browser has done what it likes to the fields of a page that it brings back.
addEventListener("pageshow", ({ persisted }) => (persisted && !held ? location.reload() : setTimeout(restore)));
