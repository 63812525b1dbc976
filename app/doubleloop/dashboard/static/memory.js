// What was typed stays with the page's entry in the history, so Back and a reload find it.
export const recalled = (name) => history.state?.[name];

export function remember(name, value) {
  try {
    history.replaceState({ ...history.state, [name]: value }, "");
  } catch {
    // Safari limits how often this may be done. The page then comes back with earlier values.
  }
}
