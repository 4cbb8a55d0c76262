// Forms are posted with fetch(), so after an error the page still holds what was typed or chosen.
import { load } from "./requests.js";

const DEBOUNCE_MS = 200;
let debounceTimer;

export function targetOf(form) {
  const { into } = form.dataset;
  if (into === "slot") return form.closest("[data-slot]");
  return into ? document.querySelector(into) : form;
}

export async function post(form, button) {
  const fields = new FormData(form, button);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
  form.ariaBusy = "true";
  button?.classList.add("pressed");
  await load(url, targetOf(form), { method: "POST", body });
  button?.classList.remove("pressed");
  form.ariaBusy = null;
  // Also after an error, since an upload that stopped part-way is listed too.
  const stale = button?.dataset.reload && document.querySelector(button.dataset.reload);
  if (stale) load(stale.dataset.load, stale, { quietly: true });
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (form.getAttribute("method") !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) return;
  post(form, button);
});

document.addEventListener("input", ({ target: { form } }) => {
  if (!form || !("live" in form.dataset)) return;
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(() => post(form), DEBOUNCE_MS);
});

// Classify a text that is already there: restored by the browser, or typed before this script ran.
addEventListener("pageshow", () => {
  const field = document.querySelector("[data-live] textarea");
  if (field?.value) post(field.form);
});
