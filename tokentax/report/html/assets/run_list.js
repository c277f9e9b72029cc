// The list of runs. Subagents stand under their parent, while one of them is open or a search finds them.

const TITLE_CHARS = 48;
const runList = byId("run-list");
const runEntries = new Map();

function shortTitleOf(run) {
  const letters = [...(run.title || `Run ${run.rank}`)];
  if (letters.length > TITLE_CHARS) letters.splice(TITLE_CHARS - 1, Infinity, "…");
  return letters.join("");
}

function drawEntry(run) {
  const size = dotted(counted(run.before.calls, "call"), run.subagents && counted(run.subagents, "subagent"));
  const entry = linkTo(
    { run: run.rank },
    isOutermost(run) ? "" : "subagent",
    make("span", "", shortTitleOf(run)),
    make("span", "number", totalOf(run)),
    make("small", "", dotted(run.title && `Run ${run.rank}`, size, run.outcome, run.agent)),
    make("small", "number tally"),
  );
  entry.tabIndex = -1;
  return entry;
}

function entryOf(run) {
  if (!runEntries.has(run)) runEntries.set(run, drawEntry(run));
  return runEntries.get(run);
}

/** Beside a run stand its matching calls, or with no search the calls that rules remove. */
function writeTally(run, matching) {
  const tally = entryOf(run).querySelector(".tally");
  const removed = run.before.calls - run.after.calls;
  let text = removed ? `−${counted(removed, "call")}` : "";
  if (matching) text = matching.length ? `${whole(matching.length)} found` : "";
  if (tally.textContent !== text) tally.textContent = text;
  tally.classList.toggle("saving", !matching);
}

function runsWithoutSearch(current) {
  const family = !isOutermost(current) && outermostOf(current);
  return listedRuns.filter((run) => isOutermost(run) || outermostOf(run) === family);
}

/** Add and remove entries, but move none: a moved entry would lose the focus. */
function setEntries(entries) {
  const wanted = new Set(entries);
  for (const entry of [...runList.children]) {
    if (!wanted.has(entry)) entry.remove();
  }
  let next = runList.firstChild;
  for (const entry of entries) {
    if (entry === next) next = next.nextSibling;
    else runList.insertBefore(entry, next);
  }
}

/** `matches` is undefined if there is no search. */
function showRunList(current, matches) {
  const shown = matches ? [...matches.keys()] : runsWithoutSearch(current);
  const stop = shown.includes(current) ? current : shown[0];
  for (const run of shown) {
    writeTally(run, matches?.get(run));
    entryOf(run).ariaCurrent = run === current ? "true" : null;
    entryOf(run).tabIndex = run === stop ? 0 : -1;
  }
  setEntries(shown.map(entryOf));
  if (stop) reveal(runList, entryOf(stop));
}

function describeRuns(matches) {
  if (!matches) {
    const subagents = listedRuns.filter((run) => run.parent).length;
    return dotted(counted(runs.size - subagents, "run"), subagents && counted(subagents, "subagent"));
  }
  let calls = 0;
  for (const numbers of matches.values()) calls += numbers.length;
  if (!matches.size) return "No match";
  const where = `${whole(matches.size)} of ${counted(runs.size, "run")}`;
  return calls ? `${counted(calls, "call")} in ${where}` : where;
}
