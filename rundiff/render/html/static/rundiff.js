// Copying, dropping files and live updates. Everything else works without this script.

function revealCopyButtons() {
  for (const button of document.querySelectorAll("[data-copy]")) button.hidden = false;
}

async function copy(button) {
  const text = button.parentElement.querySelector("pre");
  const label = (button.dataset.label ??= button.textContent);
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages on plain HTTP.
    getSelection().selectAllChildren(text);
    button.textContent = "Selected: press Ctrl+C";
  }
  setTimeout(() => (button.textContent = label), 2000);
}

function acceptDrops(zone) {
  zone.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    zone.querySelector("input[type=file]").files = event.dataTransfer.files;
  });
}

// A page whose <main> has data-live is waiting for work to end, and the value is the seconds between two looks.
async function keepLive() {
  const main = document.querySelector("main");
  while (main.dataset.live) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * main.dataset.live));
    const response = document.hidden ? null : await fetch(location.href).catch(() => null);
    if (!response || response.status === 429 || response.status >= 500) continue;
    if (response.redirected) return location.reload(); // the session has ended
    const page = new DOMParser().parseFromString(await response.text().catch(() => ""), "text/html");
    const fresh = page.querySelector("main");
    if (fresh && !fresh.isEqualNode(main)) update(main, fresh, page.title);
  }
}

function update(main, fresh, title) {
  // Someone at work in an experiment keeps their place, and only the progress moves.
  const progress = fresh.querySelector("#progress");
  if (progress && main.querySelector(".entries > [open], :focus-visible")) {
    main.querySelector("#progress").replaceWith(progress);
    return;
  }
  main.replaceChildren(...fresh.childNodes);
  main.dataset.live = fresh.dataset.live ?? "";
  document.title = title;
  revealCopyButtons();
}

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-copy]")) copy(event.target);
});
document.querySelectorAll("[data-drop]").forEach(acceptDrops);
revealCopyButtons();
keepLive();
