// A parameter that takes any number of values always offers one more empty input.

document.addEventListener("input", ({ target }) => {
  if (!target.parentElement.matches("[data-repeated]") || target.nextElementSibling || !target.value) return;
  const next = target.cloneNode(true);
  next.removeAttribute("id");
  next.setAttribute("aria-label", "Another value");
  next.value = "";
  target.after(next);
});
