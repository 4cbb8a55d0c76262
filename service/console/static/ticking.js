// The picker of several labels: a box for each label on offer, and a field that adds more boxes.
const NUMBER_KEYS = [..."1234567890"];

export function setOf(field) {
  return field.closest("[data-set]");
}

export function tick(set, label) {
  const box = [...set.querySelectorAll("[name=labels]")].find(({ value }) => value === label) ?? addBox(set, label);
  box.checked = true;
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

function addBox(set, label) {
  const template = set.querySelector("template");
  const choice = template.content.firstElementChild.cloneNode(true);
  const box = choice.querySelector("input");
  box.value = choice.querySelector("bdi").textContent = label;
  const shownKey = choice.querySelector("kbd");
  const key = NUMBER_KEYS.find((each) => !set.querySelector(`[data-key="${each}"]`));
  if (shownKey && key) shownKey.textContent = box.dataset.key = box.ariaKeyShortcuts = key;
  template.before(choice);
  return box;
}
