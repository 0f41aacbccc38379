// The box that tries a function. Choosing a toolchain brings its sample, unless the text is the user's own.

import { CodeEditor } from "./code-editor.js";

const form = document.getElementById("try-form");
const editor = new CodeEditor(form.querySelector("textarea.source"));
const { toolchain } = form.elements;

editor.syntax = toolchain.selectedOptions[0].dataset.syntax;
editor.onChange(() => editor.flush());
editor.showFaultsIn(form);

toolchain.addEventListener("change", () => {
  const { syntax, sample } = toolchain.selectedOptions[0].dataset;
  editor.syntax = syntax;
  if (!editor.text || [...toolchain.options].some(({ dataset }) => dataset.sample === editor.text)) editor.text = sample;
});
