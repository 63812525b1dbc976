// Set a form's fields by name, whatever kind of control each has.
import { isText, stringify } from "./exact_json.js";

const named = (form, name) => [...form.querySelectorAll(`[name="${CSS.escape(name)}"]`)];
const textOf = (value) => (isText(value) ? value : stringify(value));

function another(input) {
  const copy = Object.assign(input.cloneNode(), { value: "", ariaLabel: `Another ${input.name}` });
  input.after(copy);
  return copy;
}

// A field that takes several values has an input for each, and an empty one for the next.
export function leaveRoom(form) {
  for (const name of new Set([...form.querySelectorAll("[data-repeats]")].map((input) => input.name))) {
    const inputs = named(form, name);
    if (inputs.at(-1).value !== "") another(inputs.at(-1));
    for (const input of inputs.slice(0, -1)) if (input.value === "" && input !== document.activeElement) input.remove();
  }
}

function choose(select, values) {
  for (const value of values) if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
  if (!select.multiple) select.value = values[0] ?? "";
  else for (const option of select.options) option.selected = values.includes(option.value);
}

// The value is the field's whole new value. A list is repeated fields, and an object is JSON.
export function setField(form, name, value) {
  if (!named(form, name).length) {
    const label = Object.assign(document.createElement("label"), { textContent: name });
    label.append(Object.assign(document.createElement("input"), { name }));
    form.querySelector("details .fields").append(label);
  }
  const [fields, values] = [named(form, name), [value ?? []].flat().map(textOf)];
  for (const field of fields) {
    if (field.tagName === "SELECT") choose(field, values.splice(0, field.multiple ? Infinity : 1));
    else field.value = values.shift() ?? "";
    if (field.closest("details")) field.closest("details").open ||= field.value !== "";
  }
  values.reduce((last, text) => Object.assign(another(last), { value: text }), fields.at(-1));
  leaveRoom(form);
}
