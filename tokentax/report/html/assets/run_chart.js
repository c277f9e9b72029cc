// Draw a run's prompt size and cost by call, and tell which call the pointer means.

const MAX_TICKS = 5;
const MIN_COLUMNS = 12;
const REACH_PX = 4;
const CHART_MARKS = { compactions: "compaction", pauses: "pause", misses: "cache miss" };

const seriesOf = (run, after) => (after && run.chart.after) || run.chart.before;
const columnOf = (run, call) => Math.floor((call - 1) / run.chart.calls_per_column);
const slotsOf = (run) => Math.max(MIN_COLUMNS, run.chart.before.usd.length);
const middleOf = (run, column) => percent((column + 0.5) / slotsOf(run));

function callRangeOf(run, column) {
  const width = run.chart.calls_per_column;
  return [column * width + 1, Math.min(run.before.calls, (column + 1) * width)];
}

/** The dearest call of a column that the file holds, if it holds any. */
function keptCallIn(run, column) {
  const [first, last] = callRangeOf(run, column);
  let dearest;
  for (let number = first; number <= last; number++) {
    const call = run.calls.get(number);
    if (call && (!dearest || call.usd > dearest.usd)) dearest = call;
  }
  return dearest;
}

/** Columns are filled and outlined, so that one call among thousands is still a pixel wide. */
function drawPlot(run, name, values, top) {
  const missed = new Set(name === "costs" ? run.chart.misses : []);
  const inset = values.length > 150 ? 0 : 0.12;
  const paths = { "left-out": "", kept: "", missed: "" };
  values.forEach((value, column) => {
    if (!value) return;
    let kind = keptCallIn(run, column) ? "kept" : "left-out";
    if (missed.has(column)) kind = "missed";
    paths[kind] += `M${column + inset} 100V${100 - (100 * value) / top}h${1 - 2 * inset}V100z`;
  });
  const shapes = Object.entries(paths).map(([kind, d]) => d && makeSvg("path", { class: kind, d }));
  return makeSvg("svg", { class: `plot ${name}`, viewBox: `0 0 ${slotsOf(run)} 100`, preserveAspectRatio: "none" }, shapes);
}

/** Both sides of the switch share one scale, so that the difference shows. */
function drawPanel(run, after, name, key, describe) {
  const values = seriesOf(run, after)[key];
  const top = Math.max(...run.chart.before[key], ...seriesOf(run, true)[key]);
  const compactions = run.chart.compactions.map((column) => drawRule(run, column, "compactions"));
  const lines = makeSvg("svg", { class: "lines" }, compactions, makeSvg("line", { class: "cursor", y2: "100%" }));
  const caption = make("small", "", describe(Math.max(...values)));
  return [caption, make("div", "panel", drawPlot(run, name, values, top), lines)];
}

function drawRule(run, column, className) {
  const x = middleOf(run, column);
  return makeSvg("line", { class: className, x1: x, x2: x, y2: "100%" });
}

function tickStep(calls) {
  for (let power = 1; ; power *= 10) {
    const step = [power, 2 * power, 5 * power].find((each) => calls / each <= MAX_TICKS);
    if (step) return step;
  }
}

function drawAxis(run) {
  const pauses = run.chart.pauses.map((column) => makeSvg("circle", { class: "pauses", cx: middleOf(run, column), cy: 4, r: 3 }));
  const step = tickStep(Math.max(MIN_COLUMNS, run.before.calls));
  const ticks = [];
  for (const call of new Set([1, ...Array.from({ length: run.before.calls / step }, (_, n) => (n + 1) * step)])) {
    const column = columnOf(run, call);
    const anchor = column > 0.93 * slotsOf(run) ? "end" : "middle";
    ticks.push(makeSvg("text", { x: middleOf(run, column), y: 19, "text-anchor": anchor }, whole(call)));
  }
  return makeSvg("svg", { class: "axis" }, pauses, ticks);
}

function drawLegend(run) {
  const keys = Object.entries(CHART_MARKS).filter(([kind]) => run.chart[kind].length);
  if (run.calls.size < run.before.calls) keys.push(["left-out", "left out"]);
  return make("small", "marks", keys.map(([kind, name]) => make("span", kind, name)));
}

function drawRunChart(run, after) {
  const prompts = drawPanel(run, after, "prompts", "tokens", (most) => `Prompt size by call, up to ${whole(most)} tokens`);
  const costs = run.priced && drawPanel(run, after, "costs", "usd", (most) => `Cost by call, up to ${dollars(most)}`);
  return [make("div", "panels", prompts, costs, drawAxis(run)), drawLegend(run), make("small", "readout")];
}

/** The column under the pointer. Where columns are too thin to hit, it is the dearest within reach. */
function columnAt(run, after, event) {
  const { left, width } = event.currentTarget.getBoundingClientRect();
  const series = seriesOf(run, after);
  const values = run.priced ? series.usd : series.tokens;
  const columnsPerPx = slotsOf(run) / width;
  const under = Math.max(0, Math.min(values.length - 1, Math.floor((event.clientX - left) * columnsPerPx)));
  const reach = Math.floor(REACH_PX * columnsPerPx);
  let best = under;
  for (let column = under - reach; column <= under + reach; column++) {
    if (values[column] > values[best]) best = column;
  }
  return best;
}

function describeColumn(run, after, column) {
  const [first, last] = callRangeOf(run, column);
  const series = seriesOf(run, after);
  const name = first === last ? `Call ${whole(first)}:` : `Calls ${whole(first)}–${whole(last)}: up to`;
  const marks = Object.keys(CHART_MARKS).filter((kind) => run.chart[kind].includes(column));
  return dotted(
    `${name} ${whole(series.tokens[column])} tokens`,
    run.priced && dollars(series.usd[column]),
    ...marks.map((kind) => CHART_MARKS[kind]),
    !keptCallIn(run, column) && "left out",
  );
}

/** Put the chart's cursor on a call, or take it away for call 0. */
function pointAtCall(chart, run, call) {
  for (const cursor of chart.querySelectorAll(".cursor")) {
    cursor.setAttribute("visibility", call ? "visible" : "hidden");
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, middleOf(run, columnOf(run, call)));
  }
}

/** Fill `chart`, and call `openCall` with the number of each kept call that is clicked. */
function showRunChart(chart, run, after, openCall) {
  fill(chart, drawRunChart(run, after));
  const [panels, readout] = [".panels", ".readout"].map((selector) => chart.querySelector(selector));
  panels.addEventListener("pointermove", (event) => {
    const column = columnAt(run, after, event);
    readout.textContent = describeColumn(run, after, column);
    panels.classList.toggle("opens", Boolean(keptCallIn(run, column)));
  });
  panels.addEventListener("pointerleave", () => readout.replaceChildren());
  panels.addEventListener("click", (event) => {
    const column = columnAt(run, after, event);
    const call = keptCallIn(run, column);
    readout.textContent = describeColumn(run, after, column);
    if (call) openCall(call.call);
  });
}
