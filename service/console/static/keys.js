// Keyboard shortcuts: a key clicks the button or the box, or focuses the field, that has it as its data-key.
// Keys that are typed while such a form is being sent wait, and are replayed on its reply.
import { showProblem } from "./requests.js";

const EDITING_KEYS = ["Enter", "Escape", "Backspace", "ArrowUp", "ArrowDown"];
const TEXT_FIELD = "input:not([type=checkbox])";

const waiting = [];
let holds = 0;
// True from a "/" that found no field until Enter or Escape, so that a label's letters are not shortcuts.
let isLabelUnwanted = false;

// Keys wait for this promise. They are discarded if it gives false, since they were meant for what
// would have come next.
export async function holdKeys(form, promise, { always } = {}) {
  if (!always && !form.querySelector("[data-key]")) return;
  holds += 1;
  const mayGoOn = await promise;
  holds -= 1;
  if (!mayGoOn) discardWaiting();
  while (waiting.length && !holds) replay(waiting.shift());
}

function discardWaiting() {
  const keys = waiting.splice(0).map(({ key }) => key);
  if (!keys.length) return;
  isLabelUnwanted = keys.lastIndexOf("/") > Math.max(keys.lastIndexOf("Enter"), keys.lastIndexOf("Escape"));
  const problem = document.querySelector(".toast")?.textContent ?? "";
  showProblem(`${problem} What you typed next was not used.`.trim());
}

// A browser does not type the keys of an event that a script made, so that is done here.
function replay({ key, repeat }) {
  const field = document.activeElement;
  const event = new KeyboardEvent("keydown", { key, repeat, bubbles: true, cancelable: true });
  if (!field.dispatchEvent(event) || !field.matches(TEXT_FIELD)) return;
  const { selectionStart: start, selectionEnd: end } = field;
  if (isCharacter(key)) field.setRangeText(key, start, end, "end");
  else if (key === "Backspace") field.setRangeText("", start < end ? start : Math.max(start - 1, 0), end, "end");
  else return;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function isCharacter(key) {
  return [...key].length === 1;
}

function isTyping(event) {
  const isCommand = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
  return !isCommand && (isCharacter(event.key ?? "") || EDITING_KEYS.includes(event.key));
}

function intercept(event) {
  if (!(holds || isLabelUnwanted) || !isTyping(event)) return;
  event.preventDefault();
  event.stopPropagation();
  if (holds) waiting.push({ key: event.key, repeat: event.repeat });
  else isLabelUnwanted = !["Enter", "Escape"].includes(event.key);
}

function runShortcut(event) {
  if (!isTyping(event) || event.repeat || event.target.closest(`${TEXT_FIELD}, textarea, select, dialog`)) return;
  if (event.key === "Enter" && event.target.closest("a, button, summary")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key.toLowerCase())}"]`);
  if (control?.matches(TEXT_FIELD)) control.focus();
  else if (control) control.click();
  else if (event.key === "/" && document.querySelector("[data-key]")) refuseLabel();
  else return;
  event.preventDefault();
}

function refuseLabel() {
  isLabelUnwanted = true;
  showProblem("No label can be typed here, so it was not used. Press Esc to go on.");
}

document.addEventListener("keydown", intercept, { capture: true });
document.addEventListener("keydown", runShortcut);
document.addEventListener("pointerdown", () => (isLabelUnwanted = false));
document.addEventListener("paste", (event) => {
  if (!holds || !waiting.some(({ key }) => key === "/")) return;
  event.preventDefault();
  for (const key of event.clipboardData.getData("text").replace(/\s+/g, " ")) waiting.push({ key });
});
