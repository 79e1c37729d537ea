// One model's figures and cards.

function showFigures(report, { ceilings: { theorem10, sharp } }, pace) {
  const examples = report.examples < 1e9 ? count(report.examples) : compact(report.examples);
  fill("figures", [
    figure("", "Examples learned", examples, pace),
    figure("served", "Served mistakes", percent(report.served_mistake_ratio), `${count(report.served_mistakes)} in all`),
    figure("mistakes", "Perceptron mistakes", percent(report.mistake_ratio), `${count(report.mistakes)} in all`),
    figure("theorem10", "Theorem 10", percent(theorem10.bound?.ratio), theorem10.caption),
    figure("sharp", "Sharp bound", percent(sharp.bound?.ratio), sharp.caption),
  ]);
}

function showTerms(report, { ceilings }) {
  const bounds = [
    ["Theorem 10", ceilings.theorem10.bound],
    ["Sharp bound", report.sharp],
    ["Sharp bound, recent", report.recent.sharp],
  ].filter(([, bound]) => bound);
  const terms = (bound) => ["noise", "learning", "budget"].map((term) => [term, bound[term] / bound.ratio]);
  byId("terms-card").hidden = !bounds.length;
  fill("terms", bounds.map(([name, bound]) => row(name, percent(bound.ratio), ...terms(bound))));
}

function showBaselines({ recent, outcomes }) {
  const mistakes = [
    ["Served", recent.served_mistakes, "served"],
    ["Perceptron", recent.mistakes, "mistakes"],
    ["Guessing the commonest label", recent.baseline_mistakes.majority, "baseline"],
    ["Repeating the previous label", recent.baseline_mistakes.previous, "baseline"],
  ];
  fill("baselines", barChart(mistakes, (n) => percent(recent.examples ? n / recent.examples : null)));
  write("outcomes", precisionAndRecall(outcomes));
}

function showBudget(report) {
  const { budget, support_vectors: held, eviction_loss: loss } = report;
  fill("budget", [
    row("Support vectors", count(held) + (budget ? ` of ${count(budget)}` : ""), ["mistakes", budget && held / budget]),
    row("Eviction loss", percent(loss), ["budget", loss]),
  ]);
  write("budget-advice", budgetAdvice(report));
}

function showCounts(id, entries, hue) {
  byId(`${id}-card`).hidden = !entries.some(([, value]) => value);
  fill(id, barChart(entries.map(([name, value]) => [capital(name), value, hue]), count));
}

function showReport(report, summary, pace) {
  showFigures(report, summary, pace);
  showTerms(report, summary);
  showBaselines(report);
  showBudget(report);
  const rejected = Object.entries(report.rejected_by_reason).sort((a, b) => b[1] - a[1]);
  showCounts("rejected", rejected.map(([reason, n]) => [summary.causes[reason], n]), "bad");
  showCounts("late", Object.entries({ waiting: report.waiting_records, ...report.late_labels }), "baseline");
}
