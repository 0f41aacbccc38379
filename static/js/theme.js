// The theme switch. The choice is a cookie, so that the server sends each page in the right colours from the start.

const YEAR_SECONDS = 365 * 24 * 60 * 60;

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-theme-switch] input")) return;
  document.documentElement.dataset.theme = target.value;
  document.cookie = `hedgerow_theme=${target.value}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
});
