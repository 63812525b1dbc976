// JSON that keeps each number as it was written. JSON.parse turns 1.0 into 1, and as max_features that is one column
// instead of all. Such a number is held as a marked string; no name can start with the mark, a control character.
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
const MARKED = /"\\u0000(-?[\d.eE+-]+)"/g;
const KEY_OR_BRACE = /("(?:[^"\\]|\\.)*")(\s*:)?|[{}]/g;

export class RepeatedKey extends Error {}

// JSON.parse keeps the last of them without a word.
function refuseRepeatedKeys(text) {
  const open = [];
  for (const [token, string, colon] of text.matchAll(KEY_OR_BRACE)) {
    if (token === "{") open.push(new Set());
    else if (token === "}") open.pop();
    else if (colon) {
      if (open.at(-1).has(JSON.parse(string))) throw new RepeatedKey(`${string} stands twice in one object. Keep one.`);
      open.at(-1).add(JSON.parse(string));
    }
  }
}

export function parse(text) {
  JSON.parse(text); // For an error that points into the text as it was typed.
  refuseRepeatedKeys(text);
  const isKept = (token) => token.startsWith('"') || String(Number(token)) === token;
  return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (isKept(token) ? token : `"\\u0000${token}"`)));
}

export const stringify = (value, indent) => JSON.stringify(value, null, indent)?.replace(MARKED, "$1");

export const isText = (value) => typeof value === "string" && !value.startsWith("\0");
