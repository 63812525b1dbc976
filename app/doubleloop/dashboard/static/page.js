// What every page does.
import "./json_form.js";
import "./live.js";
import { curl, showRequest } from "./requests.js";
import { act, goOn } from "./service.js";

// On the document, as the live part of a page is replaced with its buttons.
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-post], [data-delete]");
  if (!button) return;
  const { post, delete: path, question, then } = button.dataset;
  if (question && !confirm(question)) return;
  const response = await act(button, post ?? path, { method: post ? "POST" : "DELETE" });
  if (response) goOn(response, then);
});

for (const box of document.querySelectorAll("[data-paths]")) {
  const saved = (path) => (/\.(png|html)\b/.test(path) ? ["-OJ"] : []);
  showRequest(box.parentElement, ...JSON.parse(box.dataset.paths).map((path) => curl(path, ...saved(path))));
}
