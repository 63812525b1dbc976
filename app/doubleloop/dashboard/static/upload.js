import { act, go } from "./common.js";

const form = document.getElementById("upload");
const [file, preview, save] = [form.elements.file, document.getElementById("preview"), form.querySelector(".primary")];
const pickers = [...form.querySelectorAll("[data-columns]")];
let latest = 0;

function offer(names) {
  for (const picker of pickers) {
    const chosen = new Set([...picker.selectedOptions].map((option) => option.value));
    const blank = [...picker.options].filter((option) => option.value === "");
    picker.replaceChildren(...blank, ...names.map((name) => new Option(name, name, false, chosen.has(name))));
  }
}

function forgetEarlierFile() {
  for (const field of form.querySelectorAll("#details :is(input, select)")) field.value = "";
  offer([]);
}

async function read(changed) {
  if (!file.files.length || changed.name === "name") return;
  if (changed === file) forgetEarlierFile();
  document.getElementById("details").hidden = false;
  preview.textContent = "Reading…";
  const turn = ++latest;
  const html = await (await act(save, "/upload/preview", new FormData(form)))?.text();
  if (turn !== latest) return;
  preview.innerHTML = html ?? ""; // The server has escaped it.
  const names = preview.querySelector("[data-names]");
  if (names) offer(JSON.parse(names.dataset.names));
  else form.querySelector("details").open = true;
}

form.addEventListener("change", (event) => read(event.target));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  file.files = event.dataTransfer.files;
  read(file);
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const response = await act(save, "/v1/datasets", new FormData(form));
  if (response) go(`/new?dataset=${(await response.json()).id}`);
});
