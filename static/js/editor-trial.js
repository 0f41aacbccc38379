// Trying a function on the unsaved text. A result can be used only while the text is still the one that it came from.

export function showTrial({ editor, form, sentText }) {
  const trial = document.getElementById("trial");
  const load = () => trial.dispatchEvent(new Event("refresh"));
  let triedText = null;

  function noteIfOutdated() {
    const note = trial.querySelector("[data-outdated]");
    if (!note) return;
    note.hidden = triedText === editor.text;
    trial.querySelector("[data-edits]")?.toggleAttribute("disabled", !note.hidden);
  }

  trial.parentElement.addEventListener("shown", () => trial.children.length || load());
  form.elements.toolchain?.addEventListener("change", () => trial.children.length && load());
  editor.onChange(noteIfOutdated);
  trial.addEventListener("htmx:afterSwap", ({ detail }) => {
    triedText = sentText(detail.xhr);
    noteIfOutdated();
    if (trial.querySelector("#try-result > *")) trial.lastElementChild.scrollIntoView({ block: "nearest" });
  });
  trial.addEventListener("click", ({ target }) => {
    const edits = JSON.parse(target.closest("[data-edits]")?.dataset.edits ?? "null");
    if (!edits) return;
    // A saved function's writers become contributors of the revision.
    form.elements.used.value += ` ${target.closest("[data-edits]").dataset.used}`;
    editor.apply(edits);
    document.getElementById("tab-changes").click();
    editor.goTo(edits[0][0] + 1, 1);
  });
}
