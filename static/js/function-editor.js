// The editor of a saved function. A trial replaces only its own results, so nothing that was typed is touched.

import { CodeEditor } from "./code-editor.js";

const form = document.getElementById("function-form");
const source = form.querySelector("textarea.source");
const parameters = document.getElementById("parameters");
const editor = new CodeEditor(source);
let unsaved = "unsaved" in form.dataset;

function changed() {
  unsaved = true;
  form.querySelector("[data-outdated]")?.removeAttribute("hidden");
}

function showFitting(row) {
  const type = row.querySelector("[name=parameter-DataType]").value;
  for (const field of row.querySelectorAll("[data-type]")) field.hidden = field.dataset.type !== type;
}

editor.syntax = "python";
editor.onChange(() => {
  editor.flush();
  changed();
});
editor.showFaultsIn(form);
editor.markLines(form);
for (const row of parameters.children) showFitting(row);

form.addEventListener("input", changed);
form.elements.kind.addEventListener("change", ({ target }) => {
  const starters = source.dataset;
  if (!editor.text || Object.values(starters).includes(editor.text)) editor.text = starters[target.value.toLowerCase()];
});

document.getElementById("add-parameter").addEventListener("click", () => {
  parameters.append(document.getElementById("new-parameter").content.cloneNode(true));
  showFitting(parameters.lastElementChild);
  parameters.lastElementChild.querySelector("input").focus();
});
parameters.addEventListener("change", ({ target }) => showFitting(target.closest(".parameter")));
parameters.addEventListener("click", ({ target }) => {
  if (!target.closest("[data-remove]")) return;
  target.closest(".parameter").remove();
  changed();
});

// Leaving asks first, unless it is the save. forms.js may yet hold that back, so its event is read only later.
let save;
form.addEventListener("submit", (event) => (save = event));
addEventListener("beforeunload", (event) => {
  if (unsaved && (!save || save.defaultPrevented)) event.preventDefault();
  save = null;
});
