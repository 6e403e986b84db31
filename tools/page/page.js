// The report. Only a page of the kernel table and one kernel's details are drawn at a time.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const overview = data.overview[0];
const PAGE_ROWS = 200, MOST_POINTS = 1500;
const view = { key: null, direction: -1, rows: PAGE_ROWS, chosen: null };

const columns = [
  ["id", "kernel_id"], ["kernel", "label"], ["NVTX range", "nvtx_range"], ["time", "gpu_time_pct", percent],
  ["launches", "launches", count], ["mean", "mean_ns", time], ["regs", "registers", plain],
  ["stack", "stack_bytes", plain], ["occupancy", "achieved_occupancy", percent],
  ["sites", "sites", count], ["loads", "local_loads", count], ["stores", "local_stores", count],
  ["calls", "calls", count], ["est. lost", "est_lost_ns", time],
  [overview.is_static ? "most sites" : "cause", "cause"], ["verdict", "verdict"],
].filter(([, key]) => (key !== "sites" || overview.is_static) && data.kernels.some((row) => row[key] != null));

function groupByKernel(rows) {
  const groups = new Map();
  for (const row of rows) {
    if (!groups.has(row.kernel_id)) groups.set(row.kernel_id, []);
    groups.get(row.kernel_id).push(row);
  }
  return (kernel) => groups.get(kernel.kernel_id) || [];
}
const [causesOf, callsOf, linesOf, sweepOf, adviceOf, stallsOf] =
  [data.causes, data.calls, data.lines, data.sweep, data.advice, data.stalls].map(groupByKernel);

function compare(a, b) {
  const [left, right] = [a[view.key], b[view.key]];
  if (left == null || right == null) return (left == null) - (right == null);
  return view.direction * (left < right ? -1 : left > right ? 1 : 0);
}

function sortBy(key, isNumber) {
  view.direction = view.key === key ? -view.direction : isNumber ? -1 : 1;
  view.key = key;
  drawKernels();
  document.querySelector("th[aria-sort] button").focus();
}

function drawKernels() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const found = data.kernels.filter((kernel) => words.every((word) => kernel.searched.includes(word)));
  if (view.key) found.sort(compare);
  const order = view.direction > 0 ? "ascending" : "descending";
  byId("kernels").replaceChildren(make("table", {},
    make("thead", {}, make("tr", {}, columns.map(([title, key, format]) =>
      make("th", { class: format ? "number" : null, "aria-sort": key === view.key ? order : null },
           make("button", { type: "button", onclick: () => sortBy(key, format) }, title))))),
    make("tbody", {}, found.slice(0, view.rows).map((kernel) =>
      make("tr", { class: kernel === view.chosen ? "chosen" : null, tabindex: 0, title: kernel.kernel,
                   onclick: () => choose(kernel, true),
                   onkeydown: (event) => event.key === "Enter" && choose(kernel, true) },
           cellsOf(kernel, columns))))));
  byId("count").textContent = `${Math.min(view.rows, found.length)} of ${found.length} shown.`;
  byId("more").hidden = found.length <= view.rows;
}

function drawScatter() {
  const points = data.kernels.filter((kernel) => kernel.est_total_ns > 0 && kernel.sectors != null)
    .slice(0, MOST_POINTS).map((kernel) => ({
      x: kernel.est_total_ns, y: kernel.sectors * kernel.launches, class: kernel.verdict,
      tip: `${kernel.label}: ${time(kernel.est_total_ns)}, ${kernel.verdict}`, action: () => choose(kernel, true),
    }));
  byId("scatter").parentElement.hidden = !points.length;
  if (points.length)
    byId("scatter").append(chart(points,
      { scale: logScale(points.map((point) => point.x)), format: time, title: "GPU time; red is costly" },
      { scale: logScale(points.map((point) => point.y)), format: count, title: "local sectors, all launches" }));
}

function drawCauses() {
  const isCounted = data.causes.some((row) => row.sectors != null);
  const totals = new Map();
  for (const kernel of data.kernels)
    for (const row of causesOf(kernel))
      totals.set(row.cause, (totals.get(row.cause) || 0) + (isCounted ? row.sectors * kernel.launches : row.sites));
  const sorted = [...totals].filter(([, total]) => total > 0).sort((a, b) => b[1] - a[1]);
  const all = sorted.reduce((sum, [, total]) => sum + total, 0);
  byId("causes").append(
    make("p", { class: "quiet" }, !sorted.length ? "No local traffic was seen."
      : isCounted ? "Sectors, over all launches." : "Static: instructions in the code, executed or not."),
    make("div", { class: "meters" }, sorted.map(([cause, total]) => [
      make("span", {}, cause), make("div", { class: "meter", style: `width: ${100 * total / sorted[0][1]}%` }),
      make("span", { class: "number" }, `${count(total)} (${percent(100 * total / all)})`)])));
}

const several = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

// A function's callees are listed once, where it first appears.
function callTree(calls, caller, listed) {
  listed.add(caller);
  return make("ul", {}, calls.filter((call) => call.caller === caller).map((call) => {
    const facts = [call.calls != null ? several(call.calls, "call")
                     : call.est_calls != null ? `an estimated ${several(call.est_calls, "call")}`
                     : call.sites != null ? several(call.sites, "site") : "a possible target",
                   call.instructions != null && `${count(call.instructions)} instructions each`,
                   call.accesses > 0 && `${count(call.accesses)} local accesses each`,
                   !["direct", "indirect_target"].includes(call.kind) && call.kind,
                   listed.has(call.callee) && call.callee && "see above"];
    return make("li", {}, make("span", { class: "name" }, call.callee ?? "through a pointer"),
      make("span", { class: "quiet" }, " " + facts.filter(Boolean).join(", ")),
      !listed.has(call.callee) && callTree(calls, call.callee, listed));
  }));
}

function sweepSection(variants) {
  const limits = variants.filter((row) => row.variant === "limit" && row.mean_ns != null);
  const winner = variants.find((row) => row.is_winner);
  const curves = [["time", (row) => row.mean_ns, time], ["achieved occupancy", (row) => row.achieved_occupancy, percent],
                  ["local loads and stores", (row) => row.local_loads == null ? null : row.local_loads + row.local_stores, count]];
  return [
    make("h3", {}, "Register limits"),
    make("p", { class: winner ? "winner" : "quiet" },
         winner ? `${winner.speedup.toFixed(2)} times as fast with ${winner.line_to_write}` : "No winner."),
    make("div", { class: "panels" }, curves.map(([title, valueOf, format]) => {
      const points = limits.filter((row) => valueOf(row) != null).map((row) => ({
        x: row.register_limit, y: valueOf(row), class: row.is_winner ? "winner" : null, tip: format(valueOf(row)) }));
      return points.length > 0 && chart(points,
        { scale: linearScale(points.map((point) => point.x), false), format: plain, title: "register limit" },
        { scale: linearScale(points.map((point) => point.y), true), format, title },
        { width: 380, height: 190, joined: true });
    })),
    table(variants, [["variant", "variant"], ["limit", "register_limit", plain], ["regs", "registers", plain],
                     ["stack", "stack_bytes", plain], ["occupancy", "achieved_occupancy", percent],
                     ["loads", "local_loads", count], ["stores", "local_stores", count], ["mean", "mean_ns", time],
                     ["remark", "reason"]], (row) => row.is_winner ? "winner" : null)];
}

const SOURCES = { sass: "by the counts at each instruction", samples: "by the samples",
                  code: "the only candidate in the code", sites: "by its sites in the code; nothing was run" };

function findings(kernel) {
  const sentences = [
    kernel.cause_source && `Cause: ${kernel.cause}, ${SOURCES[kernel.cause_source]}.`,
    kernel.cause_reason && `The main cause is ${kernel.cause}; ${kernel.cause_reason}.`,
    kernel.samples && `${percent(kernel.stall_pct)} of its ${count(kernel.samples)} samples are in local memory and calls.`,
    kernel.other_limiter && `Other limiter: ${kernel.limiter_phrase.replace("%s", percent(kernel.other_limiter_pct))}.`,
  ].filter(Boolean);
  return sentences.length > 0 && make("p", {}, sentences.join(" "));
}

function choose(kernel, scrolls) {
  const counts = [["sites", "sites", count], ["loads", "loads", count], ["stores", "stores", count],
                  ["sectors", "sectors", count]];
  const part = (title, rows, draw) => rows.length ? [make("h3", {}, title), draw(rows)] : [];
  view.chosen = kernel;
  drawKernels();
  byId("detail").replaceChildren(...[
    make("h2", {}, kernel.label, " ", make("span", { class: kernel.verdict }, kernel.verdict)),
    kernel.kernel !== kernel.label && make("p", { class: "name quiet" }, kernel.kernel),
    make("p", {}, `${plain(kernel.registers)} registers, a stack of ${plain(kernel.stack_bytes)} bytes`,
         kernel.stack_bounded === 0 && " and unbounded",
         kernel.launches != null && `; ${time(kernel.mean_ns)} a launch (${count(kernel.timed_launches)} of ` +
           `${count(kernel.launches)} timed); occupancy ${percent(kernel.achieved_occupancy)} of a possible ` +
           percent(kernel.theoretical_occupancy),
         kernel.est_lost_pct > 0 && `; an estimated ${percent(kernel.est_lost_pct)} lost`, "."),
    findings(kernel),
    kernel.missing_reason && make("p", { class: "quiet" }, `Not measured: ${kernel.missing_reason}.`),
    part("Advice", adviceOf(kernel), (rows) => make("ul", {}, rows.map((row) => make("li", {}, row.advice)))),
    sweepOf(kernel).length > 0 && sweepSection(sweepOf(kernel)),
    part("Where the time goes, by samples", stallsOf(kernel), (rows) =>
      table(rows.map((row) => ({ ...row, function: row.function === kernel.kernel ? kernel.label : row.function })),
            [["cause", "cause"], ["function", "function"], ["samples", "samples", count], ["share", "stall_pct", percent]])),
    part("Traffic by cause", causesOf(kernel), (rows) =>
      table(rows.map((row) => ({ ...row, cause: row.cause + (row.across_call ? " across a call" : ""),
                                 function: row.function === kernel.kernel ? kernel.label : row.function })),
            [["cause", "cause"], ["function", "function"], ...counts])),
    part("Calls", callsOf(kernel), (rows) => callTree(rows, kernel.kernel, new Set())),
    part("Source lines (< inlined at)", linesOf(kernel), (rows) =>
      table(rows, [["line", "line"], ["cause", "cause"], ...counts,
                   ...kernel.samples ? [["samples", "samples", count]] : []])),
  ].flat().filter(Boolean));
  if (scrolls) byId("detail").scrollIntoView({ block: "nearest" });
}

function start() {
  for (const kernel of data.kernels)
    kernel.searched = [kernel.kernel_id, kernel.kernel, kernel.cause, kernel.verdict, kernel.nvtx_range]
      .join(" ").toLowerCase();
  document.title = `spillscope: ${overview.command}`;
  byId("command").textContent = overview.command;
  byId("totals").textContent = `${overview.kernels} kernels` + (overview.is_static
    ? ` for ${overview.architectures}, inspected and not run`
    : `, ${count(overview.launches ?? 0)} launches, ${time(overview.est_total_ns)} on ${plain(overview.devices)}`);
  byId("remarks").append(...data.remarks.map((remark) => make("li", {}, remark.sentence)));
  byId("search").oninput = drawKernels;
  byId("more").onclick = () => { view.rows += 5 * PAGE_ROWS; drawKernels(); };
  drawScatter();
  drawCauses();
  drawKernels();
  const first = data.kernels.find((kernel) => kernel.kernel_id === location.hash.slice(1)) ||
    data.kernels.reduce((worst, kernel) => kernel.est_lost_ns > worst.est_lost_ns ? kernel : worst, data.kernels[0]);
  if (first) choose(first, false);
}

start();
