// Make the page's elements. Strings among the children become text nodes, so that markup in a trace stays text.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter(Boolean);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...present(children));
  return element;
}

function makeSvg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/** Scroll a pane, but not the page, until the element shows. */
function reveal(pane, element) {
  const top = element.offsetTop - pane.scrollTop;
  if (top >= 0 && top + element.offsetHeight <= pane.clientHeight) return;
  const spare = Math.max(0, pane.clientHeight - element.offsetHeight);
  pane.scrollTop = element.offsetTop - spare / 3;
}
