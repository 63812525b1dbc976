import { act, go } from "./common.js";
import { parse } from "./exact_json.js";
import { leaveRoom, setField } from "./fields.js";

const form = document.getElementById("upload");
const [file, preview, save] = [form.elements.file, document.getElementById("preview"), form.querySelector(".primary")];
const pickers = [...form.querySelectorAll("[data-columns]")];
const details = document.getElementById("details");
let latest = 0;
let held; // The chosen file's bytes, which are what is previewed and saved.
let previewed; // The fields that the preview shows. Only they can be saved.

function offer(names) {
  for (const picker of pickers) {
    const chosen = new Set([...picker.selectedOptions].map((option) => option.value));
    const blank = [...picker.options].filter((option) => option.value === "");
    picker.replaceChildren(...blank, ...names.map((name) => new Option(name, name, false, chosen.has(name))));
  }
}

function forgetEarlierFile() {
  for (const field of details.querySelectorAll("input, select")) field.value = "";
  leaveRoom(form);
  offer([]);
}

function begin() {
  previewed = undefined;
  save.disabled = true;
  details.hidden = false;
  preview.textContent = "Reading…";
  return ++latest;
}

// With a copy in the input, choosing the same path again is a change, and editing the file meanwhile alters nothing.
function showHeld() {
  const transfer = new DataTransfer();
  if (held) transfer.items.add(held);
  file.files = transfer.files;
}

async function take(chosen) {
  if (!chosen) return showHeld();
  // A corrected file keeps its options.
  if (chosen.name !== held?.name) forgetEarlierFile();
  held = undefined;
  begin();
  const bytes = await chosen.arrayBuffer().catch(() => undefined);
  if (file.files[0] !== chosen) return;
  held = bytes && new File([bytes], chosen.name);
  showHeld();
  if (held) read();
  else preview.textContent = "The browser cannot read this file. Choose it again.";
}

async function read() {
  if (!held) return;
  const [turn, fields] = [begin(), new FormData()];
  for (const [name, value] of new FormData(form)) if (value !== "" && name !== "name") fields.append(name, value);
  const html = await (await act(null, "/upload/preview", fields))?.text();
  if (turn !== latest) return;
  preview.innerHTML = html ?? ""; // The server has escaped it.
  const names = preview.querySelector("[data-names]");
  if (names) offer(JSON.parse(names.dataset.names));
  else form.querySelector("details").open = true;
  previewed = names && fields;
  save.disabled = !previewed;
}

form.addEventListener("input", () => leaveRoom(form));
form.addEventListener("change", ({ target }) => {
  if (target === file) take(file.files[0]);
  else if (target.name !== "name") read();
});
preview.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-remedy]");
  if (!button) return;
  for (const [name, value] of Object.entries(parse(button.dataset.remedy))) setField(form, name, value);
  read();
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
  if (!previewed) return;
  previewed.set("name", form.elements.name.value);
  const response = await act(save, "/v1/datasets", previewed);
  if (response) go(`/new?dataset=${(await response.json()).id}`);
});
// A browser may reset the fields of a page that it brings back, and sends no change event.
addEventListener("pageshow", ({ persisted }) => persisted && setTimeout(() => (showHeld(), read())));
