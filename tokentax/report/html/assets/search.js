// Find a text in the runs, and mark it. What is searched is what the viewer draws with `searchable`.

const searchable = (text, className = "") => text && make("span", `searchable ${className}`, text);
const withoutCounts = (items = []) => items.filter((item) => typeof item !== "number");
const loggedActions = (call) => [...withoutCounts(call.deployed_actions), ...withoutCounts(call.actions)];

function namesInRuns() {
  const names = new Set();
  for (const run of runs.values()) {
    for (const call of run.calls.values()) {
      names.add(call.rule);
      for (const action of loggedActions(call)) names.add(action.tool);
    }
  }
  return names;
}

const toolsAndRules = namesInRuns();

/** A tool's or a rule's name matches whole and in its own case: Read is not "already", nor rule-1 rule-12. */
function patternOf(query) {
  const text = query.trim();
  if (!text) return undefined;
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const isName = toolsAndRules.has(text) || /^rule-\d+$/.test(text);
  return isName ? new RegExp(`(?<!\\w)(${literal})(?!\\w)`) : new RegExp(`(${literal})`, "i");
}

function textsOfCall(call, after) {
  const texts = [call.user, call.rule, call.purpose, ...(call.interruptions ?? [])];
  if (!(after && call.removed)) texts.push(call.text, call.cache_miss?.label);
  for (const action of loggedActions(call)) texts.push(action.tool, action.request, action.result, action.failed && "failed");
  for (const misfire of call.misfires ?? []) texts.push(misfire.rule, misfire.note);
  if (after) {
    for (const action of withoutCounts(call.rule_actions)) texts.push(action.rule, action.request);
  }
  return texts;
}

const textsOfRun = (run) => [run.title, run.agent, run.outcome, run.id, run.task, run.path, ...run.models];

/** By each run that matches, in the list's order, the numbers of its matching calls. Without a pattern, nothing. */
function matchesOf(pattern, after) {
  const matches = new Map();
  if (!pattern) return matches;
  const holds = (text) => text && pattern.test(text);
  for (const run of listedRuns) {
    const numbers = [];
    for (const call of run.calls.values()) {
      if (textsOfCall(call, after).some(holds)) numbers.push(call.call);
    }
    if (numbers.length || textsOfRun(run).some(holds)) matches.set(run, numbers);
  }
  return matches;
}

/** The match that follows a view's call, or with a step of -1 precedes it. It goes on through the runs, and round. */
function nextMatch(matches, view, step) {
  const all = [];
  for (const [run, numbers] of matches) {
    const order = listedRuns.indexOf(run);
    for (const call of numbers.length ? numbers : [0]) all.push({ run: run.rank, call, order });
  }
  if (step < 0) all.reverse();
  const order = listedRuns.indexOf(runs.get(view.run));
  const next = all.find((match) => step * (match.order - order || match.call - view.call) > 0) ?? all[0];
  return next && { run: next.run, call: next.call };
}

const PREVIEW_CHARS = 200;
const CHARS_BEFORE_A_MATCH = 8;

/** The start of a long text, or the part of it that holds the first match. */
function previewOf(text, pattern) {
  const start = pattern ? text.search(pattern) - CHARS_BEFORE_A_MATCH : 0;
  if (start <= 0) return text.slice(0, PREVIEW_CHARS);
  return `…${text.slice(start, start + PREVIEW_CHARS)}`;
}

/** Mark the pattern within an element, in place of any earlier marks. */
function highlight(element, pattern) {
  for (const preview of element.querySelectorAll(".preview")) {
    preview.textContent = previewOf(preview.closest("details").querySelector("pre").textContent, pattern);
  }
  for (const part of element.querySelectorAll(".searchable")) {
    const pieces = pattern ? part.textContent.split(pattern) : [part.textContent];
    if (pieces.length === 1 && !part.firstElementChild) continue;
    fill(part, pieces.map((piece, position) => (position % 2 ? make("mark", "", piece) : piece)));
  }
}
