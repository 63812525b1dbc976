// What every page does.
import "./json_form.js";
import "./live.js";
import { curl, showRequest } from "./requests.js";
import { act, goOn } from "./service.js";

const MOST_NAMED = 20;

// The question with all that would be deleted too, as it is now. Gives nothing if the service does not say.
async function withDependents(button, path, question) {
  const response = await act(button, `${path}/dependents?limit=10000`, { method: "GET" });
  if (!response) return;
  const { items } = await response.json();
  if (items.length === 0) return question;
  const lines = items.slice(0, MOST_NAMED).map((each) => `- ${each.description}`);
  if (items.length > MOST_NAMED) lines.push(`- and ${items.length - MOST_NAMED} more`);
  return [question, "", "This goes with it:", ...lines].join("\n");
}

// On the document, as the live part of a page is replaced with its buttons.
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-post], [data-delete]");
  if (!button) return;
  const { post, delete: path, question, then } = button.dataset;
  if (question) {
    const asked = "hasDependents" in button.dataset ? await withDependents(button, path, question) : question;
    if (!asked || !confirm(asked)) return;
  }
  const response = await act(button, post ?? path, { method: post ? "POST" : "DELETE" });
  if (response) goOn(response, then);
});

for (const box of document.querySelectorAll("[data-paths]")) {
  const saved = (path) => (/\.(png|html)\b/.test(path) ? ["-OJ"] : []);
  showRequest(box.parentElement, ...JSON.parse(box.dataset.paths).map((path) => curl(path, ...saved(path))));
}
