// The page's building blocks. Text enters the page as text nodes alone, never as markup.

const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

// A sentence's flags and `names` are set as code, which never breaks across lines.
const CODE = /((?<![\w-])--[a-z][a-z-]{0,24}(?: \d{1,6}(?:\.\d{1,4})?)?(?![\w-])|`[a-z]{1,20}`)/;
const prose = (text) => text.split(CODE).map((part, i) => (i % 2 ? make("code", "", part.replaceAll("`", "")) : part));

// Left alone while it is the same, so that a selection lasts and a screen reader does not repeat it.
function write(id, text) {
  const element = byId(id);
  if (element.written !== text) element.replaceChildren(...(text ? prose(text) : []));
  element.written = text;
}

function fill(id, children) {
  const same = (child, i) => child.isEqualNode(byId(id).children[i]);
  if (children.length !== byId(id).children.length || !children.every(same)) byId(id).replaceChildren(...children);
}

function bar(...segments) {
  const parts = segments.map(([hue, share]) => {
    const part = make("i", hue);
    part.style.width = `${100 * Math.min(Math.max(share || 0, 0), 1)}%`;
    return part;
  });
  return make("div", "bar", ...parts);
}

// Someone's name, whole. A long one breaks between its words where it can.
function label(name) {
  const words = name.split(/(?<=[_./])/);
  return make("bdi", "", ...words.flatMap((word, i) => (i ? [make("wbr"), word] : [word])));
}

const factsOf = (facts) =>
  Object.entries(facts).map(([name, value]) => make("div", "", make("dt", "", name), make("dd", "", label(value))));

const row = (name, value, ...segments) => make("div", "row", label(name), make("b", "", value), bar(...segments));

const figure = (hue, name, value, detail) =>
  make("div", "", make("dt", hue, name), make("dd", "", value), make("dd", "", detail));

function barChart(entries, format) {
  const longest = Math.max(...entries.map(([, value]) => Math.abs(value)));
  return entries.map(([name, value, hue]) => row(name, format(value), [hue, Math.abs(value) / longest]));
}

const gauge = (hue, share, text) => make("div", "gauge", bar([hue, share]), make("span", "", text));

// Each row is a name, perhaps with a remark under it, then its cells.
function tableRow(mood, [name, ...remark], ...cells) {
  const head = make("th", "", label(name), ...(remark.length ? [make("small", "", ...remark)] : []));
  return make("tr", mood, head, ...cells.map((cell) => make("td", "", cell)));
}

function fillTable(id, headings, rows) {
  const head = make("tr", "", ...headings.map((text) => make("th", "", text)));
  fill(id, [make("thead", "", head), make("tbody", "", ...rows)]);
  byId(`${id}-card`).hidden = !rows.length;
}

// The first few of a table's entries, or all once its button is pressed.
function shownOf(id, entries, few) {
  const button = byId(`all-${id}`);
  const all = button.ariaExpanded === "true";
  button.hidden = entries.length <= few;
  write(`all-${id}`, all ? `Show the first ${few}` : `Show all ${count(entries.length)}`);
  return all ? entries : entries.slice(0, few);
}
