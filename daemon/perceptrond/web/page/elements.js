// The page's building blocks. Text enters the page as text nodes alone, never as markup.

const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

// Left alone while it is the same, so that a selection lasts and a screen reader does not repeat it.
function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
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

function label(name) {
  const element = make("bdi", "", name);
  element.title = name;
  return element;
}

const row = (name, value, ...segments) => make("div", "row", label(name), make("b", "", value), bar(...segments));

const figure = (hue, name, value, detail) =>
  make("div", "", make("dt", hue, name), make("dd", "", value), make("dd", "", detail));

function barChart(entries, format) {
  const longest = Math.max(...entries.map(([, value]) => Math.abs(value)));
  return entries.map(([name, value, hue]) => row(name, format(value), [hue, Math.abs(value) / longest]));
}

const gauge = (hue, share, text) => make("div", "gauge", bar([hue, share]), make("span", "", text));

// Each row is a name, then its cells.
const tableRow = (mood, name, ...cells) =>
  make("tr", mood, make("th", "", label(name)), ...cells.map((cell) => make("td", "", cell)));

function fillTable(id, headings, rows) {
  fill(id, [make("thead", "", make("tr", "", ...headings.map((text) => make("th", "", text)))), make("tbody", "", ...rows)]);
  byId(`${id}-card`).hidden = !rows.length;
}
