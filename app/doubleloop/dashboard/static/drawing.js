// Bring controls into a given state. What is already right is left alone, so the caret and an open list stay put.

export function drawText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// A choice that lacks the value gets an option for it, for as long as it has that value.
export function drawValue(control, text) {
  if (control.options) {
    for (const option of control.querySelectorAll(".added")) {
      if (option.value !== text) option.remove();
    }
    if (![...control.options].some((option) => option.value === text)) {
      control.add(Object.assign(new Option(text, text), { className: "added" }));
    }
  }
  if (control.value !== text) control.value = text;
}

// Offers these values, after the blank option if there is one. Those that were chosen stay chosen.
export function drawOptions(select, values) {
  const offered = [...select.options].filter((option) => option.value !== "");
  if (offered.length === values.length && offered.every((option, index) => option.value === values[index])) return;
  const chosen = [...select.selectedOptions].map((option) => option.value);
  const options = document.createDocumentFragment();
  for (const value of values) options.append(new Option(value, value, false, chosen.includes(value)));
  for (const option of offered) option.remove();
  select.append(options);
}

// Makes the container hold so many copies of the template, and gives them.
export function drawCopies(container, templateId, count) {
  const template = document.getElementById(templateId).content.firstElementChild;
  while (container.children.length > count) container.lastElementChild.remove();
  while (container.children.length < count) container.append(template.cloneNode(true));
  return [...container.children];
}

// A closed section says how many of its settings are in use.
export function drawCount(details, count) {
  drawText(details.querySelector("summary .count"), count > 0 ? ` · ${count} set` : "");
}
