// Keeps a page true: its progress, whether the service answers, and whether the visitor is still signed in.
import { noteServiceIsBack, root, signInAgain } from "./service.js";

const FOCUSABLE = "a, button, [tabindex]";
const MILLISECONDS_WHILE_RUNNING = 1000;
const MILLISECONDS_AT_REST = 3000;
const MILLISECONDS_OF_PATIENCE = 20_000;

const livePart = (page) => page.querySelector("#live[data-live]");

function replace(live, fresh) {
  if (live.innerHTML === fresh.innerHTML) return;
  const focused = [...live.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  const scrolled = live.querySelector(".scroll")?.scrollLeft;
  live.replaceWith(fresh);
  fresh.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  fresh.querySelector(".scroll")?.scrollTo({ left: scrolled });
}

// Gives false once the page is on its way out. Throws if the service does not answer.
async function refresh() {
  const live = livePart(document);
  const url = live ? live.dataset.live || location.href : `${root}/session`;
  const response = await fetch(url, { signal: AbortSignal.timeout(MILLISECONDS_OF_PATIENCE) });
  if (response.status >= 500) throw new Error(response.statusText);
  if (response.status === 401) {
    signInAgain();
    return false;
  }
  noteServiceIsBack();
  if (!live || response.status === 429) return true;
  const fresh = livePart(new DOMParser().parseFromString(await response.text(), "text/html"));
  // What has ended has results, which lie outside the live part.
  if (!fresh || fresh.dataset.ended !== live.dataset.ended) {
    location.reload();
    return false;
  }
  replace(live, fresh);
  return true;
}

async function watch() {
  const banner = document.getElementById("unreachable");
  try {
    if (!document.hidden && !(await refresh())) return;
    banner.hidden = true;
  } catch {
    banner.hidden = false;
  }
  watchLater();
}

function watchLater() {
  setTimeout(watch, livePart(document) ? MILLISECONDS_WHILE_RUNNING : MILLISECONDS_AT_REST);
}

if ("signedIn" in document.documentElement.dataset) watchLater();
