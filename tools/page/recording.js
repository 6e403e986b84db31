// The recording's tables, which html.c puts in the page, and the words that several views share.

const data = JSON.parse(byId("data").textContent);
const overview = data.overview[0];
// As in `report`: with nothing counted, the figures are those of the code.
const isStatic = Boolean(overview.is_static || overview.not_measured > 0 && !overview.counted);

function byKernel(rows = []) {
  const groups = groupBy(rows, (row) => row.kernel_id);
  return (kernel) => groups.get(kernel.kernel_id) ?? [];
}
const [rowsOf, causesOf, callsOf, linesOf, adviceOf, stallsOf, sourceOf] =
  [data.kernels, data.causes, data.calls, data.lines, data.advice, data.stalls, data.source].map(byKernel);

// One process has a row for each device that a kernel ran on, and the first has the plain address.
for (const kernel of data.kernels)
  kernel.address = `#${kernel.kernel_id}` + (rowsOf(kernel)[0] === kernel ? "" : `.${kernel.device}`);
const kernelsByAddress = new Map(data.kernels.map((kernel) => [kernel.address, kernel]));

const kernelLink = (kernel, view = "") =>
  make("a", { href: kernel.address + view, title: kernel.kernel }, breakable(kernel.label));

const fileName = (path) => path?.slice(path.lastIndexOf("/") + 1);

const isVaried = (key) => data.kernels.some((kernel) => kernel[key] !== data.kernels[0][key]);
const hasManyOrigins = isVaried("origin");

// Whose kernel it is and what launched it, for a list of kernels.
const whose = (kernel) => [hasManyOrigins && kernel.origin && `from ${fileName(kernel.origin)}`,
                           kernel.nvtx_range && `in ${kernel.nvtx_range}`].filter(Boolean).join(", ");
const whoseLine = (kernel) => whose(kernel) && make("small", {}, breakable(whose(kernel)));

// Traffic that only the counters saw has no sites, and so no cause.
const trafficCause = (row) => row.cause === "unknown" && !row.sites ? "not placed" : row.cause;

// The compiler's figure for an unbounded stack covers no recursion, and is often 0.
const stackColumn = figure("stack", "stack", (bytes) => bytes === Infinity ? "unbounded" : plain(bytes), {
  value: (row) => row.stack_bounded === 0 ? Infinity : row.stack_bytes, help: "bytes for each thread" });
