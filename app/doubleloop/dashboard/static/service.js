// Talking to the service.
export const { root, csrf } = document.documentElement.dataset;

const NO_ANSWER = "The service does not answer. Try again.";

export const go = (path) => location.assign(root + path);

// The body is a form, a file, or JSON as text. Throws if the service does not answer.
export async function send(path, { method = "POST", body, headers } = {}) {
  const type = typeof body === "string" ? { "Content-Type": "application/json" } : {};
  const response = await fetch(root + path, { method, body, headers: { "X-CSRF-Token": csrf, ...type, ...headers } });
  if (response.status === 401) signInAgain();
  return response;
}

// The results leave the screen at once. The service then sends the reload to its sign-in page, and back.
export function signInAgain() {
  document.querySelector("main").hidden = true;
  location.reload();
}

function linkToExperiment(id) {
  return Object.assign(document.createElement("a"), { href: `${root}/experiments/${id}`, textContent: id });
}

// Shows a message, in which the id of an experiment is a link.
export function say(place, text) {
  // The ids are at the odd positions.
  const pieces = text ? text.split(/\b(ex_[0-9a-f]{16})\b/) : [];
  place.replaceChildren(...pieces.map((piece, index) => (index % 2 === 1 ? linkToExperiment(piece) : piece)));
}

// A request that was lost is still worth a message, but no longer one that says that the service is down.
export function noteServiceIsBack() {
  for (const place of document.querySelectorAll(".error")) {
    if (place.textContent === NO_ANSWER)
      say(place, "The last request got no answer. The service is back, so try again.");
  }
}

// Sends once, however often the button is pressed. Gives the answer if it is good, and otherwise says why not.
export async function act(button, path, request, place = document.getElementById("problem")) {
  if (button.ariaBusy) return;
  button.ariaBusy = "true";
  say(place, "");
  try {
    const response = await send(path, request);
    if (response.ok) return response;
    say(place, (await response.json()).detail);
  } catch {
    say(place, NO_ANSWER);
  } finally {
    button.ariaBusy = null;
  }
}

// Goes to `path`, where {id} or {part.id} stands for that of the answer; or without a path, shows this page anew.
export async function goOn(response, path) {
  if (!path) return location.reload();
  const field = path.match(/\{(?:(?<part>\w+)\.)?id\}/);
  if (!field) return go(path);
  const answer = await response.json();
  go(path.replace(field[0], (answer[field.groups.part] ?? answer).id));
}

// The same request with the same key starts one job, even if the first answer was lost.
export const idempotent = () => ({ "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") });
