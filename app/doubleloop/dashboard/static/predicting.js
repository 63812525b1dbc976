// A final model's predictions for the rows of a file.
import { curl, formOptions, showRequest } from "./requests.js";
import { act } from "./service.js";

const form = document.getElementById("predict");
const place = document.getElementById("predictions");
const query = () => (document.getElementById("explain").checked ? "?explain=true" : "");

function update() {
  const fields = [...new FormData(form)].filter(([, value]) => value !== "");
  showRequest(form, curl(`/v1/models/${form.dataset.model}/file-predictions${query()}`, ...formOptions(fields)));
  place.replaceChildren();
  form.querySelector(".error").replaceChildren();
}

async function submit(event) {
  event.preventDefault();
  const { model } = form.dataset;
  const response = await act(
    form.querySelector("button"),
    `/models/${model}/predictions${query()}`,
    { body: new FormData(form) },
    form.querySelector(".error"),
  );
  if (!response) return;
  const { html, csv } = await response.json();
  place.innerHTML = html; // The server has escaped it.
  const download = `${form.elements.file.files[0].name.replace(/\.\w+$/, "")}-${model}-predictions.csv`;
  Object.assign(place.querySelector("[download]"), {
    download,
    href: URL.createObjectURL(new Blob([csv], { type: "text/csv" })),
  });
}

if (form) {
  form.addEventListener("input", update);
  form.addEventListener("submit", submit);
  update();
}
