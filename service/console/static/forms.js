// Forms are posted with fetch(), so after an error the page still holds what was typed or chosen.
import { holdKeys } from "./keys.js";
import { isLeaving, load, shownFor } from "./requests.js";

const DEBOUNCE_MS = 200;
const DOUBLE_TAP_MS = 350;
let debounceTimer;
let lastTapAt = -Infinity;

function targetOf(form) {
  const { into } = form.dataset;
  if (into === "slot") return form.closest("[data-slot]");
  return into ? document.querySelector(into) : form;
}

function fieldsOf(form, button) {
  const fields = new FormData(form, button);
  // data-with names another form, whose fields are sent as they are now.
  if (form.dataset.with) {
    for (const [name, value] of new FormData(document.querySelector(form.dataset.with))) fields.set(name, value);
  }
  if (form.dataset.firstTryMs) fields.set("first_try_ms", form.dataset.firstTryMs);
  return new URLSearchParams(fields);
}

// Returns whether it succeeded.
async function post(form, button) {
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const age = shownFor(form);
  form.ariaBusy = "true";
  button?.classList.add("pressed");
  const succeeded = await load(url, targetOf(form), { method: "POST", body: fieldsOf(form, button) });
  if (isLeaving()) return succeeded; // The form stays busy, so that it is not sent twice.
  button?.classList.remove("pressed");
  form.ariaBusy = null;
  // A try that failed may have been saved all the same. Its time lets the server recognise that write.
  if (!succeeded) form.dataset.firstTryMs ??= age;
  return succeeded;
}

// After a failure, the answer that is showing is about an earlier text.
async function postLive(form) {
  if (!(await post(form))) targetOf(form).replaceChildren();
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (form.getAttribute("method") !== "post" || form.matches("[data-plain], [data-preview]")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) return;
  if (form.dataset.with) clearTimeout(debounceTimer); // This reply is about the newest text too.
  const target = targetOf(form);
  holdKeys(form, post(form, button).then((succeeded) => succeeded && !target.querySelector("[data-interrupts]")));
});

// The second click of a double click would land on whatever the first has put in its place.
function ignoreSecondClick(event) {
  // Safari on a phone does not count taps in `detail`.
  const isSecond = event.detail > 1 || (event.pointerType === "touch" && event.timeStamp - lastTapAt < DOUBLE_TAP_MS);
  if (!event.target.closest("button, a, [role=option]")) return;
  if (event.pointerType === "touch") lastTapAt = event.timeStamp;
  if (!isSecond) return;
  event.preventDefault();
  event.stopPropagation();
}

document.addEventListener("click", ignoreSecondClick, { capture: true });

document.addEventListener("input", ({ target: { form } }) => {
  if (!form || !("live" in form.dataset)) return;
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(() => postLive(form), DEBOUNCE_MS);
});

// Classify a text that is already there: restored by the browser, or typed before this script ran.
addEventListener("pageshow", () => {
  const field = document.querySelector("[data-live] textarea");
  if (field?.value) postLive(field.form);
});
