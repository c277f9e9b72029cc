// The run viewer: keep the screen and the address on one view, and change it as the reader clicks and types.

const TYPING_PAUSE_MS = 120;
const SCROLLING_PAUSE_MS = 150;
const [viewer, searchBox, sides, runChart] = ["viewer", "search", "switch", "run-chart"].map(byId);

let shown = {};
let searched = {};
let pattern;
let matches;
let lastMove;
let typingTimer;
let scrollingTimer;

/** Draw whatever differs from the view on the screen. `place` says where to scroll, if not to the view's call. */
function show(view, place) {
  const run = runs.get(view.run);
  const [newRun, newSide, newQuery] = ["run", "after", "query"].map((key) => view[key] !== shown[key]);
  shown = view;
  search(view);
  if (newRun || newSide) drawRun(run, view.after, newRun);
  if (newRun || newSide || newQuery) {
    showRunList(run, matches);
    markMatches(pattern, matches?.get(run));
    highlight(byId("run-title"), pattern);
  }
  if (searchBox.value !== view.query) searchBox.value = view.query;
  sides.querySelector(view.after ? "[value=after]" : "[value=before]").checked = true;
  byId("found").textContent = describeRuns(matches);
  showMatchCount(run, view.call);
  pointAtCall(runChart, run, view.call);
  const cited = outline(view);
  if (cited && !place) revealCited(cited, pattern);
  else returnTo(place ?? { call: 0 });
}

/** Bring `pattern` and `matches` up to date with a view. */
function search({ query, after }) {
  if (query === searched.query && after === searched.after) return;
  searched = { query, after };
  pattern = patternOf(query);
  matches = pattern && matchesOf(pattern, after);
}

function drawRun(run, after, isNew) {
  fill(byId("run-title"), `Run ${run.rank}`, run.title && " · ", searchable(run.title));
  fill(byId("run-sums"), drawSums(run, after));
  showRunChart(runChart, run, after, (call) => goAndFocus({ call }));
  if (isNew) callPane.replaceChildren();
  refillPane(drawOverview(run, after), drawCalls(run, after));
}

function showMatchCount(run, call) {
  const numbers = matches?.get(run) ?? [];
  const position = numbers.indexOf(call) + 1;
  byId("matches").hidden = !matches?.size;
  byId("match-count").textContent = `${position ? `${whole(position)} of ` : ""}${counted(numbers.length, "matching call")} in this run`;
}

/** Change the view. Each change is a step for Back, but a series of the same `move` is one step. */
function go(changes, move, place) {
  const view = { ...shown, ...changes };
  if ("call" in changes) view.misfire = 0;
  const isNewStep = (!move || move !== lastMove) && addressOf(view) !== location.hash;
  if (isNewStep) rememberPlace();
  show(view, place);
  if (isNewStep) addEntry(view, currentPlace());
  else rewriteEntry(view, currentPlace(), addressOf(view));
  lastMove = move;
}

function goAndFocus(changes, move) {
  go(changes, move);
  focusView();
}

function focusView() {
  const target = callPane.querySelector(".cited") ?? callPane;
  target.focus({ preventScroll: true });
  bringRunOnScreen();
}

/** In a window too short for both, the calls come before the chart. */
function bringRunOnScreen() {
  for (const pane of [byId("run-pane"), callPane]) pane.scrollIntoView({ block: "nearest" });
}

function rememberPlace() {
  rewriteEntry(shown, currentPlace());
}

/** A run opens at its first match, if there is a search. */
const openingOf = (rank) => ({ run: rank, call: matches?.get(runs.get(rank))?.[0] ?? 0 });

/** Where a search lands: on this call or in this run if they match, and else in the first run that does. */
function landingOf(view) {
  search(view);
  const here = matches?.get(runs.get(view.run));
  if (!matches?.size || here?.includes(view.call)) return undefined;
  return openingOf(here ? view.run : matches.keys().next().value.rank);
}

function applyTyping() {
  clearTimeout(typingTimer);
  const query = searchBox.value;
  if (query === shown.query) return;
  const landing = landingOf({ ...shown, query });
  go({ query, ...landing }, "typing", landing ? undefined : currentPlace());
}

function goToMatch(step) {
  const match = matches && nextMatch(matches, shown, step);
  if (!match) return;
  go(match, "matches");
  if (document.activeElement !== searchBox) bringRunOnScreen();
}

/** Show what the address names. An entry that was visited before holds its view, whatever its anchor. */
function follow() {
  clearTimeout(typingTimer);
  lastMove = undefined;
  const named = viewAt(location.hash);
  const visited = enterEntry();
  if (runs.has(visited.view?.run)) show(visited.view, visited.place);
  else if (named) showNamed(named);
  else rememberPlace();
  if (!named) return;
  if (named.run) {
    if (!runList.contains(document.activeElement)) focusView();
  } else {
    viewer.scrollIntoView();
    searchBox.focus({ preventScroll: true });
  }
}

/** Show as much of a view as the file holds, and put that in the address. */
function showNamed(named) {
  let view = named;
  let missing;
  if (!named.run) {
    view = { ...shown, query: named.query };
    view = { ...view, misfire: 0, ...landingOf(view) };
  } else if (!runs.has(named.run)) {
    view = shown;
    missing = `Run ${named.run}`;
  } else if (named.call && !runs.get(named.run).calls.has(named.call)) {
    view = { ...named, call: 0, misfire: 0 };
    missing = `Call ${named.call} of run ${named.run}`;
  }
  show(view);
  rewriteEntry(view, currentPlace(), addressOf(view));
  if (missing) byId("found").textContent = `${missing} is not in this file.`;
}

const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;

/** Links within the viewer keep the side and the search. */
function onClick(event) {
  const link = event.target.closest("a[href]");
  const named = link && viewAt(link.hash);
  if (!named || hasModifier(event) || event.shiftKey) return;
  if (!viewer.contains(link)) {
    if (link.hash !== location.hash) return;
    event.preventDefault(); // The same address again would fire no hashchange.
    showNamed(named);
    focusView();
    return;
  }
  event.preventDefault();
  if (runList.contains(link)) {
    go(openingOf(named.run));
    bringRunOnScreen();
  } else {
    goAndFocus({ run: named.run, call: named.call });
  }
}

function moveInList(event, entry) {
  if (!entry) return;
  event.preventDefault();
  entry.focus();
  if (entry !== searchBox) go(openingOf(viewAt(entry.hash).run), "runs");
}

function onKeyInList(event) {
  const { nextSibling, previousSibling } = event.target;
  const moves = { ArrowDown: nextSibling, ArrowUp: previousSibling ?? searchBox, Home: runList.firstChild, End: runList.lastChild };
  moveInList(event, moves[event.key]);
}

function onKeyInSearch(event) {
  if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
  const wasApplied = searchBox.value === shown.query;
  applyTyping();
  if (event.key === "ArrowDown") moveInList(event, runList.querySelector("[tabindex='0']"));
  else if (wasApplied) goToMatch(event.shiftKey ? -1 : 1);
}

function onKeyInCalls(event) {
  const call = callAfterKey(event);
  if (!call) return;
  event.preventDefault();
  goAndFocus({ call }, "calls");
}

function onKeyInPage(event) {
  if (event.target === searchBox) return;
  if (event.key === "/") {
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  } else if (["n", "N"].includes(event.key) && matches?.size && viewer.contains(event.target)) {
    goToMatch(event.shiftKey ? -1 : 1);
    focusView();
  }
}

function onKey(target, handle) {
  target.addEventListener("keydown", (event) => hasModifier(event) || handle(event));
}

function setUpViewer() {
  viewer.hidden = false;
  searchBox.addEventListener("input", () => {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(applyTyping, TYPING_PAUSE_MS);
  });
  callPane.addEventListener("scroll", () => {
    clearTimeout(scrollingTimer);
    scrollingTimer = setTimeout(rememberPlace, SCROLLING_PAUSE_MS);
  });
  sides.addEventListener("change", (event) => go({ after: event.target.value === "after" }, undefined, currentPlace()));
  byId("previous-match").addEventListener("click", () => goToMatch(-1));
  byId("next-match").addEventListener("click", () => goToMatch(1));
  onKey(searchBox, onKeyInSearch);
  onKey(runList, onKeyInList);
  onKey(callPane, onKeyInCalls);
  onKey(window, onKeyInPage);
  addEventListener("click", onClick);
  addEventListener("hashchange", follow);
  show({ run: listedRuns[0].rank, call: 0, misfire: 0, after: false, query: "" });
  follow();
}

if (runs.size) setUpViewer();
