const { root, csrf } = document.documentElement.dataset;
const banner = document.getElementById("problem");

export const go = (path) => location.assign(root + path);

// The body is a form, or JSON as text.
export function send(path, body, method = "POST") {
  const type = typeof body === "string" ? { "Content-Type": "application/json" } : {};
  return fetch(root + path, { method, body, headers: { "X-CSRF-Token": csrf, ...type } });
}

// Sends with the button, if any, disabled. Gives the answer if it is good, and otherwise shows why not.
export async function act(button, ...request) {
  if (button) button.disabled = true;
  banner.textContent = "";
  try {
    const response = await send(...request);
    if (response.ok) return response;
    banner.textContent = (await response.json()).detail;
  } catch {
    banner.textContent = "The service does not answer. Try again.";
  } finally {
    if (button) button.disabled = false;
  }
}

// On the document, as the live part of a page is replaced with its buttons.
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-post], [data-delete]");
  if (!button) return;
  const { post, delete: path, question, then } = button.dataset;
  if (path) {
    if (confirm(question) && (await act(button, path, undefined, "DELETE"))) go(then);
    return;
  }
  const response = await act(button, post);
  if (response && post === "/demo") go(`/experiments/${(await response.json()).id}`);
  else if (response) location.reload();
});

async function refresh() {
  const live = document.querySelector("#live[data-live]");
  if (!live) return;
  try {
    const response = await fetch(live.dataset.live || location.href);
    if (response.status < 500) {
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("#live[data-live]");
      if (!fresh) return location.reload();
      // Not under someone who is using the keyboard there.
      if (!live.querySelector(":focus-visible")) live.replaceWith(fresh);
    }
  } catch {
    // The service may be restarting.
  }
  setTimeout(refresh, 1000);
}
setTimeout(refresh, 1000);
