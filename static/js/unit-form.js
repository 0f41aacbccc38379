// The page around a unit's editor: asks for the checks and the diff as the user types, and starts the panels.

import { CodeEditor } from "./code-editor.js";
import { showAttributes } from "./editor-attributes.js";
import { showBlame } from "./editor-blame.js";
import { keepDrafts } from "./editor-drafts.js";
import { showOutline } from "./editor-outline.js";
import { startTabs } from "./editor-tabs.js";
import { showTrial } from "./editor-trial.js";

const root = document.getElementById("editing");
const form = document.getElementById("unit-form");
const preview = document.getElementById("preview");
const textarea = root.querySelector("textarea.source");
const editor = new CodeEditor(textarea);
const sent = new WeakMap();
let timer;
let lastFailed = false;
let length = editor.text.length;

/** What the panels share. */
const page = {
  editor,
  form,
  sentText: (xhr) => sent.get(xhr),
  onPause: (listener) => preview.addEventListener("refresh", listener),
  onChecked: (listener) => preview.addEventListener("checked", ({ detail }) => listener(detail)),
};

function check() {
  length = editor.text.length;
  preview.dispatchEvent(new Event("refresh"));
}

function checkSoon() {
  clearTimeout(timer);
  preview.setAttribute("aria-busy", true);
  // The check of a large unit costs more, so it waits for a longer pause.
  timer = setTimeout(check, Math.min(300 + length / 2000, 3000));
}

function chooseSyntax() {
  editor.syntax = (form.elements.toolchain?.selectedOptions[0] ?? form).dataset.syntax;
}

function goToLinkedLine() {
  const line = location.hash.match(/^#L(\d+)$/)?.[1];
  if (line) editor.goTo(Number(line), 1);
}

root.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb === "post") detail.formData.set("text", editor.text);
});
root.addEventListener("htmx:beforeSend", ({ detail }) => sent.set(detail.xhr, editor.text));

// One check is on its way at a time, and its reply is dropped if the text has moved on: the next one is due by then.
preview.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (sent.get(detail.xhr) !== editor.text) detail.shouldSwap = false;
});
preview.addEventListener("htmx:afterSwap", () => {
  preview.removeAttribute("aria-busy");
  editor.markLines(preview);
  // Once the text parses, a refusal to save the earlier text is no longer news.
  if (!preview.querySelector("[data-fault]")) form.querySelector("[data-fault]")?.remove();
  preview.dispatchEvent(new CustomEvent("checked", { detail: document.getElementById("text-facts").dataset }));
});
preview.addEventListener("htmx:afterRequest", ({ detail }) => {
  lastFailed = !detail.successful;
});
// The user may be back from signing in again.
addEventListener("focus", () => lastFailed && check());

for (const event of ["change", "restored"]) {
  form.addEventListener(event, () => {
    chooseSyntax();
    checkSoon();
  });
}

root.addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey) || textarea.readOnly) return;
  event.preventDefault();
  form.requestSubmit();
});

addEventListener("hashchange", goToLinkedLine);
goToLinkedLine();
chooseSyntax();
editor.followJumpsIn(root);
editor.onChange(checkSoon);

showOutline(page);
showTrial(page);
if (!textarea.readOnly) {
  showAttributes(page);
  keepDrafts(page);
}

function startAsking() {
  if (form.elements.base) showBlame(page);
  startTabs(root);
  check();
}

// This script runs before htmx does.
document.body.addEventListener("htmx:load", startAsking, { once: true });
