// Keeps the function that is being written as a draft, and offers earlier drafts back.
// As in a unit's editor, each opening of the page has a draft of its own.

import { draftNames, readDraft, removeDraft, writeDraft } from "./draft-store.js";

/** Returns `keep`, which stores the form as it is and tells whether that worked, and `drop`. */
export function keepFunctionDrafts({ editor, form, addParameter, restored }) {
  const offers = document.getElementById("drafts");
  const subject = `${offers.dataset.subject}/`;
  const ownName = subject + crypto.getRandomValues(new Uint32Array(2)).join("-");
  let typed = false;

  function keep() {
    typed = true;
    const fields = [...new FormData(form)].filter(([name]) => !["csrfmiddlewaretoken", "program"].includes(name));
    return writeDraft(ownName, { text: editor.text, fields, title: offers.dataset.title, time: Date.now() });
  }

  // The draft's base comes back too, so saving it over a newer version is refused as from any stale page.
  function restore({ text, fields }) {
    const values = (name) => fields.filter(([key]) => key === name).map(([, value]) => value);
    document.getElementById("parameters").replaceChildren();
    values("parameter-ParameterName").forEach(addParameter);
    for (const name of new Set(["toolchains", ...fields.map(([key]) => key)])) {
      form.querySelectorAll(`[name="${CSS.escape(name)}"]`).forEach((field, at) => {
        if (field.multiple) for (const option of field.options) option.selected = values(name).includes(option.value);
        else field.value = values(name)[at];
      });
    }
    editor.text = text;
    restored();
  }

  for (const name of draftNames(subject)) {
    const draft = readDraft(name);
    if (!draft?.fields) continue;
    const notice = document.getElementById("draft-offer").content.firstElementChild.cloneNode(true);
    const part = (selector) => notice.querySelector(selector);
    const discard = () => {
      removeDraft(name);
      notice.remove();
    };
    part("time").textContent = new Date(draft.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    part("[data-discard]").addEventListener("click", discard);
    part("[data-restore]").addEventListener("click", () => {
      if (typed && !confirm("Replace what you have typed here with the draft?")) return;
      discard();
      restore(draft);
    });
    offers.append(notice);
  }

  return { keep, drop: () => removeDraft(ownName) };
}
