// Parts of a JSON value, named by paths such as /outer/folds.

export const keysOf = (path) => path.split("/").slice(1);

export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

export function valueAt(whole, path) {
  let part = whole;
  for (const key of keysOf(path)) part = part?.[key];
  return part;
}

// Makes the objects on the way to the value, where there are none.
export function put(whole, path, value) {
  const keys = keysOf(path);
  const lastKey = keys.pop();
  let part = whole;
  for (const key of keys) {
    if (!isObject(part[key])) part[key] = {};
    part = part[key];
  }
  part[lastKey] = value;
}

// Takes the value away, and with it each object that it leaves empty.
export function remove(whole, path) {
  const [key, ...deeper] = keysOf(path);
  if (deeper.length === 0) {
    delete whole[key];
  } else if (isObject(whole[key])) {
    remove(whole[key], `/${deeper.join("/")}`);
    if (Object.keys(whole[key]).length === 0) delete whole[key];
  }
}
