import { act } from "./common.js";

const form = document.getElementById("analyse");

form?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = JSON.stringify(Object.fromEntries(new FormData(form)));
  if (await act(form.querySelector("button"), form.dataset.path, body)) location.reload();
});
