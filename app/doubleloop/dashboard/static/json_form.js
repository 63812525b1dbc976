// A small form that posts its fields as JSON, to the path in its data-post-to.
import { applies, fieldsOf, keysOf, put, showErrors, unclear, valueOf } from "./binding.js";
import { stringify } from "./exact_json.js";
import { recalled, remember } from "./memory.js";
import { curl, showRequest } from "./requests.js";
import { act, goOn, idempotent } from "./service.js";

for (const form of document.querySelectorAll("form[data-post-to]")) {
  const fields = fieldsOf(form);
  let request;

  function update() {
    const whole = {};
    for (const field of fields) {
      field.closest("label").hidden = field.closest("[data-when]") ? !applies(field, whole) : field.closest("label").hidden;
      if (applies(field, whole)) put(whole, keysOf(field.dataset.path), valueOf(field));
    }
    request = { body: stringify(whole), headers: { ...idempotent(), Prefer: "respond-async" } };
    remember(form.id, fields.map((field) => field.value));
    showRequest(form, curl(form.dataset.postTo, "--json", request.body));
  }

  form.addEventListener("input", update);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const errors = unclear(form);
    showErrors(form, errors);
    if (errors.length) return;
    const place = Object.assign(document.createElement("p"), { className: "error", role: "alert" });
    form.querySelector(".fields").after(place);
    const response = await act(form.querySelector("button"), form.dataset.postTo, request, place);
    if (response) goOn(response, form.dataset.then);
  });
  recalled(form.id)?.forEach((value, index) => (fields[index].value = value));
  update();
}
