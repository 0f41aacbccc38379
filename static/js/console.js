// Loaded by every page: the small behaviours that markup asks for with a class or a data attribute.

const openMenus = () => document.querySelectorAll("details.menu[open]");

document.addEventListener("click", async ({ target }) => {
  for (const menu of openMenus()) menu.open = menu.contains(target);

  const button = target.closest("[data-copy]");
  if (button) {
    const source = document.getElementById(button.dataset.copy);
    getSelection().selectAllChildren(source);
    // Without HTTPS there is no clipboard, and the selection is the next best thing.
    await navigator.clipboard?.writeText(source.textContent);
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  }
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  for (const menu of openMenus()) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A part of the page that refreshes itself would otherwise close what the user has opened in it.
const keptDetails = () => [...document.querySelectorAll("details[data-stays-open]")];
let opened = [];
document.addEventListener("htmx:beforeSwap", () => {
  opened = keptDetails().flatMap((each) => (each.open ? [each.dataset.staysOpen] : []));
});
document.addEventListener("htmx:afterSwap", () => {
  for (const each of keptDetails()) each.open = opened.includes(each.dataset.staysOpen);
});

// A narrow bar of tabs scrolls sideways, and starts with the current one in view.
for (const tab of document.querySelectorAll(".tabs > [aria-current]")) {
  tab.parentElement.scrollLeft = tab.offsetLeft + (tab.offsetWidth - tab.parentElement.offsetWidth) / 2;
}

// The page came in reply to a form. This makes a reload fetch it afresh, instead of sending the form again.
if (document.querySelector("[data-shown-once]")) history.replaceState(null, "");
