// The list of resources in the text, with the one at the cursor marked.

const MOST_SHOWN = 300;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function showOutline({ editor, onChecked }) {
  const panel = document.getElementById("panel-outline");
  const [filter, status, list] = panel.children;
  let resources = [];
  let broken = false;

  function entry([type, name, line]) {
    const kind = element("span", "muted small", type.split("/").at(-1));
    const button = element("button", "", element("span", "title", name || "(no name)"), " ", kind, " ");
    button.append(element("span", "muted small push", line));
    button.title = type;
    button.dataset.line = line;
    return element("li", "", button);
  }

  function markCurrent() {
    if (panel.hidden) return;
    const line = resources.findLast(([, , start]) => start <= editor.line)?.[2];
    for (const button of list.querySelectorAll("button")) {
      button.setAttribute("aria-current", Number(button.dataset.line) === line);
    }
  }

  function draw() {
    if (panel.hidden) return;
    const words = filter.value.toLowerCase().split(/\s+/);
    const found = resources.filter(([type, name]) => words.every((word) => `${type} ${name}`.toLowerCase().includes(word)));
    list.replaceChildren(...found.slice(0, MOST_SHOWN).map(entry));
    status.textContent = [
      `${found.length} resource${found.length === 1 ? "" : "s"}.`,
      found.length > MOST_SHOWN ? `The first ${MOST_SHOWN} are listed; filter to find the rest.` : "",
      broken ? "The text does not parse, so this is how it last stood." : "",
    ].join(" ");
    markCurrent();
  }

  onChecked(({ outline }) => {
    broken = !outline;
    if (outline) resources = JSON.parse(outline);
    draw();
  });
  editor.onChange(({ action, start, end }) => {
    const added = (end.row - start.row) * (action === "insert" ? 1 : -1);
    if (!added) return;
    for (const resource of resources) {
      if (resource[2] > start.row + 1) resource[2] = Math.max(resource[2] + added, start.row + 1);
    }
  });
  editor.onCursor(markCurrent);
  filter.addEventListener("input", draw);
  panel.addEventListener("shown", draw);
}
