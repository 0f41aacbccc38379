// "Select all" over a discovery's results, whose table is replaced while they arrive.

const boxes = () => [...document.querySelectorAll("#found input[name=results]:enabled")];

function update() {
  const all = document.getElementById("tick-all");
  if (!all) return;
  const ticked = boxes().filter((box) => box.checked).length;
  all.checked = ticked > 0 && ticked === boxes().length;
  all.indeterminate = ticked > 0 && !all.checked;
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "tick-all") for (const box of boxes()) box.checked = target.checked;
  update();
});
document.addEventListener("htmx:afterSettle", update);
addEventListener("pageshow", update);
