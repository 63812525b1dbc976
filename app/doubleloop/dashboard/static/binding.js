// Ties fields to the parts of a JSON request. Each edits the part at its data-path, and the rest is kept as it is.
import { say } from "./service.js";
import { Unclear, read, readsAs, write } from "./values.js";

export const keysOf = (path) => path.split("/").slice(1);
export const valueAt = (whole, path) => keysOf(path).reduce((part, key) => part?.[key], whole);
export const fieldsOf = (form) => [...form.querySelectorAll("[data-kind]")];
export const isShown = (field) => !field.closest("label")?.hidden;

// Undefined takes the value away, and with it an object that is left empty.
export function put(whole, [key, ...rest], value) {
  const part = rest.length ? put(whole[key] ?? {}, rest, value) : value;
  if (part === undefined || (rest.length && !Object.keys(part).length)) delete whole[key];
  else whole[key] = part;
  return whole;
}

// Text that cannot be read stands for itself, so that it is not lost.
export function valueOf(field) {
  if (field.dataset.kind === "null") return field.checked ? null : undefined;
  try {
    return read(field.dataset.kind, field.value);
  } catch {
    return field.value;
  }
}

// Text that already means the value stays as it was typed.
export function show(field, value) {
  const { kind } = field.dataset;
  if (kind === "null") field.checked = value === null;
  else if (!readsAs(kind, field.value, value)) {
    const text = write(kind, value);
    if (field.options && ![...field.options].some((option) => option.value === text)) field.add(new Option(text, text));
    field.value = text;
  }
}

// Whether the field applies, given the value of the one that it depends on.
export function applies(field, whole) {
  const { when, among } = field.closest("label").dataset;
  return !when || JSON.parse(among).includes(valueAt(whole, when) ?? "");
}

// The faults of the fields whose text cannot be read, as the service would list them.
export function unclear(form) {
  return fieldsOf(form).filter((field) => isShown(field) && field.type === "text").flatMap((field) => {
    try {
      read(field.dataset.kind, field.value);
      return [];
    } catch (error) {
      if (error instanceof Unclear) return [{ pointer: field.dataset.path, detail: error.message }];
      throw error;
    }
  });
}

// Each beside the field that it is about, or else in the smallest part of the form that holds that field.
export function showErrors(form, errors) {
  for (const old of form.querySelectorAll(".error")) old.remove();
  for (const old of form.querySelectorAll("[aria-invalid]")) old.ariaInvalid = null;
  const places = [...form.querySelectorAll("[data-path]")].filter(isShown);
  for (const { pointer, detail } of errors) {
    const around = places.filter((place) => `${pointer}/`.startsWith(`${place.dataset.path}/`));
    const [nearest = form] = around.sort((a, b) => b.dataset.path.length - a.dataset.path.length);
    const within = places.find((place) => place.dataset.kind && place.dataset.path.startsWith(`${pointer}/`));
    const place = nearest.dataset.path !== pointer && !nearest.dataset.kind && within ? within : nearest;
    const message = Object.assign(document.createElement("p"), { className: "error", role: "alert" });
    say(message, detail);
    (place.closest("label") ?? place).append(message);
    if (place.dataset.kind) place.ariaInvalid = "true";
    if (place.closest("details")) place.closest("details").open = true;
  }
}
