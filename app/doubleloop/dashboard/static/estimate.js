// What the service expects of a job before it starts, as a page shows it.
import { stringify } from "./exact_json.js";

const UNITS = [
  ["days", 86400],
  ["hours", 3600],
  ["minutes", 60],
  ["seconds", 1],
];

// No more exact than an estimate is.
export function aboutHowLong(seconds) {
  const [unit, length] = UNITS.find(([, each]) => seconds >= 2 * each) ?? [];
  return unit ? `About ${Math.round(seconds / length).toLocaleString("en")} ${unit}` : "About a second";
}

// `place` has an element for the time, and one for what that assumes. Both are emptied if the answer is a refusal.
export function showEstimate(place, { estimated_seconds: seconds = null, estimate_basis: basis = "" }) {
  const [time, assumptions] = place.children;
  time.textContent = seconds === null ? "" : `${aboutHowLong(Number(stringify(seconds)))}.`;
  assumptions.textContent = basis;
}

export function showWarnings(list, warnings) {
  const items = warnings.map(({ message }) => Object.assign(document.createElement("li"), { textContent: message }));
  list.replaceChildren(...items);
}
