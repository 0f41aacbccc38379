// The form for replicas, images and variables. Its changes are sent one at a time, each with the text as it then is.

export function showAttributes({ editor, form, sentText, onPause }) {
  const root = document.getElementById("attributes");
  const panel = root.parentElement;
  const waiting = [];
  const carried = new WeakMap(); // the change that each request took along
  let shownText = null;
  let heldSave = null;
  let restoreTyping = () => {};

  const chosenWorkload = () => root.querySelector("#workload")?.value ?? "";
  const namesAround = (control) =>
    ["container", "variable"].flatMap((name) => control.closest(`[data-${name}]`)?.dataset[name] ?? []);
  const keyOf = (control) => JSON.stringify([...namesAround(control), control.tagName, control.dataset.setter, control.name]);
  const controls = () => [...root.querySelectorAll("input, button")];

  function refresh() {
    if (!root.matches(".htmx-request")) root.dispatchEvent(new Event("refresh"));
  }

  function refreshIfOutdated() {
    if (waiting.length || (!panel.hidden && shownText !== editor.text)) refresh();
  }

  function change(control, values) {
    // Taking an input out of the page makes it report its change again.
    if (!control.isConnected || root.matches(".htmx-swapping")) return;
    waiting.push({ control, workload: chosenWorkload(), values });
    refresh();
  }

  /** Returns a function that puts the focus and all unsent typing back, once the form has been replaced. */
  function rememberTyping() {
    const typed = new Map(controls().filter(isUnsent).map((input) => [keyOf(input), input.value]));
    const focused = document.activeElement;
    const focusKey = controls().includes(focused) && keyOf(focused);
    const selection = [focused.selectionStart, focused.selectionEnd];
    return () => {
      for (const control of controls()) {
        if (typed.has(keyOf(control))) control.value = typed.get(keyOf(control));
        if (keyOf(control) !== focusKey) continue;
        control.focus({ preventScroll: true });
        control.setSelectionRange?.(...selection);
      }
    };
  }

  function send(input) {
    if (!input.matches("input[data-setter]") || !isUnsent(input) || input.dataset.sent === input.value) return;
    input.dataset.sent = input.value;
    change(input, [...namesAround(input), input.value]);
  }

  // Not "change", which an input does not report for typing that was put back by a script.
  root.addEventListener("focusout", ({ target }) => send(target));
  root.addEventListener("keydown", ({ target, key }) => key === "Enter" && send(target));
  root.addEventListener("change", ({ target }) => {
    if (target.id !== "workload") return;
    for (const input of root.querySelectorAll("input")) input.value = input.defaultValue;
    shownText = null;
    refresh();
  });
  root.addEventListener("submit", (event) => {
    event.preventDefault();
    change(event.target, [...namesAround(event.target), ...new FormData(event.target).values()]);
  });
  root.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-setter]");
    if (!button) return;
    const [container, variable] = namesAround(button);
    change(button, [container, `${variable}=`]);
  });

  root.addEventListener("htmx:configRequest", ({ detail: { formData } }) => {
    const [next] = waiting;
    formData.set("workload", next?.workload ?? chosenWorkload());
    if (!next) return;
    formData.set("setter", next.control.dataset.setter);
    for (const value of next.values) formData.append("argument", value);
  });
  root.addEventListener("htmx:beforeSend", ({ detail }) => carried.set(detail.xhr, waiting[0]));

  root.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (!detail.shouldSwap) return;
    detail.shouldSwap = false;
    if (sentText(detail.xhr) !== editor.text) return;
    const edits = new DOMParser().parseFromString(detail.serverResponse, "text/html").querySelector("[data-edits]");
    if (carried.get(detail.xhr)) {
      const { control, values } = waiting.shift();
      if (edits) {
        editor.apply(JSON.parse(edits.dataset.edits));
        if (control.matches("form")) control.reset();
        else if (control.matches("input")) control.defaultValue = values.at(-1);
      }
    }
    const refused = carried.get(detail.xhr) && !edits;
    if (refused) heldSave = null;
    const otherWorkload = detail.requestConfig.formData.get("workload") !== chosenWorkload();
    if (!refused && (waiting.length || otherWorkload)) return;
    detail.shouldSwap = true;
    shownText = editor.text;
    restoreTyping = rememberTyping();
  });
  root.addEventListener("htmx:afterSwap", () => {
    restoreTyping();
    root.querySelector("[data-refusal]")?.scrollIntoView({ block: "nearest" });
  });
  root.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.successful) return setTimeout(carryOn);
    heldSave = null;
    for (const { control } of waiting.splice(0)) delete control.dataset.sent;
  });

  function carryOn() {
    refreshIfOutdated();
    if (waiting.length || !heldSave) return;
    const { submitter } = heldSave;
    heldSave = null;
    form.requestSubmit(submitter);
  }

  // A save straight from a field waits until that field's change is in the text.
  function holdSave(event) {
    if (event.target !== form) return;
    if (root.contains(document.activeElement)) send(document.activeElement);
    if (!waiting.length) return;
    event.preventDefault();
    event.stopPropagation();
    heldSave = event;
  }

  document.addEventListener("submit", holdSave, { capture: true });
  panel.addEventListener("shown", refreshIfOutdated);
  onPause(refreshIfOutdated);
  panel.addEventListener("keydown", (event) => {
    const undo = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
    if (!undo || isUnsent(event.target)) return;
    event.preventDefault();
    editor.undo();
  });
}

function isUnsent(control) {
  return control.matches("input") && control.value !== control.defaultValue;
}
