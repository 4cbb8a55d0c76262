// Text to copy: keys, addresses and code.
const COPIED_MS = 2000;

// A proxy may hide the public address from the server, but the browser knows it.
for (const code of document.querySelectorAll("[data-origin]")) {
  code.textContent = code.textContent.replace(code.dataset.origin, location.origin);
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  button.textContent = (await copy(button.closest(".snippet").querySelector("pre"))) ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
});

async function copy(element) {
  try {
    await navigator.clipboard.writeText(element.textContent);
    return true;
  } catch {
    // Over plain HTTP, browsers have no navigator.clipboard.
    getSelection().selectAllChildren(element);
    return document.execCommand("copy");
  }
}
