// The form with a file, of which a page has at most one. Changing any field asks for a new preview,
// and the preview's button sends the file to be used.
import { load } from "./requests.js";

const POLL_MS = 500;
const KB = 1024;
const MB = KB * KB;

// Resolves to whether the preview on the page is for the fields as they stand.
let previewed = Promise.resolve(false);

const areaOf = (form) => form.querySelector("#preview");
const warningIn = (form) => form.querySelector("[data-warning]")?.textContent;
const actionOf = (button) => button?.getAttribute("formaction");

function preview(form) {
  const request = load(form.getAttribute("action"), areaOf(form), { method: "POST", body: new FormData(form) });
  previewed = request;
  form.ariaBusy = "true";
  request.then(() => previewed === request && (form.ariaBusy = null));
}

function chooseFile(form, file) {
  // The choices belong to the previous file. A new element also leaves out replies still to come.
  areaOf(form).replaceWith(areaOf(form).cloneNode());
  form.querySelector("[data-file-name]").textContent = file?.name ?? "Choose a file";
  const limit = Number(form.dataset.maxBytes);
  if (file?.size > limit) areaOf(form).append(tooLarge(file.size, limit));
  else if (file) preview(form);
}

function tooLarge(size, limit) {
  const textContent = `This file is ${inUnits(size, Math.ceil)}, and the limit is ${inUnits(limit, Math.floor)}. Split it into smaller parts.`;
  return Object.assign(document.createElement("p"), { className: "note warning", role: "alert", textContent });
}

function inUnits(bytes, round) {
  const [unit, name] = bytes >= MB ? [MB, "MB"] : [KB, "KB"];
  return `${round((10 * bytes) / unit) / 10} ${name}`;
}

// Waits for the preview of the latest choices, and stops if that has an error or a new warning.
async function press(form, action) {
  const fields = form.querySelector("fieldset");
  const warningSeen = warningIn(form);
  if (!form.ariaBusy && !(await previewed)) preview(form);
  fields.disabled = true;
  const isCurrent = await previewed;
  fields.disabled = false;
  const button = [...form.querySelectorAll("button")].find((each) => actionOf(each) === action);
  if (isCurrent && button && [undefined, warningSeen].includes(warningIn(form))) await send(form, button);
  const area = areaOf(form);
  area.tabIndex = -1;
  area.focus({ preventScroll: true }); // Disabling the fields took the focus away.
  area.querySelector("[role=alert], .empty")?.scrollIntoView({ block: "nearest" });
}

async function send(form, button) {
  const fields = form.querySelector("fieldset");
  const body = new FormData(form);
  fields.disabled = true;
  form.ariaBusy = "true";
  const stopPolling = pollProgress(form.querySelector("[data-progress]"));
  await load(actionOf(button), areaOf(form), { method: "POST", body });
  stopPolling();
  form.ariaBusy = null;
  fields.disabled = false;
  // Also after an error, since an upload that stopped part-way is listed too.
  const stale = button.dataset.reload && document.querySelector(button.dataset.reload);
  if (stale) load(stale.dataset.url ?? stale.dataset.load, stale, { quietly: true });
}

// Shows the element, and keeps it up to date if it has a URL. Returns the function that ends this.
function pollProgress(element) {
  if (!element) return () => {};
  const waiting = element.innerHTML;
  element.hidden = false;
  element.scrollIntoView({ block: "nearest" });
  (async () => {
    while (element.dataset.progress) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (!element.hidden) await load(element.dataset.progress, element, { quietly: true });
      if (element.hidden) break;
    }
    element.innerHTML = waiting;
  })();
  return () => (element.hidden = true);
}

function onForm(type, handle) {
  const listener = (event) => {
    const form = event.target.closest?.("form[data-preview]");
    if (form) handle(form, event);
  };
  document.addEventListener(type, listener, { capture: true });
}

function onChange(form, { target: field }) {
  if (field.type === "file") return chooseFile(form, field.files[0]);
  if (field.name === "sheet") {
    // Another sheet has other columns.
    for (const column of form.querySelectorAll("[name$=_column]")) column.disabled = true;
  }
  preview(form);
}

onForm("change", onChange);
// Choosing the same file again fires "cancel", not "change", though the file may have been edited.
onForm("cancel", onChange);

onForm("submit", (form, event) => {
  event.preventDefault();
  event.stopPropagation();
  if (actionOf(event.submitter)) press(form, actionOf(event.submitter));
});

// In a preview, Enter in a field asks for a new preview. It must not press "Learn".
onForm("keydown", (form, event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("input:not([type=file])")) return;
  event.preventDefault();
  preview(form);
});

// The browser fires no click if a new preview replaces the button while it is held down.
let held;
onForm("pointerdown", (form, { target }) => (held = { button: target.closest("button"), warning: warningIn(form) }));
onForm("pointerup", (form, { target }) => {
  const button = target.closest("button");
  const wasReplaced = held?.button && !held.button.isConnected && actionOf(held.button) === actionOf(button);
  if (wasReplaced && held.warning === warningIn(form)) button.click();
  held = undefined;
});
