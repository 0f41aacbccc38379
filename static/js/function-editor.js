// The editor of a saved function. A trial replaces only its own results, so nothing that was typed is touched.

import { CodeEditor } from "./code-editor.js";
import { keepFunctionDrafts } from "./function-drafts.js";

const form = document.getElementById("function-form");
const source = form.querySelector("textarea.source");
const parameters = document.getElementById("parameters");
const editor = new CodeEditor(source);
const drafts = keepFunctionDrafts({ editor, form, addParameter, restored });
let unsaved = "unsaved" in form.dataset;
if (unsaved) drafts.keep();

function changed() {
  unsaved = true;
  drafts.keep();
  form.querySelector("[data-outdated]")?.removeAttribute("hidden");
}

function showFitting(row) {
  const type = row.querySelector("[name=parameter-DataType]").value;
  for (const field of row.querySelectorAll("[data-type]")) field.hidden = field.dataset.type !== type;
}

function addParameter() {
  parameters.append(document.getElementById("new-parameter").content.cloneNode(true));
  showFitting(parameters.lastElementChild);
}

function restored() {
  for (const row of parameters.children) showFitting(row);
  changed();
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
  addParameter();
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
  // A save that is refused comes back as a page with all that was typed, which starts a new draft.
  if (save && !save.defaultPrevented) drafts.drop();
  else if (unsaved) event.preventDefault();
  save = null;
});
