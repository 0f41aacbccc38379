// Ace in place of a textarea, which stays in the form and holds the text that is sent.

const { ace } = window;

// The theme's colours are in code.css, and Ace's own styles come from a file, as the security policy demands.
ace.config.set("useStrictCSP", true);

/** How many characters two strings share at the start, and how many of the rest at the end. */
function sharedEnds(old, text) {
  const most = Math.min(old.length, text.length);
  let start = 0;
  let end = 0;
  while (start < most && old[start] === text[start]) start++;
  while (start + end < most && old.at(-end - 1) === text.at(-end - 1)) end++;
  return [start, end];
}

export class CodeEditor {
  #textarea;
  #ace;
  #marks = [];

  constructor(textarea) {
    const host = document.createElement("div");
    host.className = "source";
    textarea.after(host);
    textarea.hidden = true;
    this.#textarea = textarea;
    this.#ace = ace.edit(host, {
      value: textarea.value,
      theme: { cssClass: "ace-hedgerow" },
      readOnly: textarea.readOnly,
      placeholder: textarea.placeholder,
      newLineMode: "unix",
      tabSize: 2,
      useWorker: false,
      showPrintMargin: false,
      enableKeyboardAccessibility: true,
      textInputAriaLabel: textarea.getAttribute("aria-label"),
    });
  }

  get text() {
    return this.#ace.getValue();
  }

  set text(text) {
    this.#ace.setValue(text, -1);
  }

  set syntax(mode) {
    this.#ace.session.setMode(`ace/mode/${mode}`);
  }

  onChange(listener) {
    this.#ace.on("change", listener);
  }

  /** Copy the text into the form. */
  flush() {
    this.#textarea.value = this.text;
  }

  /** The line of the cursor, counted from 1. */
  get line() {
    return this.#ace.getCursorPosition().row + 1;
  }

  onCursor(listener) {
    this.#ace.selection.on("changeCursor", listener);
  }

  /** Replace stretches of rows, [first, after the last, text], as one step to undo. Only what differs is touched. */
  apply(edits) {
    const { session } = this.#ace;
    const { doc } = session;
    session.markUndoGroup();
    for (const [first, after, text] of edits.toReversed()) {
      const rows = ace.Range.fromPoints(this.#startOf(first), this.#startOf(after));
      const old = doc.getTextRange(rows);
      const [start, end] = sharedEnds(old, text);
      const at = (offset) => doc.indexToPosition(doc.positionToIndex(rows.start) + offset);
      session.replace(ace.Range.fromPoints(at(start), at(old.length - end)), text.slice(start, text.length - end));
    }
    session.markUndoGroup();
    if (edits.length && !this.#ace.isRowFullyVisible(edits[0][0])) this.#ace.scrollToLine(edits[0][0], true, false);
  }

  #startOf(row) {
    const { doc } = this.#ace.session;
    const last = doc.getLength() - 1;
    return row > last ? { row: last, column: doc.getLine(last).length } : { row, column: 0 };
  }

  undo() {
    this.#ace.undo();
  }

  /** Put `label(row)`, cut to `width` characters, before each line's number; with no label, show the numbers alone. */
  setMargin(label, width) {
    const { session, renderer } = this.#ace;
    const digits = () => String(session.getLength()).length + 1;
    const fitted = (text) => (text.length > width ? `${text.slice(0, width - 1)}…` : text.padEnd(width));
    session.gutterRenderer = label && {
      getText: (_, row) => fitted(label(row)) + String(row + 1).padStart(digits()),
      getWidth: (_, __, { characterWidth }) => (width + digits()) * characterWidth,
    };
    renderer.updateFull();
  }

  /** Mark the line of each fault that arrives in the form, and go there when its button is pressed. */
  showFaultsIn(form) {
    form.addEventListener("htmx:afterSwap", ({ target }) => this.markLines(target));
    this.followJumpsIn(form);
  }

  /** A button in an element with data-line goes to that line. */
  followJumpsIn(root) {
    root.addEventListener("click", ({ target }) => {
      const place = target.closest("button")?.closest("[data-line]")?.dataset;
      if (place) this.goTo(Number(place.line), Number(place.column) || 1);
    });
  }

  /** Mark the lines of the faults and problems in an element, in place of earlier marks. They move with the text. */
  markLines(root) {
    const { session } = this.#ace;
    for (const { id, range } of this.#marks) {
      session.removeMarker(id);
      range.start.detach();
    }
    const annotations = [...root.querySelectorAll("[data-fault], [data-problem]")]
      .filter(({ dataset }) => dataset.line)
      .map(({ dataset }) => ({
        row: Math.min(Number(dataset.line), session.getLength()) - 1,
        type: dataset.severity ?? "error",
        text: dataset.fault ?? dataset.problem,
      }));
    session.setAnnotations(annotations);
    this.#marks = annotations.map(({ row, type }) => {
      const range = new ace.Range();
      range.start = session.doc.createAnchor(row, 0);
      // Ace draws no empty range, so the end is past the anchor, on whichever row that has moved to.
      range.end = Object.create(range.start, { column: { value: Infinity } });
      return { range, id: session.addMarker(range, `${type}-line`, "fullLine") };
    });
  }

  goTo(line, column) {
    this.#ace.resize(true);
    this.#ace.gotoLine(line, column - 1, false);
    this.#ace.focus();
  }
}
