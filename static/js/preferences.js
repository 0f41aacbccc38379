// The theme and the single-key shortcuts. Each choice is a cookie, so that the server sends pages with it in force.

const YEAR_SECONDS = 365 * 24 * 60 * 60;

function remember(name, value) {
  document.cookie = `hedgerow_${name}=${value}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
}

// Speech input and a stray hand both type letters, so shortcuts without Ctrl or Cmd have to be optional.
export const singleKeysAllowed = () => document.querySelector("[data-shortcut-switch]")?.checked;

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-theme-switch] input")) {
    document.documentElement.dataset.theme = target.value;
    remember("theme", target.value);
  } else if (target.matches("[data-shortcut-switch]")) {
    remember("shortcuts", target.checked ? "on" : "off");
  }
});
