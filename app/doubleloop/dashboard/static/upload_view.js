// Draws every control of the upload form from its options, and from what is known of the file.
import { drawCopies, drawCount, drawOptions, drawText, drawValue } from "./drawing.js";
import { say } from "./service.js";
import { textsOf } from "./upload_draft.js";

export const form = document.getElementById("upload");
const moreOptions = form.querySelector("details");

export const controlsNamed = (name) => [...form.querySelectorAll(`[name="${CSS.escape(name)}"]`)];

// A remedy may name an option that the form has no field for.
function addField(name) {
  const label = Object.assign(document.createElement("label"), { textContent: name });
  label.append(Object.assign(document.createElement("input"), { name }));
  moreOptions.querySelector(".fields").append(label);
}

// A field that takes several values has an input for each, and an empty one for the next.
function drawRepeated(name, texts) {
  const inputs = controlsNamed(name);
  while (inputs.length > texts.length + 1) inputs.pop().remove();
  while (inputs.length < texts.length + 1) {
    const another = Object.assign(inputs[0].cloneNode(), { ariaLabel: `Another ${name}` });
    inputs.at(-1).after(another);
    inputs.push(another);
  }
  for (const [index, input] of inputs.entries()) drawValue(input, texts[index] ?? "");
}

// The controls of one name take its texts in turn, and one for several choices takes all that are left.
function drawField(name, texts) {
  const left = [...texts];
  for (const control of controlsNamed(name)) {
    if (control.multiple) {
      for (const option of control.options) option.selected = left.includes(option.value);
    } else {
      drawValue(control, left.shift() ?? "");
    }
  }
}

function drawRemedied(upload) {
  const names = Object.keys(upload.beforeRemedy);
  const items = drawCopies(document.getElementById("remedied"), "remedied-field", names.length);
  for (const [index, name] of names.entries()) {
    const setting = `${name} = ${textsOf(upload, name).join(", ")}`;
    drawText(items[index].querySelector("code"), setting.length > 80 ? `${setting.slice(0, 80)}…` : setting);
    Object.assign(items[index].querySelector("button"), { value: name, ariaLabel: `Undo ${name}` });
  }
}

// What is chosen is always on offer, even while the file cannot be read.
function offer(select, values, upload) {
  drawOptions(select, [...new Set([...values, ...textsOf(upload, select.name)])]);
}

export function draw(upload, { columns, targetValues }) {
  for (const name of Object.keys(upload.texts)) {
    if (controlsNamed(name).length === 0) addField(name);
  }
  for (const picker of form.querySelectorAll("[data-columns]")) offer(picker, columns, upload);
  offer(form.elements.positive, targetValues, upload);
  offer(form.elements.competing, targetValues, upload);

  const controls = [...form.querySelectorAll("#details [name]")];
  for (const name of new Set(controls.map((control) => control.name))) {
    if (controlsNamed(name)[0].hasAttribute("data-repeats")) drawRepeated(name, textsOf(upload, name));
    else drawField(name, textsOf(upload, name));
  }
  const inUse = [...moreOptions.querySelectorAll("[name]")].filter((control) => control.value !== "");
  drawCount(moreOptions, new Set(inUse.map((control) => control.name)).size);
  drawRemedied(upload);
}

// Shows why the file is refused, and marks the field of that name. Without a message, takes all that away.
export function drawRefusal(message, name) {
  const refusal = document.getElementById("refusal");
  say(refusal, message);
  for (const control of form.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
  if (!message) return;
  const [control] = name ? controlsNamed(name) : [];
  if (control) control.ariaInvalid = "true";
  if (!control || control.type === "file" || moreOptions.contains(control)) moreOptions.open = true;
  refusal.scrollIntoView({ block: "nearest" });
}
