// The form around a unit's editor: asks for a check and a diff as the user types, and guards unsaved text.

import { CodeEditor } from "./code-editor.js";

const form = document.getElementById("unit-form");
const textarea = form.querySelector("textarea.source");
const preview = document.getElementById("preview");
const editor = new CodeEditor(textarea);
let savedText = editor.text;
let timer;

function requestPreview() {
  clearTimeout(timer);
  // The check of a large unit costs more, so it waits for a longer pause.
  const pause = Math.min(300 + editor.text.length / 1000, 3000);
  timer = setTimeout(() => {
    editor.flush();
    preview.dispatchEvent(new Event("edited"));
  }, pause);
}

function chooseSyntax() {
  editor.syntax = (form.elements.toolchain?.selectedOptions[0] ?? form).dataset.syntax;
}

function goToLinkedLine() {
  const line = location.hash.match(/^#L(\d+)$/)?.[1];
  if (line) editor.goTo(Number(line), 1);
}

addEventListener("hashchange", goToLinkedLine);
goToLinkedLine();
chooseSyntax();
editor.showFaultsIn(form);
if (preview) editor.onChange(requestPreview);

form.elements.toolchain?.addEventListener("change", () => {
  chooseSyntax();
  requestPreview();
});

// Capturing, so that the text is in the form before htmx reads it.
document.addEventListener("submit", () => editor.flush(), { capture: true });

form.addEventListener("htmx:afterSwap", ({ target }) => {
  // Once the text parses, a refusal to save the earlier text is no longer news.
  if (!target.querySelector("[data-fault]")) form.querySelector("[data-fault]")?.remove();
});

form.addEventListener("keydown", (event) => {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey) || textarea.readOnly) return;
  event.preventDefault();
  form.requestSubmit();
});

form.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.xhr.getResponseHeader("HX-Redirect")) savedText = textarea.value;
});

addEventListener("beforeunload", (event) => {
  if (editor.text !== savedText) event.preventDefault();
});
