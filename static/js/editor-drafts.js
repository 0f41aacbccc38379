// Keeps what is typed as a draft, and offers earlier drafts back.
// Each opening of the page has a draft of its own, so neither a second tab nor typing past an offer overwrites one.

import { draftNames, readDraft, removeDraft, writeDraft } from "./draft-store.js";

const FIELDS = ["description", "base", "slug", "toolchain", "labels", "seen_item", "used"];
const NOT_TYPED = ["base", "used"];
const PAUSE = 300;

export function keepDrafts({ editor, form, sentText }) {
  const offers = document.getElementById("drafts");
  const state = document.getElementById("draft-state");
  const subject = `${offers.dataset.subject}/`;
  const ownName = subject + crypto.getRandomValues(new Uint32Array(2)).join("-");
  const fields = FIELDS.map((name) => form.elements[name]).filter(Boolean);
  const content = () => ({ text: editor.text, ...Object.fromEntries(fields.map(({ name, value }) => [name, value])) });
  let saved = content();
  let timer = null;
  let atRisk = false;

  const isSaved = (draft) => Object.keys(saved).every((name) => NOT_TYPED.includes(name) || draft[name] === saved[name]);

  function store() {
    clearTimeout(timer);
    timer = null;
    const draft = content();
    state.hidden = isSaved(draft);
    if (state.hidden) removeDraft(ownName);
    atRisk = !state.hidden && !writeDraft(ownName, { ...draft, title: offers.dataset.title, time: Date.now() });
    state.querySelector("[data-kept]").hidden = atRisk;
    state.querySelector("[data-not-kept]").hidden = !atRisk;
  }

  function storeSoon() {
    timer ??= setTimeout(store, PAUSE + editor.text.length / 1000);
  }

  function storeIfDue() {
    if (timer) store();
  }

  function restore(name, draft) {
    if (!isSaved(content()) && !confirm("Replace what you have typed here with the draft?")) return false;
    // The draft's base comes back too, so saving it over a newer head is a conflict like any other.
    for (const field of fields) field.value = draft[field.name] ?? field.value;
    editor.apply([[0, Infinity, draft.text]]);
    form.dispatchEvent(new Event("restored"));
    // Storage may not have room for it twice.
    removeDraft(name);
    store();
    if (atRisk) writeDraft(name, draft);
    editor.goTo(editor.line, 1);
    return true;
  }

  function offer(name, draft) {
    const notice = document.getElementById("draft-offer").content.firstElementChild.cloneNode(true);
    const part = (selector) => notice.querySelector(selector);
    const outdated = draft.base !== saved.base;
    notice.classList.add(outdated ? "tone-warn" : "tone-info");
    part("time").textContent = new Date(draft.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    part("q").textContent = (draft.slug || draft.description || "").slice(0, 200);
    part("q").hidden = !part("q").textContent;
    part("[data-outdated]").hidden = !outdated;
    part("[data-base]").textContent = draft.base;
    part("[data-restore]").addEventListener("click", () => restore(name, draft) && notice.remove());
    part("[data-discard]").addEventListener("click", () => {
      removeDraft(name);
      notice.remove();
    });
    offers.append(notice);
  }

  const earlier = draftNames(subject).map((name) => [name, readDraft(name)]);
  for (const [name, draft] of earlier.sort(([, a], [, b]) => b?.time - a?.time)) {
    const landed = draft?.text === saved.text && draft.base !== saved.base;
    if (typeof draft?.text !== "string" || landed) removeDraft(name);
    else offer(name, draft);
  }

  editor.onChange(storeSoon);
  for (const field of fields) field.addEventListener("input", storeSoon);
  document.addEventListener("visibilitychange", storeIfDue);
  addEventListener("pagehide", storeIfDue);
  addEventListener("signing-out", storeIfDue);
  addEventListener("beforeunload", (event) => {
    storeIfDue();
    if (atRisk) event.preventDefault();
  });

  form.addEventListener("htmx:beforeOnLoad", ({ detail }) => {
    if (!detail.xhr.getResponseHeader("HX-Redirect")) return;
    // What was typed while the save was on its way stays a draft.
    saved = { ...content(), text: sentText(detail.xhr) };
    store();
  });

  state.querySelector("button").addEventListener("click", () => {
    if (!confirm("Discard your unsaved changes?")) return;
    saved = content();
    store();
    location.reload();
  });
}
