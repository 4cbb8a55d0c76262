// Lists that are edited in place: which rows are unsaved, and where the reader was.
const PLACE = `place in ${location.pathname}`;

function isEdited(input) {
  return input.type === "checkbox" ? input.checked !== input.defaultChecked : input.value.trim() !== input.defaultValue;
}

// A field's default value is what the server rendered, and so what it has stored. The picker sets
// a value without an input event, and then submits or leaves the field.
for (const type of ["input", "focusout", "submit"]) {
  document.addEventListener(type, ({ target }) => {
    const form = target.closest("form[data-shows-unsaved]");
    form?.classList.toggle("edited", [...form.querySelectorAll("[data-labels], [name=labels]")].some(isEdited));
  }, { capture: true });
}

// A deletion loads the page again. The place is measured from the list, which a notice pushes down.
const list = document.querySelector("[data-list]");

document.addEventListener("submit", ({ target }) => {
  if (list && target.closest("[data-keeps-place]")) sessionStorage.setItem(PLACE, list.getBoundingClientRect().top);
}, { capture: true });

const place = sessionStorage.getItem(PLACE);
sessionStorage.removeItem(PLACE);
const wasDeleted = document.querySelector("#notice");
if (list && place && wasDeleted) scrollBy(0, list.getBoundingClientRect().top - Number(place));
