// The commands that do what a page does.
import { root } from "./service.js";

const quoted = (text) => (/^[\w./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

export function curl(path, ...options) {
  const key = "key" in document.documentElement.dataset ? ['-H "Authorization: Bearer $KEY"'] : [];
  return ["curl", ...key, ...[location.origin + root + path, ...options].map(quoted)].join(" ");
}

// -F would read a value that starts with @ or < as a file's name.
export const formOptions = (fields) =>
  [...fields].flatMap(([name, value]) =>
    value instanceof File ? ["-F", `${name}=@"${value.name || "FILE"}"`] : ["--form-string", `${name}=${value}`],
  );

export function showRequest(within, ...commands) {
  within.querySelector("pre").textContent = commands.join("\n");
}
