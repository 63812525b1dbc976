// The options of an upload, and the edits that can be made to them. None knows of the page.
//
// `texts` has the texts of each field by its name, as a field may repeat. `beforeRemedy` has, for each field that a
// remedy set and nobody has edited since, the texts that it had before.
import { isText, stringify } from "./exact_json.js";
import { read, Unclear } from "./values.js";

// A change of one of these gives another table, which no remedy was about.
const CHOOSE_THE_TABLE = ["sheet", "member", "format", "transpose"];
const ABOUT_THE_OUTCOME = [
  "task",
  "positive",
  "competing",
  "entry",
  "exclude",
  "fill_from",
  "elapsed_since",
  "merge_rows_by",
  "target_separator",
  "target_parts",
];
// For each role, the fields whose remedies were about its column. A warning that still holds comes back.
const REMEDIES_ABOUT = {
  target: ABOUT_THE_OUTCOME,
  time: ABOUT_THE_OUTCOME,
  origin: ["origin_separator", "origin_parts", "divide"],
};

export const emptyUpload = (fileName) => ({ fileName, texts: {}, beforeRemedy: {} });

export const textsOf = (upload, name) => upload.texts[name] ?? [];

// A list is a repeated field, and an object is JSON.
export function asTexts(value) {
  const values = Array.isArray(value) ? value : [value];
  return values.filter((each) => each !== null).map((each) => (isText(each) ? each : stringify(each)));
}

function undoRemediesAbout(upload, name) {
  const outdated = CHOOSE_THE_TABLE.includes(name) ? Object.keys(upload.beforeRemedy) : (REMEDIES_ABOUT[name] ?? []);
  for (const field of outdated) undoRemedy(upload, field);
}

export function undoRemedy(upload, name) {
  if (!(name in upload.beforeRemedy)) return;
  upload.texts[name] = upload.beforeRemedy[name];
  delete upload.beforeRemedy[name];
  undoRemediesAbout(upload, name);
}

export function setTexts(upload, name, texts) {
  const filledIn = texts.filter((text) => text !== "");
  if (stringify(filledIn) === stringify(textsOf(upload, name))) return;
  upload.texts[name] = filledIn;
  delete upload.beforeRemedy[name];
  undoRemediesAbout(upload, name);
  // They were values of the former target.
  if (name === "target") for (const field of ["positive", "competing"]) setTexts(upload, field, []);
}

export function applyRemedy(upload, remedy) {
  for (const [name, value] of Object.entries(remedy)) {
    upload.beforeRemedy[name] ??= textsOf(upload, name);
    upload.texts[name] = asTexts(value);
  }
}

// Missing codes may be typed without JSON. Gives the fields to send, and {name, message} for one that cannot be read.
export function fieldsOf(upload) {
  const fields = [];
  let fault;
  for (const [name, texts] of Object.entries(upload.texts)) {
    for (const text of texts) {
      try {
        fields.push([name, name === "missing" ? (stringify(read("codes", text)) ?? "") : text]);
      } catch (error) {
        if (!(error instanceof Unclear)) throw error;
        fault = { name, message: `${name}: ${error.message}` };
      }
    }
  }
  return { fields, fault };
}
