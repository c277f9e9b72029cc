// Draw what stands above a run's calls: its totals, its biggest jumps, its subagents and its origin.

const SUBAGENTS_AT_FIRST = 5;

function drawVerdict(run, after) {
  const saved = run.before.usd - run.after.usd;
  if (!run.chart.after) return after && [" · ", make("span", "quiet", "no counted rule changes this run")];
  if (!saved) return undefined;
  const change = `${dollars(Math.abs(saved))} ${saved > 0 ? "less" : "more"} ${after ? "than before" : "with rules"}`;
  return [" · ", make("span", saved > 0 ? "saving" : "quiet", change)];
}

function drawSums(run, after) {
  const sums = after ? run.after : run.before;
  const price = dollars(run.priced ? sums.usd : undefined);
  const facts = dotted(counted(sums.calls, "call"), `${whole(sums.input_tokens)} tokens in`, `${whole(sums.output_tokens)} out`);
  const parent = run.parent && [" · subagent of ", linkTo({ run: run.parent }, "", `run ${run.parent}`)];
  const family = run.subagents && ` · ${totalOf(run)} as logged with its ${counted(run.subagents, "subagent")}`;
  return [make("b", "", price), ` · ${facts}`, drawVerdict(run, after), family, parent];
}

const costedItem = (link, cost, text) => make("li", "", link, make("b", "number", cost), make("span", "", text));

function drawJumps(run, after) {
  if (!run.jumps.length) return undefined;
  const items = run.jumps.map(({ call, usd, why }) => {
    return costedItem(linkTo({ run: run.rank, call }, "", `Call ${call}`), `+${dollars(usd)}`, why);
  });
  const heading = make("h4", "", "Biggest jumps", after && make("small", "", " before the rules"));
  return make("div", "jumps", heading, make("ul", "", items));
}

function drawSubagents(run) {
  if (!run.subagents) return undefined;
  const items = run.children.map((child) => {
    const facts = dotted(counted(child.before.calls, "call"), child.title);
    return costedItem(linkTo({ run: child.rank }, "", `Run ${child.rank}`), totalOf(child), facts);
  });
  const others = items.splice(SUBAGENTS_AT_FIRST);
  const more = others.length && make("details", "", make("summary", "", `${whole(others.length)} more`), make("ul", "", others));
  const missing = run.subagents - (withDescendants(run).length - 1);
  const note = missing && make("small", "", `${counted(missing, "subagent")} left out to keep this file small.`);
  return make("div", "subagents", make("h4", "", "Subagents"), make("ul", "", items), more, note);
}

function drawOrigin(run) {
  const facts = dotted(run.agent, run.models.join(", "), run.outcome, run.id && `id ${run.id}`, run.task && `task ${run.task}`);
  const file = [searchable(run.path), run.path && run.line && `:${run.line}`];
  const origin = make("p", "", make("small", "", searchable(facts)), make("small", "", file));
  origin.id = "run-facts";
  return origin;
}

/** The subagents come first if most of the cost is theirs. */
function drawOverview(run, after) {
  const lists = [drawJumps(run, after), drawSubagents(run)];
  if (run.total_usd > 2 * run.before.usd) lists.reverse();
  return make("div", "run-overview", lists, drawOrigin(run));
}
