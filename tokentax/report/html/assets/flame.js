// The flame graph, and the table of the node that it is zoomed to.

function setUpFlame() {
  const graph = byId("flame");
  const rows = document.querySelector("#flame-table tbody");
  const root = JSON.parse(graph.dataset.tree);
  let shown = [root];

  // A path is the nodes from the root down to one of them.
  function zoomButton(path, className, ...children) {
    const button = make("button", className, ...children);
    button.type = "button";
    button.addEventListener("click", () => zoomTo(path));
    return button;
  }

  function box(path) {
    const node = path.at(-1);
    const [amount, share] = node.figures;
    const label = make("span", "", node.name, " ", make("small", "", amount));
    const button = zoomButton(path, "box", label);
    button.title = `${node.name}: ${amount}, ${share} of the bill`;
    button.dataset.top = path[1]?.name ?? "";
    button.style.setProperty("--first", `${node.first * 100}%`);
    // The table is the keyboard's way down, so only the way up is in the order of tabs.
    button.tabIndex = path.length <= shown.length ? 0 : -1;
    return button;
  }

  function stack(path) {
    const node = path.at(-1);
    const below = make("div", "below");
    for (const child of node.children) {
      if (!child.size) continue;
      const column = stack([...path, child]);
      column.style.width = `${(child.size / node.size) * 100}%`;
      below.append(column);
    }
    return make("div", "stack", box(path), below);
  }

  function row(path, className) {
    const node = path.at(-1);
    const opens = node.children.length && path.length > shown.length;
    const name = make("th", "", opens ? zoomButton(path, "", node.name) : node.name);
    name.scope = "row";
    return make("tr", className, name, ...node.figures.map((figure) => make("td", "", figure)));
  }

  function draw() {
    const above = shown.slice(0, -1).map((_, index) => box(shown.slice(0, index + 1)));
    above.forEach((button) => button.classList.add("above"));
    graph.replaceChildren(...above, stack(shown));
    rows.replaceChildren(row(shown, "whole"), ...shown.at(-1).children.map((child) => row([...shown, child], "")));
  }

  function zoomTo(path) {
    shown = path;
    draw();
    graph.querySelector(".stack > .box").focus();
  }

  function zoomOut(event) {
    if (event.key === "Escape" && shown.length > 1) zoomTo(shown.slice(0, -1));
  }

  for (const part of [graph, rows]) part.addEventListener("keydown", zoomOut);
  draw();
}

setUpFlame();
