// Sweeps: the decision for the whole program, and each kernel's variants.

// A sweep is one kernel's consecutive rows. A merged recording can have several of one kernel.
const sweeps = [];
for (let first = 0; first < data.sweep.length; first += sweeps.at(-1).rows.length) {
  const rows = data.sweep.slice(first, first + Math.max(1, data.sweep[first]._variants));
  sweeps.push({ kernel_id: rows[0].kernel_id, rows, winner: rows.find((row) => row.is_winner),
                wasRun: rows.some((row) => row.mean_ns != null) });
}
const sweepsOf = byKernel(sweeps);

const MOST_CHARTED_SWEEPS = 12, STANDARD_ERRORS = 3;

const RESULTS = {
  identical: "Its results are identical to the shipped kernel's.",
  unrepeatable: "The shipped kernel does not repeat its own results; where it does, this one's are identical.",
  not_compared: "Its results were not compared with the shipped kernel's.",
};

// Release 0.1.0 could take the end of the word "errors" for the compiler's message.
const remarkOf = (row) => row.reason === "it does not compile: s"
  ? "it does not compile; the compiler's message was not kept" : row.reason;

const variantName = (row) => row.variant === "limit" ? `limit ${row.register_limit}` : row.variant;

// By the rule of the text, in sweep_report.c. Only a sound run can be said to be within the noise.
function whyNothingWon({ rows, wasRun }) {
  const control = rows.find((row) => row.variant === "control");
  const variants = rows.filter((row) => row !== control);
  const sound = variants.filter((row) => row._is_sound);
  if (!wasRun) return `Not swept: ${remarkOf(rows[0])}.`;
  if (!rows[0]._has_control) return "No winner: there is no sound control run to compare with.";
  if (!sound.length) return "No winner: no variant has a sound run to compare.";
  const noise = time(Math.max(control.noise_ns, STANDARD_ERRORS * Math.sqrt(
    most(sound.filter((row) => row.mean_ns < control.mean_ns), (row) => row._variance))));
  return sound.length < variants.length
    ? `No winner among the sound runs: none is faster by more than the noise of ${noise}.`
    : `No winner: nothing is faster by more than the noise of ${noise}.`;
}

// What to write, with the line itself as code.
function change({ change, line_to_write: line }) {
  const sentence = change ?? (line && `Write ${line}`);
  return sentence && make("p", { class: "change" },
    line ? sentence.split(line).map((part, index) => [index > 0 && code(line), part]) : sentence);
}

function decision(sweep, ...lead) {
  const row = sweep.winner;
  if (!row) return note(whyNothingWon(sweep));
  return [
    make("p", { class: "facts" }, lead,
      make("b", { class: "winner" }, `${row.speedup.toFixed(2)} times as fast`),
      make("span", {}, `${variantName(row)}: ${time(row.shipped_ns)} \u2192 ${time(row.mean_ns)} a launch`,
           row.saved_ns != null && `, ${time(row.saved_ns)} saved in all`),
      badge(row.results === "identical" ? "verified" : "unverified")),
    change(row), note(RESULTS[row.results] ?? RESULTS.not_compared)];
}

function limitChart(rows, key, title, format, level, top) {
  const limits = rows.filter((row) => row.variant === "limit" && row[key] != null);
  const points = limits.map((row) => ({
    x: row.register_limit, y: row[key], label: format(row[key]),
    class: row.is_winner ? "winner" : row._is_sound && row.results !== "different" ? null : "unsound",
    tip: [`${variantName(row)}: ${format(row[key])}`, remarkOf(row)].filter(Boolean).join("; ") }));
  return points.length > 0 && chart({
    points: [...points].sort((a, b) => (b.class === "winner") - (a.class === "winner")),
    line: points.filter((point) => point.class !== "unsound"), level,
    across: { scale: scaleBetween(points.map((point) => point.x)), format: plain, title: "register limit" },
    up: { scale: scaleFromZero([...points.map((point) => point.y), top]), title,
          format: (tick) => format(tick).replace(/\.?0+(?=\u00d7)/, "") } });
}

function sweepCharts({ rows }, kernel) {
  const [key, kind] = rows.some((row) => row.variant === "limit" && row.achieved_occupancy != null)
    ? ["achieved_occupancy", "achieved"] : ["theoretical_occupancy", "theoretical"];
  const charts = [limitChart(rows, "speedup", "speed", factor, 1, 1),
                  limitChart(rows, key, `${kind} occupancy`, percent, kernel[key], 100)].filter(Boolean);
  return charts.length > 0 && [
    make("div", { class: "pair" }, charts),
    note(`Dashed: as shipped, with ${plain(rows[0].shipped_registers)} registers and ${time(rows[0].shipped_ns)} a launch.`)];
}

function variantTable({ rows }, kernel) {
  // A variant's row does not say whether its stack is bounded, so the shipped kernel's speaks for it.
  const stack = (bytes) => bytes != null && kernel.stack_bounded === 0 ? "unbounded" : plain(bytes);
  return table(rows, [
    words("variant", "variant", { value: variantName }), figure("speed", "speedup", factor),
    figure("mean", "mean_ns", time), figure("regs", "registers", plain), figure("stack", "stack_bytes", stack),
    figure("max occ.", "theoretical_occupancy", percent), figure("occ.", "achieved_occupancy", percent),
    figure("loads", "local_loads", count), figure("stores", "local_stores", count),
    words("method", "method"), words("results", "results"),
    words("remark", "reason", { kind: "long", text: (remark) => remark ?? "",
                                value: (row) => row.is_winner ? "winner" : remarkOf(row) }),
  ], (row) => ({ class: row.is_winner ? "winner" : null }));
}

const kernelSweepView = (kernel) => sweepsOf(kernel).map((sweep) => make("section", {},
  decision(sweep), sweep.wasRun && [sweepCharts(sweep, kernel), variantTable(sweep, kernel)]));

function wholeProgram() {
  const total = data.sweep_total?.[0];
  if (!total?.shipped_ns || !total.applied_ns) return null;
  const gain = total.shipped_ns / total.applied_ns;
  return make("p", { id: "whole" }, `The whole program's GPU time: ${time(total.shipped_ns)} as shipped, and `,
              `${time(total.applied_ns)} with the winners applied, `,
              make("b", { class: gain > 1 && "winner" }, `${gain.toFixed(2)} times as fast`), ".");
}

function sweepView() {
  const kernelOf = (sweep) => rowsOf(sweep)[0];
  const link = (sweep) => kernelLink(kernelOf(sweep), "/sweep");
  const kernelsIn = (some) => new Set(some.map((sweep) => sweep.kernel_id)).size;
  const won = sweeps.filter((sweep) => sweep.winner).sort((a, b) => (b.winner.saved_ns ?? 0) - (a.winner.saved_ns ?? 0));
  const others = sweeps.filter((sweep) => !sweep.winner);
  const swept = kernelsIn(sweeps.filter((sweep) => sweep.wasRun));
  return [
    make("section", {},
      viewTitle(won.length ? `A faster variant wins for ${kernelsIn(won)} of ${several(swept, "swept kernel")}.`
                : swept ? `No variant wins, for ${several(swept, "swept kernel")}.` : "No kernel could be swept."),
      wholeProgram(),
      make("ol", { class: "findings" }, won.map((sweep) =>
        make("li", {}, decision(sweep, make("strong", { class: "name" }, link(sweep)))))),
      data.remarks.length > 0 && note("The recording as shipped has ",
        make("a", { href: "#all" }, several(data.remarks.length, "remark")), ".")),
    won.slice(0, MOST_CHARTED_SWEEPS).map((sweep) => {
      const charts = sweepCharts(sweep, kernelOf(sweep));
      return charts && panel(link(sweep), charts);
    }),
    others.length > 0 && panel("Kernels without a winner", table(others, [
      words("kernel", "kernel_id", { kind: "long", content: link }),
      words("why", "why", { kind: "long", value: whyNothingWon })]))];
}
