// Charts of labelled dots. Each is drawn at its size on the screen, so that its text never shrinks.

const draw = (tag, attributes, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A scale gives each value's place from 0 to 1, and the values to label.
function scaleFromZero(values) {
  const top = Math.max(...values) || 1;
  const power = 10 ** Math.floor(Math.log10(top));
  const high = power * [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].find((step) => step * power >= top);
  return { place: (value) => value / high, ticks: [0, high / 2, high] };
}

// Logarithmic, with a tick at each value.
function scaleBetween(values) {
  const ticks = [...new Set(values)].sort((a, b) => a - b);
  const span = Math.log(ticks.at(-1) / ticks[0]);
  return { place: (value) => span ? Math.log(value / ticks[0]) / span : 0.5, ticks };
}

// Zero, which has no logarithm, gets a line of its own below the rest.
function logScale(values) {
  const powers = values.filter((value) => value > 0).map(Math.log10);
  const low = Math.floor(Math.min(...powers, powers.length ? Infinity : 0));
  const high = Math.max(Math.ceil(Math.max(...powers, low)), low + 1);
  const step = Math.ceil((high - low) / 5);
  const start = powers.length < values.length ? low - step : low;
  const ticks = start < low ? [0] : [];
  for (let power = low; power <= high; power += step) ticks.push(10 ** power);
  return { place: (value) => value > 0 ? (Math.log10(value) - start) / (high - start) : 0, ticks };
}

const LINE_HEIGHT = 14, DOT_RADIUS = 5, LONGEST_DOT_LABEL = 24, MOST_DOT_LABELS = 24;

// The font is that of `svg` in page.css.
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: "12px system-ui, sans-serif" });
const widthOf = (text) => ruler.measureText(text).width;
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const boxAt = (left, top, width, height) => ({ left, top, right: left + width, bottom: top + height });

const shortened = (label) => label?.length > LONGEST_DOT_LABEL
  ? `${label.slice(0, LONGEST_DOT_LABEL - 9)}\u2026${label.slice(-8)}` : label;

// Gives the first dots a `box` for their label, where one fits in `frame` and covers nothing.
function placeLabels(dots, frame) {
  const firsts = dots.filter((dot) => dot.label).slice(0, MOST_DOT_LABELS);
  const near = DOT_RADIUS + 2;
  const taken = dots.map(({ left, top }) =>
    boxAt(left - DOT_RADIUS, top - DOT_RADIUS, 2 * DOT_RADIUS, 2 * DOT_RADIUS));
  for (const dot of firsts) {
    const width = widthOf(dot.label);
    const above = -near - LINE_HEIGHT, level = -LINE_HEIGHT / 2;
    dot.box = [[-width / 2, above], [near, level], [-near - width, level], [-width / 2, near],
               [0, above], [-width, above], [0, near], [-width, near]]
      .map(([right, down]) => boxAt(dot.left + right, dot.top + down, width, LINE_HEIGHT))
      .find((box) => box.left >= frame.left && box.right <= frame.right && box.top >= frame.top &&
                     box.bottom <= frame.bottom && !taken.some((other) => overlap(box, other)));
    if (dot.box) taken.push(dot.box);
  }
}

function drawDot(dot) {
  // A thousand dots must not be a thousand stops of the Tab key; the table has them all.
  return draw(dot.address ? "a" : "g", { class: `dot ${dot.class ?? ""}`, href: dot.address,
                                         tabindex: dot.address && !dot.box ? -1 : null },
    draw("title", {}, dot.tip),
    draw("circle", { cx: dot.left, cy: dot.top, r: DOT_RADIUS }),
    dot.box && draw("text", { x: dot.box.left, y: dot.box.bottom - 3 }, dot.label));
}

function drawChart(width, height, { points, across, up, line = [], level }) {
  const margin = most(up.scale.ticks, (tick) => widthOf(up.format(tick))) + 8;
  const x = (value) => margin + 14 + across.scale.place(value) * (width - margin - 42);
  const y = (value) => height - 56 - up.scale.place(value) * (height - 96);
  let lastRight = -Infinity;
  const acrossTicks = across.scale.ticks.filter((tick) => {
    const half = widthOf(across.format(tick)) / 2;
    return x(tick) - half > lastRight + 6 && (lastRight = x(tick) + half);
  });
  const dots = points.map((point) => ({ ...point, left: x(point.x), top: y(point.y), label: shortened(point.label) }));
  placeLabels(dots, boxAt(margin, 18, width - margin, height - 52));
  const rule = (value, kind) => draw("line", { class: kind, x1: margin, x2: width, y1: y(value), y2: y(value) });
  return draw("svg", { width, height, role: "group", "aria-label": `${up.title} against ${across.title}` },
    up.scale.ticks.map((tick) => [
      rule(tick, "grid"), draw("text", { x: margin - 6, y: y(tick) + 4, "text-anchor": "end" }, up.format(tick))]),
    acrossTicks.map((tick) => draw("text", { x: x(tick), y: height - 22, "text-anchor": "middle" }, across.format(tick))),
    draw("text", { x: 0, y: 12 }, up.title),
    draw("text", { x: (width + margin) / 2, y: height - 4, "text-anchor": "middle" }, across.title),
    level != null && rule(level, "level"),
    line.length > 1 && draw("polyline", { points: line.map((point) => `${x(point.x)},${y(point.y)}`).join(" ") }),
    dots.map(drawDot).reverse()); // The first on top.
}

// `across` and `up` each have a scale, a format and a title. A point has x, y and a tip, and may
// have a label, a class and an address; the first ones get their labels first. `line` is points to join,
// and `level` a value to mark with a dashed line.
function chart(plan) {
  const frame = make("div", { class: "chart" });
  let drawnSize = null;
  new ResizeObserver(() => {
    const size = [frame.clientWidth, frame.clientHeight];
    if (!frame.clientWidth || String(size) === drawnSize) return; // Hidden, or shown again.
    drawnSize = String(size);
    fill(frame, drawChart(...size, plan));
  }).observe(frame);
  return frame;
}
