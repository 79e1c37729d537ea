// One model's figures and cards.

const MOST_FIELDS = 12;
const MOST_CLASSES = 20;

function showPromise({ promise }) {
  byId("promise").hidden = !promise;
  if (!promise) return;
  write("promise-target", `Promise: ${promise.target}`);
  fill("promise-results", promise.results.map((result) => make("li", "", result.join(" "))));
  write("promise-verdict", promise.verdict);
  write("promise-slack", promise.slack);
}

function showFigures(report, { ceilings: { theorem10, sharp }, scope }, pace) {
  write("scope", scope);
  const examples = report.examples < 1e9 ? count(report.examples) : compact(report.examples);
  fill("figures", [
    figure("", "Examples learned", examples, pace),
    figure("served", "Served mistakes", percent(report.served_mistake_ratio), `${count(report.served_mistakes)} in all`),
    figure("mistakes", "Perceptron mistakes", percent(report.mistake_ratio), `${count(report.mistakes)} in all`),
    figure("theorem10", "Theorem 10", percent(theorem10.bound?.ratio), theorem10.caption),
    figure("sharp", "Sharp bound", percent(sharp.bound?.ratio), sharp.caption),
  ]);
}

function showTerms(report) {
  const bounds = [
    ["Theorem 10", report.theorem10],
    ["Sharp bound", report.sharp],
    ["Sharp bound, recent", report.recent.sharp],
  ].filter(([, bound]) => bound);
  const terms = (bound) => ["noise", "learning", "budget"].map((term) => [term, bound[term] / bound.ratio]);
  byId("terms-card").hidden = !bounds.length;
  fill("terms", bounds.map(([name, bound]) => row(name, percent(bound.ratio), ...terms(bound))));
}

function showQuality(report, { quality }) {
  const rows = Object.entries(quality).map(([name, values]) => tableRow("", name, ...values));
  fillTable("quality", ["", "Lifetime", "Recent"], rows);
  write("quality-key", qualityKey(report));
}

function showClasses({ classes }) {
  const share = (ratio) => gauge("served", ratio, percent(ratio));
  const rows = (classes ?? [])
    .slice(0, MOST_CLASSES)
    .map((each) => tableRow("", each.name, count(each.examples), share(each.precision), share(each.recall)));
  fillTable("classes", ["", "Examples", "Precision", "Recall"], rows);
  write("more-classes", more(classes?.length - MOST_CLASSES));
}

function showFields({ fields = [] }) {
  const heaviest = Math.max(...fields.map((field) => field.importance));
  const missing = ({ missing_ratio: now, usual_missing_ratio: usual }) =>
    percent(now) + (usual != null && Math.abs(now - usual) >= 0.05 ? `, usually ${percent(usual)}` : "");
  const rows = fields
    .toSorted((a, b) => b.warned - a.warned)
    .slice(0, MOST_FIELDS)
    .map((field) => {
      const importance = gauge("mistakes", field.importance / heaviest, percent(field.importance));
      return tableRow(field.warned ? "warn" : "", field.name, field.kind, importance, missing(field), decimal(field.shift));
    });
  fillTable("fields", ["", "Read as", "Importance", "Missing", "Shift"], rows);
  write("more-fields", more(fields.length - MOST_FIELDS));
}

function showBaselines({ recent, outcomes, promise }) {
  const mistakes = [
    ["Served", recent.served_mistakes, "served"],
    ["Perceptron", recent.rounds && (recent.mistakes * recent.examples) / recent.rounds, "mistakes"],
    ["Guessing the commonest label", recent.baseline_mistakes.majority, "baseline"],
    ["Repeating the previous label", recent.baseline_mistakes.previous, "baseline"],
  ];
  fill("baselines", barChart(mistakes, (n) => percent(recent.examples ? n / recent.examples : null)));
  write("outcomes", promise ? "These are of the prediction, by --threshold. The promise above has the decisions' figures." : precisionAndRecall(outcomes));
}

function showBudget({ budget, support_vectors: held, recent: { eviction_loss: loss } }, summary) {
  fill("budget", [
    row("Support vectors", count(held) + (budget ? ` of ${count(budget)}` : ""), ["mistakes", budget && held / budget]),
    row("Recent eviction loss", percent(loss), ["budget", loss]),
  ]);
  write("budget-advice", summary.budget_advice);
}

function showCounts(id, entries, hue) {
  byId(`${id}-card`).hidden = !entries.some(([, value]) => value);
  fill(id, barChart(entries.map(([name, value]) => [capital(name), value, hue]), count));
}

function showReport(report, summary, pace) {
  showPromise(summary);
  showFigures(report, summary, pace);
  showQuality(report, summary);
  showClasses(report);
  showFields(report);
  showTerms(report);
  showBaselines(report);
  showBudget(report, summary);
  const rejected = Object.entries(report.rejected_by_reason).sort((a, b) => b[1] - a[1]);
  showCounts("rejected", rejected.map(([reason, n]) => [summary.causes[reason], n]), "bad");
  write("unlabelled", summary.unlabelled);
  showCounts("entities", [["remembered", report.entities ?? 0], ["forgotten", report.entity_evictions ?? 0]], "baseline");
  const clocks = report.wrong_clocks ? { "with a wrong clock": report.wrong_clocks } : {};
  showCounts("late", Object.entries({ waiting: report.waiting_records, ...report.late_labels, ...clocks }), "baseline");
}
