// A kernel's source, with figures beside each line. A page holds it only after `html --source`.

const HOTTEST_LINES = 5;

const lineName = (row) => `${fileName(row.file)}:${row.line}`;
const lineAddress = (kernel, name) => `${kernel.address}/source?${new URLSearchParams({ line: name })}`;

// A link for each place of an inlining chain, such as "a.cuh:3 < b.cu:7", that the page holds.
function lineLinks(kernel, chain) {
  const held = new Set(sourceOf(kernel).map(lineName));
  return chain.split(" < ").map((name, index) =>
    [index > 0 && " < ", held.has(name) ? make("a", { href: lineAddress(kernel, name) }, name) : name]);
}

function sourceFile(file, rows, columns, heatOf, wanted) {
  const skips = new Set(rows.filter((row, index) => index > 0 && row.line !== rows[index - 1].line + 1));
  return panel(make("span", { class: "name" }, breakable(file ?? "unknown file")),
    rows[0].warning && note(rows[0].warning),
    make("div", { class: "source" }, table(rows, columns, (row) => ({
      class: skips.has(row) && "skip", style: `--heat: ${heatOf(row)}`,
      ...lineName(row) === wanted && { "aria-current": "location", tabindex: -1 } }))));
}

function sourceView(kernel, query) {
  const rows = sourceOf(kernel);
  if (!rows.length)
    return panel("No source", data.source
      ? note("The page holds none for this kernel. It has that of the first 20 kernels that were built with ",
             code("-lineinfo"), "; ", code("spillscope annotate"), " shows any other.")
      : note("This page holds no source code. For one that does, with figures beside each line: ",
             code("spillscope html --source RECORDING")));
  const [key, unit] = rows.some((row) => row.samples > 0) ? ["samples", "sample"] : ["local_sites", "local site"];
  const top = most(rows, (row) => row[key]);
  const hottest = rows.filter((row) => row[key] > 0).sort((a, b) => b[key] - a[key]).slice(0, HOTTEST_LINES);
  const unlessNone = (format) => (value) => value ? format(value) : "";
  const columns = [
    figure("sites", "local_sites", unlessNone(plain), { help: "local accesses in the code" }),
    figure("samples", "samples", unlessNone(count)),
    figure("charged", "charged_samples", unlessNone(count),
           { help: "the samples that local accesses and calls caused" }),
    figure("live", "live_registers", unlessNone(plain), { help: "the most registers that are live at this line" }),
    figure("at peak", "defined_at_peak", unlessNone(plain),
           { help: "of the registers that are live at the kernel's peak, those set here" }),
    figure("line", "line", plain, { kind: "number id" }),
    words("source", "text", { kind: "text", text: (text) => text ?? "" })];
  const explained = withValues(columns, rows).filter((column) => column.help);
  return [
    (hottest.length > 0 || explained.length > 0) && make("section", {},
      hottest.length > 0 && make("p", { class: "facts" }, make("b", {}, `Most ${unit}s`), hottest.map((row) =>
        make("span", {}, make("a", { href: lineAddress(kernel, lineName(row)) }, lineName(row)), ` (${count(row[key])})`))),
      note(explained.map((column) => [make("b", {}, column.title), `: ${column.help}. `]))),
    [...groupBy(rows, (row) => row.file)].map(([file, lines]) =>
      sourceFile(file, lines, columns, (row) => top ? row[key] / top : 0, query.get("line")))];
}
