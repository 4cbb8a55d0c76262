// Fetches a URL and handles the reply: an HTML fragment, a redirect, a download or an error.

export const UNREACHABLE = "The service could not be reached. Try again.";
const HEADERS = { "X-Console-Script": "1" };

// The newest request for each target element, so that a slow, older reply is ignored.
const latest = new WeakMap();
// When each form that came in a fragment arrived. The others came with the page.
const arrivals = new WeakMap();
const pageArrival = performance.now();
let leaving = false;

// In whole milliseconds.
export function shownFor(form) {
  return Math.floor(performance.now() - (arrivals.get(form) ?? pageArrival));
}

// Whether a reply has sent the browser to another page, which has not come yet.
export function isLeaving() {
  return leaving;
}

function goTo(url) {
  leaving = true;
  location.assign(url);
}

// The browser's Back button may restore a page as it was left, with its form still busy.
addEventListener("pageshow", ({ persisted }) => persisted && leaving && location.reload());

// Gives null if it fails.
export async function fetchJson(url) {
  try {
    const response = await fetch(url, { headers: HEADERS });
    if (response.headers.has("X-Go-To")) goTo(response.headers.get("X-Go-To"));
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

// With `quietly`, the message that is showing stays, whatever the reply.
export async function load(url, target, { quietly, ...options } = {}) {
  const report = quietly ? () => {} : showProblem;
  const request = {};
  latest.set(target, request);
  try {
    const response = await fetch(url, { ...options, headers: HEADERS });
    const content = await response.blob();
    const text = response.headers.has("Content-Disposition") ? null : await content.text();
    if (latest.get(target) !== request) return true;
    report(response.ok ? "" : reason(response, text));
    if (!response.ok) return false;
    if (response.headers.has("X-Go-To")) goTo(response.headers.get("X-Go-To"));
    else if (text === null) save(content, response.headers.get("Content-Disposition"));
    else fill(target, text);
    return true;
  } catch {
    if (latest.get(target) !== request) return true;
    const changed = options.body instanceof FormData ? " If the file has changed, choose it again." : "";
    report(UNREACHABLE + changed);
    return false;
  }
}

// The console's errors are plain text. Anything else is a proxy's HTML page, which is not shown.
function reason(response, text) {
  const isOurs = response.headers.get("Content-Type")?.startsWith("text/plain");
  return isOurs ? text : `The service answered with error ${response.status}. Try again.`;
}

function fill(target, html) {
  const focused = target.contains(document.activeElement) ? document.activeElement : null;
  const isTyping = focused?.matches("[data-labels]") && !focused.form.ariaBusy;
  target.innerHTML = html;
  for (const form of target.querySelectorAll("form")) arrivals.set(form, performance.now());
  const pickers = target.querySelectorAll("[data-labels]");
  if (target instanceof HTMLDialogElement) {
    if (!target.open) target.showModal();
    target.querySelector("[autofocus]")?.focus();
  } else if (isTyping && pickers.length === 1) {
    keepTyping(focused, pickers[0]);
  } else if (focused) {
    // Restore the focus by id, or else to the container: a text field would swallow the shortcut keys.
    target.tabIndex = -1;
    (document.getElementById(focused.id) ?? target).focus({ preventScroll: true });
  }
  if ("startInView" in target.dataset && target.getBoundingClientRect().top < 0) target.scrollIntoView();
}

// A reply to some other form must not wipe a label that is half typed.
function keepTyping(field, successor) {
  const { selectionStart, selectionEnd } = field;
  successor.replaceWith(field);
  field.focus({ preventScroll: true });
  field.setSelectionRange(selectionStart, selectionEnd);
  field.click(); // Opens its list again.
}

function save(content, disposition) {
  const encoded = disposition.match(/filename\*=UTF-8''([^;]+)/);
  const link = document.createElement("a");
  link.download = encoded ? decodeURIComponent(encoded[1]) : disposition.match(/filename="?([^"]+)/)[1];
  link.href = URL.createObjectURL(content);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function showProblem(message) {
  document.querySelector(".toast")?.remove();
  if (!message) return;
  const toast = document.createElement("p");
  Object.assign(toast, { className: "toast note bad", role: "alert", textContent: message });
  toast.addEventListener("click", () => toast.remove());
  (document.querySelector("dialog[open]") ?? document.body).append(toast);
  toast.scrollIntoView({ block: "nearest" }); // In a dialog that scrolls, it may be out of sight.
}
