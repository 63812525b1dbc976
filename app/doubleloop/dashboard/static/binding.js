// Fields that stand for the parts of a JSON request. Each names its part in data-path, and its kind in data-kind.
import { say } from "./service.js";

export const controlsOf = (within) => [...within.querySelectorAll("[data-kind]")];

// The description of a control that draft_part.js takes.
export function fieldOf(control) {
  const { when, among } = control.closest("label").dataset;
  const { path, kind } = control.dataset;
  return { path, kind, when, among: among ? JSON.parse(among) : null };
}

export function clearErrors(form) {
  for (const message of form.querySelectorAll(".error")) message.remove();
  for (const control of form.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
}

// The path of an element in the whole request. Within a dataset's or a method's fields, paths start from there.
export function pathOf(element) {
  return (element.closest("[data-prefix]")?.dataset.prefix ?? "") + element.dataset.path;
}

// The field that the pointer names, or else the first field below it, or else the smallest part of the form around it.
function placeFor(pointer, places) {
  const around = places.filter((place) => `${pointer}/`.startsWith(`${pathOf(place)}/`));
  const [nearest] = around.sort((one, other) => pathOf(other).length - pathOf(one).length);
  if (nearest && (pathOf(nearest) === pointer || nearest.dataset.kind)) return nearest;
  return places.find((place) => place.dataset.kind && pathOf(place).startsWith(`${pointer}/`)) ?? nearest;
}

// Shows each error beside the field that it is about.
export function showErrors(form, errors) {
  clearErrors(form);
  const places = [...form.querySelectorAll("[data-path]")].filter((place) => !place.closest("[hidden]"));
  for (const { pointer, detail } of errors) {
    const place = placeFor(pointer, places) ?? form;
    const message = Object.assign(document.createElement("p"), { className: "error", role: "alert" });
    say(message, detail);
    (place.closest("label") ?? place).append(message);
    if (place.hasAttribute("data-kind")) place.ariaInvalid = "true";
    const details = place.closest("details");
    if (details) details.open = true;
  }
}
