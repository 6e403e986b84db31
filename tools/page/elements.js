// Elements, numbers and tables. All text enters the page as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);

// Children may be nested in arrays. Null, false and "" are left out, so `condition && child` works.
function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity))
    if (child != null && child !== false && child !== "") element.append(child);
  return element;
}

function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

const make = (tag, attributes, ...children) => furnish(document.createElement(tag), attributes, children);
const note = (...children) => make("p", { class: "quiet" }, children);
const code = (text) => make("code", {}, text);
const panel = (title, ...children) => make("section", {}, make("h3", {}, title), children);
const badge = (verdict) => make("span", { class: `badge ${verdict}` }, verdict);
// The heading that takes the focus when its view opens.
const viewTitle = (...children) => make("h2", { class: "title", tabindex: -1 }, children);

const tabs = (choices, current) => choices.map(([title, address]) =>
  make("a", { href: address, "aria-current": address === current && "page" }, title));

// Lets a long C++ name wrap between its parts.
const breakable = (name) => name.split(/(?<=::|[<(,/_])/).map((part) => [part, make("wbr", {})]);

function scaled(number, units) {
  let unit = 0;
  for (; Math.abs(number) >= 999.5 && unit + 1 < units.length; unit++) number /= 1000;
  return Number(number.toPrecision(3)) + units[unit];
}

const orDash = (format) => (value) => value == null ? "\u2013" : format(value);
const plain = orDash(String);
const count = orDash((value) => scaled(value, ["", "k", "M", "G", "T", "P"]));
const time = orDash((ns) => scaled(ns / 1000, ["\u00a0\u00b5s", "\u00a0ms", "\u00a0s"]));
const factor = orDash((value) => value.toFixed(2) + "\u00d7");
// Rounding never makes "some" look like none or all.
const percent = orDash((value) => value > 0 && value < 0.05 ? "<0.1%"
                                : value > 99.9 && value < 99.999999 ? "99.9%" : Number(value.toFixed(1)) + "%");
const several = (number, one, many = one + "s") =>
  `${Number.isInteger(number) && number < 1e5 ? number : count(number)} ${number === 1 ? one : many}`;

const sum = (rows, valueOf) => rows.reduce((total, row) => total + (valueOf(row) ?? 0), 0);
const most = (rows, valueOf) => rows.reduce((top, row) => Math.max(top, valueOf(row) ?? 0), 0);

function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    if (!groups.has(keyOf(row))) groups.set(keyOf(row), []);
    groups.get(keyOf(row)).push(row);
  }
  return groups;
}

// A column has a `title`, a row's `value`, and for that its `text` and, if it is more, its `content`.
// Its `kind` is the class of its cells.
const words = (title, key, more) => ({ title, key, value: (row) => row[key], text: plain, ...more });
const figure = (title, key, text, more) => words(title, key, { text, kind: "number", ...more });
const textOf = (column, row) => column.text(column.value(row), row);
const withValues = (columns, rows) => columns.filter((column) => rows.some((row) => column.value(row) != null));

const cellsOf = (row, columns) => columns.map((column) =>
  make("td", { class: column.kind }, column.content?.(row) ?? textOf(column, row)));

// Leaves out each column in which no row has a value.
function table(rows, columns, attributesOf = () => ({})) {
  columns = withValues(columns, rows);
  return make("div", { class: "scroll" }, make("table", {},
    make("thead", {}, make("tr", {}, columns.map((column) =>
      make("th", { class: column.kind, scope: "col", title: column.help }, column.title)))),
    make("tbody", {}, rows.map((row) => make("tr", attributesOf(row), cellsOf(row, columns))))));
}

// Each of `bars` has a name, a value and a text; one that `isRest` is grey.
function meters(bars) {
  const longest = most(bars, (bar) => bar.value);
  return make("div", { class: "meters" }, bars.map((bar) => [
    make("span", {}, bar.name),
    make("div", { class: bar.isRest ? "meter rest" : "meter", style: `width: ${100 * bar.value / longest}%` }),
    make("span", { class: "number" }, bar.text)]));
}
