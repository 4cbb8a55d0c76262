// Autocomplete for label fields. They all share one list element, which shows the best few matches.
const MAX_MATCHES = 8;

const list = Object.assign(document.createElement("ul"), { id: "matches", className: "menu", role: "listbox" });
const known = new Set([...document.querySelectorAll("#labels option")].map((option) => option.value));
let active = 0;

export function normalise(text) {
  return text.toLowerCase().replace(/[\s_-]+/g, " ").trim();
}

function matches(typed) {
  const wanted = normalise(typed);
  const parts = wanted.split(" ");
  const rank = (label) => (label === typed ? 0 : normalise(label) === wanted ? 1 : normalise(label).startsWith(wanted) ? 2 : 3);
  return [...known]
    .filter((label) => parts.every((part) => normalise(label).includes(part)))
    .sort((one, other) => rank(one) - rank(other))
    .slice(0, MAX_MATCHES);
}

function option(label, text = label) {
  const item = Object.assign(document.createElement("li"), { role: "option", textContent: text, dir: "auto" });
  item.dataset.label = label;
  return item;
}

function open(field) {
  const typed = field.value.trim();
  const found = matches(typed);
  const options = found.map((label) => option(label));
  const isNew = typed && !found.some((label) => label.toLowerCase() === typed.toLowerCase());
  if (isNew && field.dataset.labels === "any") {
    // Enter takes the first option. For a rename or a number, that must be what was typed: "1", not "10".
    const comesFirst = field.closest(".literal") || !Number.isNaN(Number(typed));
    options[comesFirst ? "unshift" : "push"](option(typed, `New: ${typed}`));
  }
  if (!options.length) return close(field);
  list.replaceChildren(...options);
  field.after(list);
  field.ariaExpanded = "true";
  activate(field, typed ? 0 : -1);
}

function close(field) {
  list.remove();
  field.ariaExpanded = "false";
  field.removeAttribute("aria-activedescendant");
}

function activate(field, index) {
  active = index;
  for (const [place, item] of [...list.children].entries()) {
    item.id = `match-${place}`;
    item.ariaSelected = String(place === index);
  }
  field.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
  list.children[index]?.scrollIntoView({ block: "nearest" });
}

function choose(field, item) {
  if (item) field.value = item.dataset.label;
  close(field);
  field.form.requestSubmit(field.parentElement.querySelector("button"));
}

function move(field, step) {
  if (!list.isConnected) return open(field);
  const count = list.children.length;
  activate(field, (Math.max(active, -step) + step + count) % count);
}

function onField(type, handle) {
  document.addEventListener(type, (event) => event.target.matches?.("[data-labels]") && handle(event.target, event));
}

onField("focusin", (field) => {
  Object.assign(field, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  field.setAttribute("aria-controls", list.id);
  field.select();
});
onField("click", open);
onField("input", open);
onField("focusout", close);
onField("keydown", (field, event) => {
  if (event.isComposing) return;
  if (event.key === "ArrowDown") move(field, 1);
  else if (event.key === "ArrowUp") move(field, -1);
  else if (event.key === "Enter") choose(field, list.isConnected ? list.children[active] : null);
  else if (event.key === "Escape" && list.isConnected) close(field);
  else if (event.key === "Escape" && field.dataset.key) field.blur();
  else return;
  event.preventDefault();
});

// Keep the focus in the field. Losing it would hide the list and the button before the click fires.
document.addEventListener("mousedown", (event) => {
  if (event.target.closest("#matches, .picker.inline button")) event.preventDefault();
});
list.addEventListener("click", ({ target }) => target !== list && choose(list.previousElementSibling, target));

// Offer labels that were created since the page loaded. Fragments name them in data-known-label.
new MutationObserver(() => {
  for (const element of document.querySelectorAll("[data-known-label]")) known.add(element.dataset.knownLabel);
}).observe(document.body, { childList: true, subtree: true });
