// Sends a file with the predictions of a model that was trained elsewhere.
import { curl, showRequest } from "./requests.js";
import { act } from "./service.js";

const form = document.getElementById("send");
const path = () => `${form.getAttribute("action")}?${new URLSearchParams(new FormData(form))}`;
const chosen = () => form.querySelector("[type=file]").files[0];
const headers = () => ({ "Content-Type": chosen()?.name.endsWith(".json") ? "application/json" : "text/csv" });

function update() {
  // They were about another file.
  form.querySelector(".error").replaceChildren();
  form.querySelector(".warnings").replaceChildren();
  showRequest(
    form,
    curl(path(), "-T", chosen()?.name ?? "predictions.csv", "-H", `Content-Type: ${headers()["Content-Type"]}`),
  );
}

async function submit(event) {
  event.preventDefault();
  const request = { method: "PUT", body: chosen(), headers: headers() };
  const response = await act(form.querySelector("button"), path(), request, form.querySelector(".error"));
  if (!response) return;
  const { warnings } = await response.json();
  if (!warnings.length) return location.reload();
  const items = warnings.map(({ message }) =>
    Object.assign(document.createElement("li"), { textContent: `${message} ` }),
  );
  items.at(-1).append(
    Object.assign(document.createElement("a"), {
      href: location.pathname,
      textContent: "They are stored: show the results.",
    }),
  );
  form.querySelector(".warnings").replaceChildren(...items);
}

if (form) {
  form.addEventListener("input", update);
  form.addEventListener("submit", submit);
  update();
}
