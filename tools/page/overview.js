// The front view, but for its table: the answer, what a reader must know, and two charts.

const MOST_FINDINGS = 3, FEW_POINTS = 12, MOST_POINTS = 1500;

// The kernels to look at first, and a sentence about them. The order of the cases is that of `report`.
function conclusion() {
  const ranked = (test, weightOf) => data.kernels.filter(test).sort((a, b) => weightOf(b) - weightOf(a));
  const distinct = (rows) => new Set(rows.map((row) => row.kernel_id)).size;
  const some = (rows, one, many) =>
    `${distinct(rows)} of ${several(overview.kernels, "kernel")} ${distinct(rows) === 1 ? one : many}`;
  const costly = ranked((kernel) => kernel.verdict === "costly", (kernel) => kernel.est_lost_ns);
  const sampled = ranked((kernel) => kernel.verdict === "not_measured" && kernel.stall_pct >= 1,
                         (kernel) => kernel.est_total_ns * kernel.stall_pct);
  const unmeasured = data.kernels.filter((kernel) => kernel.verdict === "not_measured");
  const caused = unmeasured.filter((kernel) => kernel.cause);
  const lost = sum(costly, (kernel) => kernel.est_lost_ns);
  const besides = unmeasured.length > 0 && `${some(unmeasured, "was", "were")} not measured, and may lose time.`;
  if (!data.kernels.length)
    return { kernels: [], sentence: overview.is_static ? "No kernel was found." : "No kernel was launched." };
  if (costly.length)
    return { kernels: [...costly, ...sampled], besides,
             sentence: `${some(costly, "loses", "lose")} ` +
               (lost ? `an estimated ${time(lost)}, ${percent(100 * lost / overview.est_total_ns)} of the GPU's time,`
                     : "time") + " to local memory and calls." };
  if (sampled.length)
    return { kernels: sampled, sentence: `${some(sampled, "has", "have")} 1% or more of the samples in local memory and calls.`,
             besides: "They were sampled and not counted, so there is no estimate of lost time." };
  if (isStatic && !unmeasured.length)
    return { kernels: [], sentence: "No kernel has a local access or a call in its code." };
  if (isStatic)
    return { kernels: caused,
             sentence: some(unmeasured, ...unmeasured.some((kernel) => kernel.sites == null)
               ? ["may have", "may have"] : ["has", "have"]) + " local accesses or calls in the code.",
             besides: `Nothing was ${overview.is_static ? "run" : "counted"}, so what they cost is not known.` };
  return { kernels: [...caused, ...ranked((kernel) => kernel.verdict === "minor", (kernel) => kernel.est_lost_ns)], besides,
           sentence: `No ${unmeasured.length ? "measured " : ""}kernel loses 5% of its time to local memory and calls.` };
}

// What a kernel loses, by the best evidence that there is.
function lossPhrase(kernel) {
  if (kernel.est_lost_pct != null)
    return kernel.est_lost_ns == null ? `est. ${percent(kernel.est_lost_pct)} of its time lost`
      : `est. ${time(kernel.est_lost_ns)} lost, ${percent(kernel.est_lost_pct)} of its time`;
  if (kernel.stall_pct != null) return `${percent(kernel.stall_pct)} of its samples`;
  return kernel.sites > 0 && `${several(kernel.sites, "local site")}, ${kernel.sites_in_loops} in loops`;
}

function finding(kernel) {
  return make("li", {},
    make("p", { class: "facts" }, make("strong", { class: "name" }, kernelLink(kernel)), badge(kernel.verdict),
      kernel.cause && make("span", {}, kernel.cause_source === "sites" && "most sites: ", make("b", {}, kernel.cause)),
      make("span", {}, lossPhrase(kernel))),
    whoseLine(kernel),
    // Any other kernel's first advice only says what its verdict means.
    kernel.verdict === "costly" && adviceOf(kernel).slice(0, 1).map((row) => note(row.advice)));
}

function drawAnswer() {
  const { kernels, sentence, besides } = conclusion();
  fill(byId("answer"), viewTitle(sentence), besides && note(besides),
    kernels.length > 0 && make("ol", { class: "findings" }, kernels.slice(0, MOST_FINDINGS).map(finding)),
    data.remarks.length > 0 && make("ul", { id: "remarks", class: "quiet" },
                                    data.remarks.map((remark) => make("li", {}, remark.sentence))));
}

function drawScatter() {
  const plotted = data.kernels.filter((kernel) => kernel.est_total_ns > 0 && kernel.sectors != null)
    .sort((a, b) => b.est_lost_ns - a.est_lost_ns);
  const points = plotted.slice(0, MOST_POINTS).map((kernel) => ({
    x: kernel.est_total_ns, y: kernel.sectors * kernel.launches, class: kernel.verdict,
    // Kernels that lose nothing crowd on one line, where a label could be that of any.
    label: kernel.est_lost_ns > 0 || kernel.sectors > 0 || plotted.length <= FEW_POINTS ? kernel.label : null,
    tip: `${kernel.label}: ${time(kernel.est_total_ns)}, ${kernel.verdict}`, address: kernel.address }));
  if (!points.some((point) => point.y > 0)) return;
  const verdicts = [...new Set(points.map((point) => point.class))];
  fill(byId("scatter"), make("h2", {}, "Time against local traffic"),
    chart({ points,
            across: { scale: logScale(points.map((point) => point.x)), format: time, title: "GPU time" },
            up: { scale: logScale(points.map((point) => point.y)), format: count, title: "local sectors, all launches" } }),
    make("p", { class: "facts key" }, verdicts.map((verdict) => make("span", { class: verdict }, "\u25cf ", verdict)),
         plotted.length > points.length && make("span", {}, `${points.length} of ${plotted.length} kernels`)));
}

function drawCauses() {
  const isCounted = !isStatic && data.causes.some((row) => row.sectors > 0);
  const weightOf = (row) => isCounted ? row.sectors * rowsOf(row)[0].shown_launches : isStatic ? row.sites : 0;
  const bars = [...groupBy(data.causes, trafficCause)].map(([name, rows]) => ({ name, value: sum(rows, weightOf) }))
    .filter((bar) => bar.value > 0).sort((a, b) => b.value - a.value);
  const all = sum(bars, (bar) => bar.value);
  if (!bars.length) return;
  fill(byId("causes"), make("h2", {}, isCounted ? "Local traffic by cause" : "Local sites by cause"),
    meters(bars.map((bar) => ({ ...bar, text: `${count(bar.value)} (${percent(100 * bar.value / all)})` }))),
    note(!isCounted ? "Instructions in the code, executed or not."
         : data.kernels.some((kernel) => kernel.places > 1) ? "Sectors, each kernel's where it takes the longest."
         : "Sectors, over all launches."));
}

function totals() {
  return several(overview.kernels, "kernel") + (!overview.kernels ? ""
    : overview.is_static ? ` for ${overview.architectures}, inspected and not run`
    : `, ${several(overview.launches ?? 0, "launch", "launches")}, ` +
      `${overview.est_total_ns == null ? "not timed," : time(overview.est_total_ns)} on ${plain(overview.devices)}`) +
    (overview.runs > 1 ? `, over ${overview.runs} runs; the command is the first one's` : "");
}

function drawOverview() {
  byId("command").textContent = byId("command").title = overview.command;
  byId("totals").textContent = totals();
  drawAnswer();
  drawScatter();
  drawCauses();
}
