// Ace in place of a textarea, which stays in the form and holds the text that is sent.

const { ace } = window;

// The theme's colours are in code.css, and Ace's own styles come from a file, as the security policy demands.
ace.config.set("useStrictCSP", true);

export class CodeEditor {
  #textarea;
  #ace;
  #marker = null;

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

  /** Mark the line of each fault that arrives in the form, and go there when its button is pressed. */
  showFaultsIn(form) {
    form.addEventListener("htmx:afterSwap", ({ target }) => {
      const fault = target.querySelector("[data-fault]");
      this.#markError(Number(fault?.dataset.line), fault?.dataset.fault);
    });
    form.addEventListener("click", ({ target }) => {
      const fault = target.closest("button")?.closest("[data-fault]");
      if (fault) this.goTo(Number(fault.dataset.line), Number(fault.dataset.column) || 1);
    });
  }

  /** Mark a line, counted from 1, as the only one in error; with no line, clear the mark. */
  #markError(line, message) {
    const { session } = this.#ace;
    if (this.#marker !== null) session.removeMarker(this.#marker);
    this.#marker = null;
    session.clearAnnotations();
    if (!line) return;
    const row = Math.min(line, session.getLength()) - 1;
    session.setAnnotations([{ row, type: "error", text: message }]);
    this.#marker = session.addMarker(new ace.Range(row, 0, row, 1), "error-line", "fullLine");
  }

  goTo(line, column) {
    this.#ace.resize(true);
    this.#ace.gotoLine(line, column - 1, false);
    this.#ace.focus();
  }
}
