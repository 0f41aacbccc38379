// The signed-in user's drafts, in this browser. Every page loads this, so that signing out anywhere removes them.

const { user, signOut } = document.getElementById("draft-store").dataset;
const PREFIX = `hedgerow-draft/${user}/`;

/** Storage may be full or turned off. */
function attempt(action, otherwise) {
  try {
    return action();
  } catch {
    return otherwise;
  }
}

export function draftNames(start = "") {
  const keys = attempt(() => Object.keys(localStorage), []);
  return keys.filter((key) => key.startsWith(PREFIX + start)).map((key) => key.slice(PREFIX.length));
}

export const readDraft = (name) => attempt(() => JSON.parse(localStorage.getItem(PREFIX + name)), null);

export const removeDraft = (name) => attempt(() => localStorage.removeItem(PREFIX + name));

/** Returns whether it was stored. */
export function writeDraft(name, draft) {
  return attempt(() => {
    localStorage.setItem(PREFIX + name, JSON.stringify(draft));
    return true;
  }, false);
}

document.addEventListener("submit", ({ target }) => {
  if (target.getAttribute("action") === signOut) draftNames().forEach(removeDraft);
});
