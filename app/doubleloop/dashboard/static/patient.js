// The form for one patient, on a final model's page.
import { curl, showRequest } from "./requests.js";
import { act } from "./service.js";

const form = document.getElementById("patient");
const place = document.getElementById("patient-answer");

// Numbers stay text, so that the service reads them as it read the training table.
function row() {
  const controls = [...form.querySelectorAll("[data-column]")];
  return Object.fromEntries(controls.map(({ dataset, value }) => [dataset.column, value.trim() === "" ? null : value]));
}

function update() {
  const body = JSON.stringify({ rows: [row()] });
  showRequest(form, curl(`/v1/models/${form.dataset.model}/predictions?explain=true`, "--json", body));
  place.replaceChildren();
  form.querySelector(".error").replaceChildren();
}

async function submit(event) {
  event.preventDefault();
  const body = JSON.stringify(row());
  const path = `/models/${form.dataset.model}/patient`;
  const response = await act(form.querySelector("button"), path, { body }, form.querySelector(".error"));
  const html = await response?.text();
  // A risk must never stand beside other values than its own. The server has escaped the text.
  if (html && body === JSON.stringify(row())) place.innerHTML = html;
}

if (form) {
  form.addEventListener("input", update);
  form.addEventListener("submit", submit);
  update();
}
