// The tabs beside the editor. The chosen one is in the address, and its panel gets a "shown" event.

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

export const fromAddress = (name) => new URLSearchParams(location.search).get(name);

export function toAddress(name, value) {
  const address = new URL(location);
  if (value) address.searchParams.set(name, value);
  else address.searchParams.delete(name);
  history.replaceState(null, "", address);
}

export function startTabs(root) {
  const tabs = [...root.querySelectorAll("[role=tab]")];
  const nameOf = (tab) => tab.id.replace("tab-", "");
  const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));

  function choose(chosen) {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      panelOf(tab).hidden = tab !== chosen;
    }
    toAddress("panel", chosen === tabs[0] ? "" : nameOf(chosen));
    panelOf(chosen).dispatchEvent(new Event("shown"));
  }

  for (const [position, tab] of tabs.entries()) {
    tab.addEventListener("click", () => choose(tab));
    tab.addEventListener("keydown", ({ key }) => {
      if (!(key in STEPS)) return;
      const next = tabs.at((position + STEPS[key]) % tabs.length);
      next.focus();
      choose(next);
    });
  }
  choose(tabs.find((tab) => nameOf(tab) === fromAddress("panel")) ?? tabs[0]);
}
