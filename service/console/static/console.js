// The entry point. Behaviour is attached by data attributes and event delegation, so HTML
// fragments that are loaded later need no set-up.
import "./forms.js";
import "./keys.js";
import "./picker.js";
import { load } from "./requests.js";
import { normalise } from "./suggestions.js";
import "./uploads.js";

const dialog = document.querySelector("#dialog");

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-dialog]");
  if (link) {
    event.preventDefault();
    load(link.href, dialog);
  }
  if (event.target.closest("[data-close]")) dialog.close();
  if (!event.target.closest(".switcher")) document.querySelector(".switcher")?.removeAttribute("open");
});

document.addEventListener("input", ({ target }) => {
  if (!target.dataset.filter) return;
  const wanted = normalise(target.value);
  for (const row of document.querySelector(target.dataset.filter).children) {
    row.hidden = !normalise(row.dataset.name).includes(wanted);
  }
});

document.querySelector("nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });

// Lazy parts load in sequence, so that the first does not compete with the others for the server.
for (const part of document.querySelectorAll("[data-load]")) {
  if (!(await load(part.dataset.load, part))) {
    part.querySelector(".loading").className = "card hint";
    part.firstElementChild.textContent = "This part could not be loaded. Reload the page to try again.";
  }
}
