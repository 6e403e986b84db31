// The table of kernels: its columns, searching and sorting. It is drawn a page at a time.

const PAGE_ROWS = 200;

const hasEstimates = !isStatic || data.kernels.some((kernel) => kernel.est_lost_ns > 0);
const restsOnSamples = data.kernels.some((kernel) => kernel.verdict === "not_measured" && kernel.samples);

// The answer comes first. Of the figures, a phone shows only the time and the best evidence of cost.
const kernelColumns = withValues([
  words("kernel", "label", { kind: "kernel", content: (kernel) => [kernelLink(kernel), whoseLine(kernel)] }),
  words("verdict", "verdict", { kind: "verdict", content: (kernel) => badge(kernel.verdict) }),
  words(overview.is_static ? "most sites" : "cause", "cause", {
    kind: "cause", text: (cause, { verdict }) => cause ?? (["none", "never_executed"].includes(verdict) ? "" : plain(null)) }),
  hasEstimates && figure("est. lost", "est_lost_ns", time, { kind: "number cost", help: "to local memory and calls, over all launches" }),
  figure("sampled", "stall_pct", percent, { kind: restsOnSamples ? "number cost" : "number",
                                            help: "the share of its samples in local memory and calls" }),
  figure("time", "gpu_time_pct", percent, { kind: "number time", help: "its share of the GPU's time" }),
  ...isStatic ? [
    figure("spill sites", "spill_sites", count, { kind: hasEstimates || restsOnSamples ? "number" : "number cost",
                                                  help: "spill instructions in the code" }),
    figure("local sites", "sites", count, { help: "local accesses in the code, of any cause" }),
    figure("in loops", "sites_in_loops", count)] : [],
  figure("launches", "launches", count),
  figure("mean", "mean_ns", time),
  figure("spread", "spread_pct", percent, { help: "the slowest rank's mean less the fastest's, over the mean of all" }),
  words("slowest", "slowest", { value: (kernel) => kernel.slowest && Number(kernel.slowest.split(" ")[1]),
                                text: (_, kernel) => plain(kernel.slowest) }),
  figure("regs", "registers", plain),
  stackColumn,
  figure("occ.", "achieved_occupancy", percent, { help: "achieved occupancy" }),
  ...isStatic ? [] : [figure("loads", "local_loads", count), figure("stores", "local_stores", count),
                      figure("calls", "calls", count)],
  isVaried("device") && figure("GPU", "device", plain),
  words("id", "kernel_id", { kind: "id" }),
].filter(Boolean), data.kernels);

// What the table shows. `sort` is a column's key, after a "-" if it descends.
const listing = { search: null, sort: null, rows: PAGE_ROWS };

function listingAddress({ search, sort } = listing) {
  const query = String(new URLSearchParams(Object.entries({ search, sort }).filter(([, text]) => text)));
  return query ? `#all?${query}` : "#all";
}

const simplified = (text) => text.toLowerCase().replace(/[\u00b5\u03bc]/g, "u");

function isFound(kernel, wanted) {
  kernel.searched ??= simplified([...kernelColumns.map((column) => textOf(column, kernel)),
                                  kernel.kernel, whose(kernel), kernel.origin].join(" ").replace(/\s/g, " "));
  return wanted.every((word) => kernel.searched.includes(word));
}

// Words in quotes are searched for together.
function foundKernels() {
  const wanted = (simplified(listing.search).replace(/\s/g, " ").match(/"[^"]*"?|\S+/g) ?? [])
    .map((word) => word.replaceAll('"', ""));
  const found = data.kernels.filter((kernel) => !wanted.length || isFound(kernel, wanted));
  const column = kernelColumns.find(({ key }) => key === listing.sort.replace("-", ""));
  const direction = listing.sort.startsWith("-") ? -1 : 1;
  return !column ? found : found.sort((a, b) => {
    const [left, right] = [column.value(a), column.value(b)];
    if (left == null || right == null) return (left == null) - (right == null);
    return direction * (left < right ? -1 : left > right ? 1 : 0);
  });
}

function heading(column) {
  const [rising, falling] = [column.key, `-${column.key}`];
  const order = { [rising]: "ascending", [falling]: "descending" }[listing.sort];
  const falls = order ? order === "ascending" : column.kind?.includes("number");
  const sort = () => {
    go(listingAddress({ ...listing, sort: falls ? falling : rising }));
    if (byId("listing").getBoundingClientRect().top < 0) byId("listing").scrollIntoView();
    byId("kernels").querySelector("th[aria-sort] button").focus({ preventScroll: true });
  };
  return make("th", { class: column.kind, scope: "col", "aria-sort": order },
              make("button", { type: "button", title: column.help, onclick: sort }, column.title));
}

// The headings can stay in sight only while the table needs no scroll bar of its own.
function fitKernelTable() {
  const frame = byId("kernels");
  frame.classList.toggle("fits", frame.firstChild?.offsetWidth <= frame.clientWidth);
}

function drawKernelTable() {
  const found = foundKernels();
  const open = (event, kernel) => { if (!event.target.closest("a") && getSelection().isCollapsed) go(kernel.address); };
  fill(byId("kernels"), make("table", {},
    make("thead", {}, make("tr", {}, kernelColumns.map(heading))),
    make("tbody", {}, found.slice(0, listing.rows).map((kernel) =>
      make("tr", { onclick: (event) => open(event, kernel) }, cellsOf(kernel, kernelColumns))))));
  fitKernelTable();
  byId("count").textContent = found.length ? `${Math.min(listing.rows, found.length)} of ${found.length} shown.`
                                           : "No kernel matches.";
  byId("more").hidden = found.length <= listing.rows;
}

// `query` is that of the address.
function showKernelTable(query) {
  const [search, sort] = [query.get("search") ?? "", query.get("sort") ?? ""];
  if (search === listing.search && sort === listing.sort) return;
  Object.assign(listing, { search, sort, rows: PAGE_ROWS });
  if (byId("search").value !== search) byId("search").value = search;
  drawKernelTable();
}

const rowLinks = () => [...byId("kernels").querySelectorAll("tbody a")];

function stepThroughRows(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [byId("search"), ...rowLinks()];
  const next = step && stops.includes(event.target) && stops[stops.indexOf(event.target) + step];
  if (!next) return;
  event.preventDefault();
  next.focus();
}

function startKernelTable() {
  byId("listing").hidden = !data.kernels.length;
  byId("kernels").style.setProperty("--longest-name",
    `${most(data.kernels, (kernel) => Math.max(kernel.label.length, whose(kernel).length))}ch`);
  byId("legend").textContent = (isStatic ? "Sites are instructions in the code, executed or not"
                                         : "Counts are warp instructions per launch") + "; a dash is not known.";
  byId("search").oninput = () => go(listingAddress({ ...listing, search: byId("search").value }), { replace: true });
  byId("listing").onkeydown = stepThroughRows;
  byId("more").onclick = () => {
    const firstNew = listing.rows;
    listing.rows += 5 * PAGE_ROWS;
    drawKernelTable();
    rowLinks()[firstNew].focus();
  };
}
