// Completes the last word of a where expression. A datalist replaces the whole value, so each option repeats what came before.
for (const input of document.querySelectorAll("input[data-words]")) {
  const words = input.dataset.words.split(",");
  input.addEventListener("input", () => {
    const start = input.value.split("").findLastIndex((mark) => " (<>=".includes(mark)) + 1;
    const before = input.value.slice(0, start);
    const typed = input.value.slice(start).toLowerCase();
    const isInQuotes = input.value.split("'").length % 2 === 0;
    const fitting = words.filter((word) => word.toLowerCase().startsWith(typed) && word.length > typed.length);
    input.list.replaceChildren(...(typed && !isInQuotes ? fitting : []).map((word) => new Option("", before + word)));
  });
}
