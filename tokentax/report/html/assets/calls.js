// Draw one run's calls. A number in a list of actions counts those that were left out.

function costBar(share) {
  const rect = makeSvg("rect", { width: percent(share), height: "100%" });
  return makeSvg("svg", { class: "bar", "aria-hidden": true }, rect);
}

/** A short text as it is, and a longer one as a line that opens. */
function extract(className, lead, text, short) {
  if (text.length < short) return make("div", className, lead, " ", searchable(text));
  const summary = make("summary", "", lead, " ", searchable(previewOf(text), "preview"));
  return make("details", `extract ${className}`, summary, make("pre", "", searchable(text)));
}

const speech = (who, text) => extract("", who && make("b", "label", who), text, 240);

function listed(items = [], draw) {
  return items.map((item) => (typeof item === "number" ? make("p", "result", `and ${whole(item)} more`) : draw(item)));
}

function drawAction(action) {
  const tool = !action.request.startsWith(action.tool) && [searchable(action.tool), " "];
  const request = make("div", "request", tool, searchable(action.request), " ", make("small", "", action.effect));
  if (action.result === undefined) return request;
  const failed = action.failed && [searchable("failed", "caution"), ", "];
  const size = counted(action.result_tokens, "token");
  const lead = make("b", "", failed, size, action.result && ":");
  const cost = action.large_result_usd && `large result: went on to cost ${dollars(action.large_result_usd)}`;
  return [request, extract("result", lead, action.result, 70), cost && make("p", "large-result", cost)];
}

function drawRuleAction(action) {
  const due = action.stands_in_for;
  const what = due ? `Rule acts ahead of call ${due}` : "Rule acts in vain, and the result is paid for";
  const head = [make("b", "label", what), make("small", "", searchable(action.rule))];
  return make("div", `aside ${due ? "rule" : "wasted"}`, head, make("div", "request", searchable(action.request)));
}

function drawMisfire(misfire) {
  const head = [make("b", "label", "Counter-example"), make("small", "", searchable(misfire.rule))];
  const box = make("div", "aside misfire", head, make("div", "request", searchable(misfire.note)));
  box.dataset.misfire = misfire.card;
  box.tabIndex = -1;
  return box;
}

function drawLeadUp(call, after) {
  const deployed = listed(call.deployed_actions, drawAction);
  return [
    listed(call.interruptions, (text) => make("p", "aside interruption", searchable(text))),
    call.user !== undefined && make("div", "aside", speech("User", call.user)),
    deployed.length && make("div", "aside", make("b", "", "Done by a deployed rule"), deployed),
    listed(call.misfires, drawMisfire),
    after && listed(call.rule_actions, drawRuleAction),
  ];
}

function drawCost(call, after, largest) {
  if (after && call.removed) return make("div", "cost number", make("b", "saving", "no model call"));
  const [usd, input, cached] = after
    ? [call.usd_after, call.input_tokens_after, call.cache_read_tokens_after]
    : [call.usd, call.input_tokens, call.cache_read_tokens];
  const about = call.estimated ? "~" : "";
  const sizes = `${about}${whole(input)} in · ${whole(call.output_tokens)} out`;
  const facts = dotted(cached && `${Math.round((100 * cached) / input)}% cached`, call.estimated && "estimated");
  const share = largest ? Math.min(1, (usd ?? 0) / largest) : 0;
  return make("div", "cost number", dollars(usd), costBar(share), make("small", "", sizes), make("small", "", facts));
}

function stateOf(call, after) {
  if (call.removed) return ["removed", after ? "done by" : "removable by"];
  return call.rule ? ["review", "needs review:"] : [""];
}

function drawCall(run, call, after, largest) {
  const [state, fate] = stateOf(call, after);
  const made = !(after && call.removed);
  const facts = dotted(fate && `${fate} ${call.rule}`, call.purpose, run.models.length > 1 && call.model);
  const body = [
    make("div", "", make("b", "label", call.label), make("small", "", searchable(facts))),
    made && call.cache_miss && make("p", "cache-miss", searchable(call.cache_miss.label)),
    made && call.text && speech("", call.text),
    listed(call.actions, drawAction),
  ];
  const number = linkTo({ run: run.rank, call: call.call }, "number", String(call.call));
  number.tabIndex = -1;
  const row = make("div", `call ${state}`, number, make("div", "", body), drawCost(call, after, largest));
  row.dataset.call = call.call;
  row.tabIndex = -1;
  return row;
}

function drawGap(count) {
  return count > 0 && make("p", "aside gap", `${counted(count, "call")} left out to keep this file small.`);
}

/** One block for each kept call: what led up to it, and its row. */
function drawCalls(run, after) {
  const largest = Math.max(...run.chart.before.usd);
  const drawn = [];
  let last = 0;
  for (const call of run.calls.values()) {
    const block = make("div", "call-block", drawLeadUp(call, after), drawCall(run, call, after, largest));
    block.dataset.block = call.call;
    drawn.push(drawGap(call.call - last - 1), block);
    last = call.call;
  }
  return [drawn, drawGap(run.before.calls - last)];
}
