// Autocomplete for label fields. However the form is sent, it gets the label that is highlighted.
// In a picker of several labels, that label is ticked, and the field is free for the next.
// All fields share one list element.
import { holdKeys } from "./keys.js";
import { fetchJson, showProblem, UNREACHABLE } from "./requests.js";
import { suggest } from "./suggestions.js";
import { setOf, tick } from "./ticking.js";

const list = Object.assign(document.createElement("ul"), { id: "matches", className: "menu", role: "listbox" });
// By field: the label that was picked with the arrows or the mouse, and what the field held then.
const picks = new WeakMap();
let known = null;
let refreshing = null;
let openField = null;

// Colleagues add, rename and merge labels, so they are fetched again whenever a field is used.
function refresh(field) {
  const request = fetchJson(field.dataset.names).then((names) => {
    if (refreshing !== request) return refreshing;
    [known, refreshing] = [names ?? known, null];
    if (openField?.isConnected) open(openField);
  });
  refreshing = request;
}

function pick(field, label) {
  picks.set(field, { label, value: field.value });
}

function picked(field) {
  return picks.get(field)?.value === field.value ? picks.get(field).label : undefined;
}

function suggestions(field, typed = field.value.trim()) {
  return suggest(known, typed, { isSearch: field.dataset.labels === "known", renaming: field.dataset.renaming });
}

function option({ label, isNew, note }, place) {
  const item = Object.assign(document.createElement("li"), { id: `match-${place}`, role: "option", dir: "auto" });
  const name = document.createElement("span");
  // <wbr> lets a long label wrap at its underscores.
  for (const piece of (isNew ? `New: ${label}` : label).split(/(?<=_)/)) name.append(piece, document.createElement("wbr"));
  item.append(name);
  if (note) item.append(" ", Object.assign(document.createElement("small"), { className: "hint", textContent: note }));
  item.dataset.label = label;
  return item;
}

function open(field) {
  openField = field;
  if (!known) return;
  const { options, highlighted } = suggestions(field);
  const items = options.map(option);
  // Replacing an option between the press and the release of the mouse would lose the click.
  const isShown = (item, place) => item.textContent === list.children[place].textContent;
  if (items.length !== list.children.length || !items.every(isShown)) list.replaceChildren(...items);
  if (!items.length) list.remove();
  else if (field.nextElementSibling !== list) field.after(list);
  field.ariaExpanded = String(list.isConnected);
  highlight(field, picked(field) ?? highlighted);
}

function close(field) {
  openField = null;
  list.remove();
  field.ariaExpanded = "false";
  field.removeAttribute("aria-activedescendant");
}

function highlight(field, label) {
  for (const item of list.children) item.ariaSelected = String(item.dataset.label === label);
  const item = list.querySelector("[aria-selected=true]");
  field.setAttribute("aria-activedescendant", item?.id ?? "");
  item?.scrollIntoView({ block: "nearest" });
}

function move(field, step) {
  if (!list.isConnected) return open(field);
  const items = [...list.children];
  const active = items.findIndex((item) => item.ariaSelected === "true");
  const { label } = items.at((Math.max(active, -step) + step) % items.length).dataset;
  pick(field, label);
  highlight(field, label);
}

function buttonOf(field) {
  return field.parentElement.querySelector("button");
}

function submit(field) {
  field.form.requestSubmit(buttonOf(field));
}

function isFilled(field) {
  return Boolean(field.value.trim() || picked(field));
}

// What was typed is not enough to go by until the newest labels are in.
function mustWait(field) {
  return picked(field) === undefined && (refreshing || !known);
}

function retry(field, action) {
  if (!refreshing) refresh(field);
  holdKeys(field.form, whenRefreshed(field, action), { always: setOf(field) });
}

async function whenRefreshed(field, action) {
  const { value } = field;
  await refreshing;
  if (!known) showProblem(UNREACHABLE);
  if (!known || !field.isConnected || field.value !== value) return false;
  action(field);
  return true;
}

function fillInLabel(event) {
  const field = event.target.querySelector("[data-labels]");
  if (!field || event.submitter !== buttonOf(field) || !isFilled(field)) return;
  if (!mustWait(field)) return takeLabel(field);
  event.preventDefault();
  event.stopPropagation();
  retry(field, submit);
}

function takeLabel(field) {
  const label = picked(field) ?? suggestions(field).highlighted ?? field.value.trim();
  field.value = setOf(field) ? "" : label;
  close(field);
  if (!setOf(field)) return pick(field, label);
  picks.delete(field);
  tick(setOf(field), label);
  if (field.dataset.key) field.blur(); // The other shortcuts work only outside it.
}

// Enter, or a click on a match.
function choose(field) {
  if (!setOf(field) || !isFilled(field)) submit(field);
  else if (mustWait(field)) retry(field, choose);
  else takeLabel(field);
}

// A field that is required must hold the label before the browser checks it.
function acceptPick(field) {
  if (picked(field) === undefined) return;
  field.value = picked(field);
  pick(field, field.value);
}

function onField(type, handle) {
  document.addEventListener(type, (event) => event.target.matches?.("[data-labels]") && handle(event.target, event));
}

onField("focusin", (field) => {
  Object.assign(field, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  field.setAttribute("aria-controls", list.id);
  field.select();
  refresh(field);
});
onField("click", open);
onField("input", (field) => {
  picks.delete(field);
  if (!refreshing) refresh(field);
  open(field);
});
onField("focusout", close);
onField("keydown", (field, event) => {
  if (event.isComposing) return;
  if (event.key === "Enter" || event.key === "Tab") acceptPick(field);
  if (event.key === "ArrowDown") move(field, 1);
  else if (event.key === "ArrowUp") move(field, -1);
  else if (event.key === "Enter") choose(field);
  else if (event.key === "Escape" && list.isConnected) {
    pick(field, field.value.trim()); // With the list dismissed, the label is taken as typed.
    close(field);
  } else if (event.key === "Escape" && field.dataset.key) field.blur();
  else return;
  event.preventDefault();
});

document.addEventListener("submit", fillInLabel, { capture: true });

// Keep the focus in the field. Losing it would hide the list and the button before the click fires.
document.addEventListener("mousedown", (event) => {
  if (!event.target.closest("#matches, .picker:has([data-labels]:focus) button")) return;
  event.preventDefault();
  if (event.target.closest("button")) acceptPick(document.activeElement);
});
list.addEventListener("click", ({ target }) => {
  const [field, item] = [openField, target.closest("li")];
  if (!item) return;
  pick(field, item.dataset.label);
  acceptPick(field);
  choose(field);
});

const firstField = document.querySelector("[data-labels]");
if (firstField) refresh(firstField);
