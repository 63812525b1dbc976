// Keeps a page true: its progress, whether the service answers, and whether the visitor is still signed in.
import { root, signInAgain } from "./service.js";

const FOCUSABLE = "a, button, [tabindex]";
const [WHILE_RUNNING, AT_REST, PATIENCE] = [1000, 3000, 20_000];

const livePart = () => document.querySelector("#live[data-live]");

function replace(live, fresh) {
  if (live.innerHTML === fresh.innerHTML) return;
  const focused = [...live.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  const scrolled = live.querySelector(".scroll")?.scrollLeft;
  live.replaceWith(fresh);
  fresh.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  fresh.querySelector(".scroll")?.scrollTo({ left: scrolled });
}

// Gives false once the page is on its way out.
async function refresh() {
  const live = livePart();
  const response = await fetch(live ? live.dataset.live || location.href : `${root}/session`, { signal: AbortSignal.timeout(PATIENCE) });
  if (response.status >= 500) throw new Error(response.statusText);
  if (response.status === 401) return signInAgain(), false;
  if (!live || response.status === 429) return true;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("#live[data-live]");
  if (!fresh) return location.reload(), false;
  replace(live, fresh);
  return true;
}

async function watch() {
  let [stays, answers] = [true, true];
  try {
    if (!document.hidden) stays = await refresh();
  } catch {
    answers = false;
  }
  document.getElementById("unreachable").hidden = answers;
  if (stays) later();
}

const later = () => setTimeout(watch, livePart() ? WHILE_RUNNING : AT_REST);

if ("signedIn" in document.documentElement.dataset) later();
