// The curves. The scale is logarithmic, so that a rate of 0.1% and a bound of 300% are both readable.

const CURVES = [
  { name: "theorem10", label: "Theorem 10", dash: [6, 4] },
  { name: "sharp", label: "Sharp bound", dash: [6, 4] },
  { name: "mistakes", label: "Perceptron" },
  { name: "served", label: "Served" },
];
const AXIS_FONT = "12px system-ui, sans-serif";
const HIGHEST_SHOWN = 1000; // Theorem 10 can be astronomical, which would flatten every other curve.

const colour = (name) => () => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

function shadeOverAll(plot) {
  const { ctx, bbox } = plot;
  const height = plot.valToPos(1, "y", true) - bbox.top;
  if (!(height > 0)) return;
  ctx.save();
  ctx.fillStyle = colour("track")();
  ctx.fillRect(bbox.left, bbox.top, bbox.width, height);
  ctx.fillStyle = colour("quiet")();
  ctx.font = `${12 * uPlot.pxRatio}px system-ui, sans-serif`;
  ctx.textAlign = "right";
  ctx.textBaseline = "top";
  ctx.fillText("a bound up here says nothing", bbox.left + bbox.width - 8 * uPlot.pxRatio, bbox.top + 6 * uPlot.pxRatio);
  ctx.restore();
}

function powersOfTen(plot, axis, least, most) {
  const powers = [];
  for (let e = Math.ceil(Math.log10(least)); 10 ** e <= most; e++) powers.push(10 ** e);
  return powers;
}

// Away from the cursor, the legend shows the latest values.
const legendValue = (format) => (plot, value, series, index) => {
  const shown = index == null ? plot.data[series]?.at(-1) : value;
  return shown == null ? "–" : format(shown);
};

function createChart(element) {
  const size = () => ({ width: element.clientWidth, height: element.clientWidth < 600 ? 250 : 310 });
  const axis = { stroke: colour("quiet"), font: AXIS_FONT, ticks: { show: false } };
  const options = {
    ...size(),
    padding: [10, 14, 0, 0],
    cursor: { y: false, drag: { x: false, y: false } },
    hooks: { drawClear: [shadeOverAll] },
    scales: {
      x: { time: false, range: (plot, least, most) => (least < most ? [least, most] : [0, 2 * most || 10]) },
      y: {
        distr: 3,
        range: (plot, least, most) => [Math.min(least ?? 1, 0.1) / 1.6, Math.min(Math.max(most, 1) * 2.5, HIGHEST_SHOWN)],
      },
    },
    axes: [
      { ...axis, size: 30, space: 80, grid: { show: false }, values: (plot, ticks) => ticks.map(compact) },
      {
        ...axis,
        size: 58,
        grid: { stroke: colour("edge"), width: 1 },
        splits: powersOfTen,
        filter: (plot, ticks) => ticks,
        values: (plot, ticks) => ticks.map((tick) => percent(tick).replace(".0%", "%")),
      },
    ],
    series: [
      { label: "Examples", value: legendValue(count) },
      ...CURVES.map(({ name, label, dash }) => ({
        label,
        dash,
        stroke: colour(name),
        width: 2,
        value: legendValue(percent),
        points: { show: (plot) => plot.data[0].length === 1, size: 8, fill: colour(name) }, // One point makes no line.
      })),
    ],
  };
  const plot = new uPlot(options, [[], ...CURVES.map(() => [])], element);
  element.plot = plot; // For tests and the console.
  new ResizeObserver(() => requestAnimationFrame(() => plot.setSize(size()))).observe(element);

  return function draw(curves, span, withTheorem10) {
    element.classList.toggle("one-bound", !withTheorem10);
    const column = (name) => curves[span === "recent" ? `recent_${name}` : name] ?? curves.examples.map(() => null);
    // A logarithmic scale has no place for 0.
    plot.setData([curves.examples, ...CURVES.map(({ name }) => column(name).map((ratio) => ratio || null))]);
  };
}
