// Blame in the margin. It is fetched once, for the base revision, and each row knows which of that revision's it is.

import { fromAddress, toAddress } from "./editor-tabs.js";

export function showBlame({ editor, form, onChecked }) {
  const toggle = document.getElementById("blame-toggle");
  const footer = document.getElementById("margin");
  const narrow = matchMedia("(max-width: 48rem)");
  let origins = editor.text.split("\n").map((_, row) => row); // undefined for a row that is not saved
  let writers = null; // for each row of the base, a position among the footer's children
  let fetched = null;

  function noteAt(row) {
    const notes = footer.children;
    if (origins[row] === undefined) return notes[notes.length - 2];
    return notes[writers[origins[row]] ?? notes.length - 1];
  }

  function describeCursor() {
    if (footer.hidden || !writers) return;
    const current = noteAt(editor.line - 1);
    for (const note of footer.children) note.hidden = note !== current;
  }

  function draw() {
    const [label, width] = narrow.matches ? ["short", 4] : ["label", 22];
    editor.setMargin(writers && !footer.hidden ? (row) => noteAt(row).dataset[label] : null, width);
    describeCursor();
  }

  async function show(wanted) {
    toggle.setAttribute("aria-pressed", wanted);
    footer.hidden = !wanted;
    toAddress("blame", wanted ? "1" : "");
    const base = form.elements.base.value;
    if (wanted && fetched !== base) {
      [fetched, writers] = [base, null];
      draw();
      footer.textContent = "Reading the history…";
      // requests.js reports a failure.
      await htmx.ajax("GET", footer.dataset.address + base, { source: footer, target: footer }).catch(() => {});
      const lines = footer.querySelector("[data-lines]")?.dataset.lines;
      if (!lines) {
        fetched = null;
        return show(false);
      }
      writers = JSON.parse(lines);
    }
    draw();
  }

  // Rows move at once. The next check then says exactly which are the base's, as after an undo.
  editor.onChange(({ action, start, end }) => {
    const wholeRows = start.column === 0 && end.column === 0;
    const touched = wholeRows ? 0 : 1;
    const [gone, come] = action === "insert" ? [0, end.row - start.row] : [end.row - start.row, 0];
    origins = origins.slice(0, start.row).concat(new Array(come + touched), origins.slice(start.row + gone + touched));
    if (!footer.hidden) draw();
  });
  onChecked(({ kept }) => {
    if (!kept) return;
    origins = new Array(origins.length);
    for (const [was, now, count] of JSON.parse(kept)) {
      for (let offset = 0; offset < count; offset++) origins[now + offset] = was + offset;
    }
    // The empty row after the final line break is no line of the text.
    if (editor.text.endsWith("\n")) origins[origins.length - 1] = -1;
    if (!footer.hidden) draw();
  });
  editor.onCursor(describeCursor);
  narrow.addEventListener("change", draw);
  toggle.addEventListener("click", () => show(footer.hidden));
  form.addEventListener("restored", () => show(!footer.hidden));
  if (fromAddress("blame")) show(true);
}
