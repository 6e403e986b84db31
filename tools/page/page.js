// Shows the view that the address names; docs/page.md lists the addresses.

const HOME = sweeps.length ? "#sweep" : "#all";
// The address on the screen, and for each view that was left, its scroll and the link that left it.
let shown = null;
const leftViews = new Map();

function parse(address) {
  const [path, query] = (address.length > 1 ? address : HOME).split(/\?(.*)/s);
  const [head, name = ""] = path.split("/");
  return { address, path, head, name, query: new URLSearchParams(query) };
}

function go(address, { replace = false } = {}) {
  if (replace) location.replace(address);
  else location.assign(address);
  show(); // The event comes later.
}

function drawView({ head, name, query }) {
  const kernel = kernelsByAddress.get(head);
  const isSweep = head === "#sweep" && sweeps.length > 0;
  const isFront = head === "#all";
  byId("front").hidden = !isFront;
  byId("detail").hidden = isFront;
  fill(byId("detail"), !isFront && (kernel ? kernelView(kernel, name, query) : isSweep ? sweepView()
    : make("section", {}, viewTitle("This page has no such kernel or view"), note(code(head)))));
  if (isFront) showKernelTable(query);
  fill(byId("views"), sweeps.length ? tabs([["Sweep", "#sweep"], ["Kernels", listingAddress()]], isFront ? listingAddress() : head)
                                    : !isFront && tabs([["\u2190 All kernels", listingAddress()]]));
  document.title = `${kernel ? kernel.label : "spillscope"}: ${overview.command}`;
}

// Puts the scroll and the focus where a reader expects them in a view that has just opened.
function arrive(view, from) {
  const root = byId(view.head === "#all" ? "front" : "detail");
  const line = root.querySelector("tr[aria-current]");
  const left = leftViews.get(view.path);
  if (line) {
    line.scrollIntoView({ block: "center", inline: "start" });
    line.focus({ preventScroll: true });
  } else if (!from && view.head === "#all" && view.query.size) {
    byId("listing").scrollIntoView();
  } else if (from) {
    scrollTo(0, left?.scroll ?? 0);
    const linkBack = left && (left.focused.isConnected && root.contains(left.focused) ? left.focused
      : [...root.querySelectorAll("#kernels a, section > :not(nav) a")].find((link) => link.hash === from.address));
    const tab = from.head === view.head && root.querySelector("nav [aria-current]");
    (tab || linkBack || root.querySelector(".title")).focus({ preventScroll: true });
  }
}

function show() {
  const from = shown;
  if (from?.address === location.hash) return;
  if (from) leftViews.set(from.path, { scroll: scrollY, focused: document.activeElement });
  shown = parse(location.hash);
  drawView(shown);
  // Searching and sorting stay in their view, and keep the focus.
  if (shown.head !== "#all" || from?.head !== "#all") arrive(shown, from);
  fitKernelTable();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === byId("search")) return;
  if (event.key === "/" || event.key === "Escape" && shown.head !== "#all") {
    event.preventDefault();
    if (shown.head !== "#all") go(listingAddress());
    if (event.key === "/") byId("search").focus();
  }
}

history.scrollRestoration = "manual";
drawOverview();
startKernelTable();
addEventListener("hashchange", show);
addEventListener("keydown", onKey);
addEventListener("resize", fitKernelTable);
show();
