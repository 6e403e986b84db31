// Elements, numbers and charts. All text enters the page as text nodes, never as markup.
"use strict";

function make(tag, attributes, ...children) {
  const isDrawn = ["svg", "g", "line", "text", "circle", "polyline", "title"].includes(tag);
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag)
                          : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child != null && child !== false) element.append(child);
  return element;
}

function scaled(number, units) {
  let unit = 0;
  for (; Math.abs(number) >= 999.5 && unit + 1 < units.length; unit++) number /= 1000;
  return Number(number.toPrecision(3)) + units[unit];
}

const orDash = (format) => (value) => value == null ? "\u2013" : format(value);
const plain = orDash(String);
const count = orDash((value) => scaled(value, ["", "k", "M", "G", "T", "P"]));
const time = orDash((ns) => scaled(ns / 1000, [" \u00b5s", " ms", " s"]));
const percent = orDash((value) => value > 0 && value < 0.05 ? "<0.1%" : Number(value.toFixed(1)) + "%");

// A scale gives each value's place from 0 to 1, and the values to label.
function linearScale(values, fromZero) {
  const low = fromZero ? 0 : Math.min(...values);
  let high = Math.max(...values, low + 1e-9);
  if (!fromZero) return { place: (value) => (value - low) / (high - low), ticks: [...new Set(values)] };
  const power = 10 ** Math.floor(Math.log10(high > 1e-9 ? high : 1));
  high = power * [1, 2, 4, 6, 8, 10].find((step) => step * power >= high);
  return { place: (value) => value / high, ticks: [0, high / 2, high] };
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

// Each axis has a scale, a format and a title; each point has x, y, a class, a tip and an action.
function chart(points, across, up, { width = 560, height = 250, joined = false } = {}) {
  const x = (value) => 58 + across.scale.place(value) * (width - 84);
  const y = (value) => height - 40 - up.scale.place(value) * (height - 66);
  let lastLabel = -Infinity;
  const hasRoom = (tick) => x(tick) - lastLabel > 20 && (lastLabel = x(tick));
  return make("svg", { viewBox: `0 0 ${width} ${height}`, role: "img",
                       "aria-label": `${up.title} against ${across.title}` },
    up.scale.ticks.map((tick) => [
      make("line", { class: "grid", x1: 52, x2: width - 16, y1: y(tick), y2: y(tick) }),
      make("text", { x: 48, y: y(tick) + 4, "text-anchor": "end" }, up.format(tick))]),
    across.scale.ticks.filter(hasRoom).map((tick) =>
      make("text", { x: x(tick), y: height - 22, "text-anchor": "middle" }, across.format(tick))),
    make("text", { x: 0, y: 12 }, up.title),
    make("text", { x: width / 2 + 16, y: height - 4, "text-anchor": "middle" }, across.title),
    joined && make("polyline", { points: points.map((point) => `${x(point.x)},${y(point.y)}`).join(" ") }),
    points.map((point) => make("circle", { cx: x(point.x), cy: y(point.y), r: point.class === "winner" ? 7 : 4.5,
                                           class: point.class, onclick: point.action },
                               make("title", {}, point.tip))));
}

// Each column is [title, key, format]; one without a format is text.
function cellsOf(row, columns) {
  return columns.map(([, key, format]) =>
    make("td", { class: format ? "number" : key === "verdict" ? row.verdict : null }, (format || plain)(row[key])));
}

function table(rows, columns, classOf = () => null) {
  return make("div", { class: "scroll" }, make("table", {},
    make("thead", {}, make("tr", {}, columns.map(([title, , format]) =>
      make("th", { class: format ? "number" : null }, title)))),
    make("tbody", {}, rows.map((row) => make("tr", { class: classOf(row) }, cellsOf(row, columns))))));
}
