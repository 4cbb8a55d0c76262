// Forms with a file. Changing any field asks for a new preview.
import { post, targetOf } from "./forms.js";

function preview({ target: field }) {
  const { form } = field;
  if (!form || !("preview" in form.dataset)) return;
  if (field.type === "file") {
    targetOf(form).replaceChildren(); // The column choices belong to the previous file.
    form.querySelector("[data-file-name]").textContent = field.files[0]?.name ?? "Choose a file";
    if (!field.files.length) return;
  }
  post(form);
}

document.addEventListener("change", preview);
// Choosing the same file again fires "cancel", not "change", though the file may have been edited.
document.addEventListener("cancel", preview);

// In a preview, Enter in a field asks for a new preview. It must not press "Learn".
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("[data-preview] input:not([type=file])")) return;
  event.preventDefault();
  post(event.target.form);
});
