// The scrolling pane of a run's calls: the reader's place in it, its outlined call and its marked matches.

const callPane = byId("calls");
const blockOf = (call) => callPane.querySelector(`[data-block="${call}"]`);
const allBlocks = () => [...callPane.querySelectorAll(".call-block")];

function showsInPane(element) {
  const top = element.offsetTop - callPane.scrollTop;
  return top + element.offsetHeight > 0 && top < callPane.clientHeight;
}

/** The outlined call's block if that shows, and else the first that does. */
function blockInView() {
  const cited = callPane.querySelector(".cited");
  if (cited && showsInPane(cited)) return cited.closest(".call-block");
  return allBlocks().find(showsInPane);
}

/** A call's row and its distance from the top of the pane. Call 0 is the very top. */
function currentPlace() {
  const block = callPane.scrollTop && (blockInView() ?? allBlocks()[0]);
  if (!block) return { call: 0 };
  return { call: Number(block.dataset.block), top: block.lastChild.offsetTop - callPane.scrollTop };
}

function returnTo(place) {
  const row = blockOf(place.call)?.lastChild;
  callPane.scrollTop = row ? row.offsetTop - place.top : 0;
}

/** Draw the same run again, with the same extracts open. */
function refillPane(...children) {
  const keyOf = (details) => `${details.closest(".call-block")?.dataset.block} ${details.lastChild.textContent}`;
  const opened = new Set([...callPane.querySelectorAll("details[open]")].map(keyOf));
  fill(callPane, children);
  for (const details of callPane.querySelectorAll("details")) details.open = opened.has(keyOf(details));
}

/** Outline the view's misfire or else its call, and return that element if it is drawn. */
function outline({ call, misfire }) {
  callPane.querySelector(".cited")?.classList.remove("cited");
  const block = blockOf(call);
  const cited = block?.querySelector(`[data-misfire="${misfire}"]`) ?? block?.lastChild;
  cited?.classList.add("cited");
  return cited;
}

/** Scroll to the outlined element: with what led up to it if that fits, and to its first match if it has one. */
function revealCited(cited, pattern) {
  const block = cited.closest(".call-block");
  highlight(block, pattern);
  for (const element of present([block, cited, block.querySelector("mark")])) reveal(callPane, element);
}

let nearScreen;

/** Flag the matching calls. Their words are marked as they near the screen, which keeps typing fluid. */
function markMatches(pattern, numbers = []) {
  const matching = new Set(numbers);
  const markNear = (entries, observer) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      highlight(target, pattern);
      observer.unobserve(target);
    }
  };
  nearScreen?.disconnect();
  nearScreen = new IntersectionObserver(markNear, { root: callPane, rootMargin: "100%" });
  nearScreen.observe(callPane.firstChild);
  for (const block of allBlocks()) {
    const isMatch = matching.has(Number(block.dataset.block));
    block.lastChild.classList.toggle("match", isMatch);
    if (isMatch || block.querySelector("mark")) nearScreen.observe(block);
  }
}

/** The number of the call that a key moves to from the focused one, or undefined. */
function callAfterKey(event) {
  const blocks = allBlocks();
  const at = blocks.indexOf(event.target.closest(".call-block"));
  const moves = { Home: blocks[0], End: blocks.at(-1), ArrowDown: blocks[at + 1], ArrowUp: blocks[at - 1] };
  if (at < 0) moves.ArrowDown = blockInView() ?? blocks[0];
  const block = moves[event.key];
  return block && Number(block.dataset.block);
}
