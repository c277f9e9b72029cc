// The runs that the file holds. The data leaves out nulls, falses and empty lists of actions.

function readRuns() {
  const read = new Map();
  for (const [head, calls] of JSON.parse(byId("run-data").textContent)) {
    read.set(head.rank, {
      ...head,
      calls: new Map(calls.map((call) => [call.call, call])),
      models: [...new Set(calls.map((call) => call.model).filter(Boolean))],
      priced: head.unpriced_calls < head.before.calls,
      children: [],
    });
  }
  for (const run of read.values()) read.get(run.parent)?.children.push(run);
  return read;
}

/** By their numbers. Each has its kept calls by theirs. */
const runs = readRuns();

const withDescendants = (run) => [run, ...run.children.flatMap(withDescendants)];
const isOutermost = (run) => !runs.has(run.parent);
const outermostOf = (run) => (isOutermost(run) ? run : outermostOf(runs.get(run.parent)));
const listedRuns = [...runs.values()].filter(isOutermost).flatMap(withDescendants);

/** The cost of a run and its subagents. */
const totalOf = (run) => dollars(run.priced || run.total_usd ? run.total_usd : undefined);

/** A link to a run or to one of its calls, or mere text if the file does not hold it. */
function linkTo({ run, call }, className, ...children) {
  const kept = runs.has(run) && (!call || runs.get(run).calls.has(call));
  if (!kept) return make("span", className, children, " (left out)");
  return Object.assign(make("a", className, children), { href: addressOf({ run, call }) });
}
