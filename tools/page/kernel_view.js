// One kernel: its verdict, and under it its details, its source or its sweep.

const CAUSE_SOURCES = { sass: "by the counts at each instruction", samples: "by the samples",
                        code: "the only candidate in the code", sites: "by its sites in the code; nothing was run" };
const VERDICTS = { costly: "loses an estimated 5% or more", minor: "loses under 5%, by the estimate",
                   none: "no local access and no call", never_executed: "no local access or call ran",
                   not_measured: "its cost is not known" };

// Each of `facts` is false, or a title, a value, and a word on it.
const factList = (kind, facts) => make("dl", { class: kind }, facts.filter(Boolean).map(([title, value, aside]) =>
  make("div", {}, make("dt", {}, title), make("dd", {}, make("b", {}, value), " ", make("span", {}, aside)))));

function verdictFacts(kernel) {
  return factList("answer", [
    ["Verdict", make("span", { class: kernel.verdict }, kernel.verdict), VERDICTS[kernel.verdict]],
    kernel.cause != null &&
      [kernel.cause_source === "sites" ? "Most sites" : "Cause", kernel.cause, CAUSE_SOURCES[kernel.cause_source] ?? "undecided"],
    kernel.est_lost_pct > 0 && ["Time lost, estimated", ...kernel.est_lost_ns == null
      ? [percent(kernel.est_lost_pct), "of its time"] : [time(kernel.est_lost_ns), `${percent(kernel.est_lost_pct)} of its time`]],
    kernel.samples > 0 &&
      ["Sampled", percent(kernel.stall_pct), `of ${several(kernel.samples, "sample")} are in local memory and calls`],
    kernel.est_total_ns != null && ["GPU time", time(kernel.est_total_ns), `${percent(kernel.gpu_time_pct)} of all`]]);
}

function stackFact({ stack_bytes: bytes, stack_bounded: isBounded }) {
  if (isBounded === 0) return ["Stack", "unbounded", "recursion or alloca" + (bytes ? `; at least ${bytes} bytes` : "")];
  return ["Stack", bytes == null ? "unknown" : `${bytes} bytes`];
}

function figures(kernel) {
  const perLaunch = (title, value) => value != null && [title, count(value), "a launch"];
  const slowest = [kernel.slowest_host, `GPU ${kernel.slowest_device}`].filter(Boolean).join(", ");
  return panel("Figures", factList("figures", [
    kernel.launches != null && ["Launches", count(kernel.launches), `${count(kernel.timed_launches)} timed`],
    kernel.mean_ns != null && ["Mean", time(kernel.mean_ns)],
    kernel.spread_pct != null && ["Spread", percent(kernel.spread_pct),
      `${time(kernel.least_mean_ns)} to ${time(kernel.most_mean_ns)}, over ${kernel.timed_places} runs or GPUs`],
    kernel.slowest != null && ["Slowest", kernel.slowest, slowest],
    ["Registers", plain(kernel.registers)],
    stackFact(kernel),
    (kernel.achieved_occupancy ?? kernel.theoretical_occupancy) != null && ["Occupancy", percent(kernel.achieved_occupancy),
      `of ${percent(kernel.theoretical_occupancy)}` +
      (kernel.occupancy_limiter ? `, limited by ${kernel.occupancy_limiter.replaceAll("+", " and ")}` : "")],
    kernel.sites > 0 && ["Local sites", count(kernel.sites),
      `${kernel.sites_in_loops} in loops` + (kernel.spill_sites == null ? "" : `; ${several(kernel.spill_sites, "spill")}`)],
    perLaunch("Local loads", kernel.local_loads), perLaunch("Local stores", kernel.local_stores),
    perLaunch("Calls", kernel.calls) || perLaunch("Calls, estimated", kernel.est_calls)]),
    kernel.missing_reason && note(`Not measured: ${kernel.missing_reason}.`),
    kernel.places > 1 && note("The advice and the tables are of ", kernel.shown_run,
      kernel.shown_device != null && `, GPU ${kernel.shown_device}`, ", where it takes the longest in all."));
}

function advice(kernel) {
  const given = adviceOf(kernel).map((row) => row.advice);
  const sentences = [
    kernel.cause_reason && !given.some((text) => text.includes(kernel.cause_reason)) &&
      `The main cause is ${kernel.cause}; ${kernel.cause_reason}.`,
    kernel.vendor && `It is from ${kernel.vendor}, so its code is not yours to change.`,
    ...given, kernel.limiter_sentence && `Other limiter: ${kernel.limiter_sentence}.`].filter(Boolean);
  const won = sweepsOf(kernel).filter((sweep) => sweep.winner);
  return (sentences.length > 0 || won.length > 0) && panel("Advice",
    won.map((sweep) => decision(sweep, make("a", { href: `${kernel.address}/sweep` }, "From the sweep"))),
    make("ul", { class: "advice" }, sentences.map((sentence) => make("li", {}, sentence))));
}

const functionColumn = (kernel) => words("function", "function", {
  kind: "long", content: (row) => breakable(row.function === kernel.kernel ? kernel.label : plain(row.function)) });
const TRAFFIC_COLUMNS = [figure("sectors", "sectors", count), figure("sites", "sites", count),
                         figure("loads", "loads", count), figure("stores", "stores", count)];

function stalls(kernel, rows) {
  const causeOf = (row) => row.cause ?? "other code";
  return panel("Where the time goes, by samples",
    meters([...groupBy(rows, causeOf)].map(([name, some]) => {
      const value = sum(some, (row) => row.stall_pct);
      return { name, value, text: percent(value), isRest: some[0].cause == null };
    }).sort((a, b) => a.isRest - b.isRest || b.value - a.value)),
    table(rows, [words("cause", "cause", { value: causeOf }), functionColumn(kernel),
                 figure("samples", "samples", count), figure("share", "stall_pct", percent)]));
}

function traffic(kernel, rows) {
  const causeOf = (row) => trafficCause(row) + (row.across_call ? " across a call" : "");
  return panel(rows.some((row) => row.sectors != null) ? "Traffic by cause, for each launch" : "Sites by cause",
    table(rows, [words("cause", "cause", { value: causeOf }), functionColumn(kernel), ...TRAFFIC_COLUMNS]),
    rows.some((row) => trafficCause(row) !== row.cause) &&
      note("What is not placed was counted for the whole kernel, and not at any instruction."));
}

function lines(kernel, rows) {
  return panel("Source lines",
    table(rows, [words("line (< inlined at)", "line", { kind: "long", content: (row) => lineLinks(kernel, row.line) }),
                 words("cause", "cause"), figure("samples", "samples", count), ...TRAFFIC_COLUMNS]),
    rows[0].lines > rows.length && note(`The first ${rows.length} of ${rows[0].lines}; `,
                                        code(`spillscope show --all RECORDING ${kernel.kernel_id}`), " lists them all."));
}

// A function's callees are listed once, where it first appears.
function callTree(callsFrom, caller, listed) {
  listed.add(caller);
  return callsFrom.has(caller) && make("ul", {}, callsFrom.get(caller).map((call) => {
    const facts = [call.calls != null ? several(call.calls, "call")
                     : call.est_calls != null ? `an estimated ${several(call.est_calls, "call")}`
                     : call.sites != null ? several(call.sites, "site") : "a possible target",
                   call.instructions != null && `${count(call.instructions)} instructions each`,
                   call.accesses > 0 && `${count(call.accesses)} local accesses each`,
                   !["direct", "indirect_target"].includes(call.kind) && call.kind,
                   listed.has(call.callee) && callsFrom.has(call.callee) && "see above"];
    return make("li", {}, make("span", { class: "name" }, breakable(call.callee ?? "through a pointer")),
      make("span", { class: "quiet" }, " " + facts.filter(Boolean).join(", ")),
      !listed.has(call.callee) && callTree(callsFrom, call.callee, listed));
  }));
}

const calls = (kernel, rows) => panel("Calls", callTree(groupBy(rows, (row) => row.caller), kernel.kernel, new Set()));

function detailsView(kernel) {
  const parts = [[stalls, stallsOf], [traffic, causesOf], [lines, linesOf], [calls, callsOf]];
  return [advice(kernel), figures(kernel),
          parts.map(([part, partRowsOf]) => partRowsOf(kernel).length > 0 && part(kernel, partRowsOf(kernel)))];
}

// `name` is what follows the kernel's id and a slash in the address.
function kernelView(kernel, name, query) {
  const views = [["", "Details", detailsView], ["source", "Source", sourceView],
                 sweepsOf(kernel).length > 0 && ["sweep", "Sweep", kernelSweepView]].filter(Boolean);
  const [current, , view] = views.find(([own]) => own === name) ?? views[0];
  const addressOf = (own) => kernel.address + (own && `/${own}`);
  const about = (title, text) => text != null && make("span", {}, `${title} `, code(breakable(String(text))));
  return [
    make("section", { class: "tabbed" },
      viewTitle(make("span", { class: "name" }, breakable(kernel.label))),
      verdictFacts(kernel),
      make("p", { class: "facts quiet" }, about("id", kernel.kernel_id), about("from", kernel.origin),
           about("NVTX range", kernel.nvtx_range), rowsOf(kernel).length > 1 && about("GPU", kernel.device)),
      kernel.kernel !== kernel.label && make("details", { class: "quiet" }, make("summary", {}, "Whole name"),
                                             code(breakable(kernel.kernel))),
      make("nav", { "aria-label": "Views of this kernel" },
           tabs(views.map(([own, title]) => [title, addressOf(own)]), addressOf(current)))),
    view(kernel, query)];
}
