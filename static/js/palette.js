// The keyboard palette: Ctrl+K, Cmd+K or / opens it, and the server suggests places for what is typed.

import { singleKeysAllowed } from "./preferences.js";

const dialog = document.getElementById("palette");
const input = dialog.querySelector("input");
const list = dialog.querySelector("[role=listbox]");
const hint = dialog.querySelector("p");
const selected = () => list.querySelector("[aria-selected=true]");

let request = new AbortController();
let loading = Promise.resolve();

function select(option) {
  selected()?.setAttribute("aria-selected", "false");
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
  input.setAttribute("aria-activedescendant", option?.id ?? "");
}

function show(options, message) {
  list.replaceChildren(...options);
  list.hidden = !options.length;
  input.setAttribute("aria-expanded", !list.hidden);
  hint.textContent = message;
  select(options[0]);
}

async function load() {
  request.abort();
  const { signal } = (request = new AbortController());
  try {
    const reply = await fetch(`${dialog.dataset.source}?${new URLSearchParams({ q: input.value })}`, { signal });
    if (reply.redirected) return show([], "Your sign-in has expired. Sign in again in a new tab.");
    if (!reply.ok) return show([], "The server could not answer.");
    const options = [...new DOMParser().parseFromString(await reply.text(), "text/html").body.children];
    show(options, options.length ? "↑ ↓ to choose, Enter to go, Esc to close" : "Nothing has that name.");
  } catch {
    if (!signal.aborted) show([], "The server cannot be reached.");
  }
}

function open() {
  input.value = "";
  dialog.showModal();
  loading = load();
}

// In the capture phase, since the code editor keeps Ctrl+K to itself.
addEventListener(
  "keydown",
  (event) => {
    const typing = event.target.closest?.("input:not([type=checkbox], [type=radio]), textarea, select");
    const modified = event.ctrlKey || event.metaKey;
    if (modified ? event.key !== "k" : event.key !== "/" || typing || !singleKeysAllowed()) return;
    event.preventDefault();
    event.stopPropagation();
    if (dialog.open) dialog.close();
    else open();
  },
  true,
);

document.querySelector("[data-opens-palette]").addEventListener("click", open);
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
input.addEventListener("input", () => (loading = load()));

input.addEventListener("keydown", async (event) => {
  if (event.isComposing || !["ArrowDown", "ArrowUp", "Enter"].includes(event.key)) return;
  event.preventDefault();
  await loading; // A quick typist means the places for all that was typed.
  if (event.key === "Enter") selected()?.click();
  else if (event.key === "ArrowDown") select(selected()?.nextElementSibling ?? list.firstElementChild);
  else select(selected()?.previousElementSibling ?? list.lastElementChild);
});
