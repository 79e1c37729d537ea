// One model's figures and cards.

const FEW_FIELDS = 8;
const FEW_CLASSES = 10;
const FEWEST_TO_RANK = 10; // A class's examples.

function showPromise(report, { promise }) {
  byId("promise").hidden = !promise;
  if (!promise) return;
  byId("promise").className = report.promise.kept ? "good" : "bad";
  write("promise-verdict", promise.verdict);
  write("promise-target", `Promise: ${promise.target}`);
  fill("promise-results", promise.results.map((result) => figure("", ...result)));
  write("promise-slack", promise.slack);
}

function showFigures(report, { ceilings: { theorem10, sharp }, scope }, pace) {
  write("rivals", rivals(report));
  write("scope", scope);
  const examples = report.examples < 1e9 ? count(report.examples) : compact(report.examples);
  const served = report.promise ? "of predictions, not decisions" : `${count(report.served_mistakes)} in all`;
  fill("figures", [
    figure("", "Examples learned", examples, pace),
    figure("served", "Served mistakes", percent(report.served_mistake_ratio), served),
    figure("mistakes", "Perceptron mistakes", percent(report.mistake_ratio), `${count(report.mistakes)} in all`),
    ...(hasTheorem10(report) ? [figure("theorem10", "Theorem 10", percent(theorem10.bound?.ratio), theorem10.caption)] : []),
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

function showQuality({ quality, thresholds: [headings, ...thresholds], threshold_advice: advice }) {
  const rows = quality.map(([name, meaning, ...values]) => tableRow("", [name, capital(meaning)], ...values));
  fillTable("quality", ["", "Lifetime", "Recent"], rows);
  fillTable("thresholds", headings, thresholds.map(([threshold, ...shares]) => tableRow("", [threshold], ...shares)));
  write("threshold-advice", advice);
}

function showClasses({ classes }) {
  const share = (ratio) => gauge("served", ratio, percent(ratio));
  const rank = (each) => (each.examples < FEWEST_TO_RANK) * 2 + each.recall;
  const takenFor = (names) => names.flatMap((name, i) => [i ? " " : "Taken for ", label(name + (i + 1 < names.length ? "," : ""))]);
  const rows = shownOf("classes", (classes ?? []).toSorted((a, b) => rank(a) - rank(b)), FEW_CLASSES).map((each) =>
    tableRow("", [each.name, ...takenFor(each.mistaken_for)], count(each.examples), share(each.recall), share(each.precision)),
  );
  fillTable("classes", ["", "Examples", "Recall", "Precision"], rows);
}

// A field that has had records rejected is listed even if none of its values was ever learned.
function showFields({ fields }, summary) {
  const atFault = new Map(Object.entries(summary.fields_at_fault));
  const unlearned = [...atFault.keys()].filter((name) => !fields.some((field) => field.name === name));
  const heaviest = Math.max(...fields.map((field) => field.importance));
  const missing = ({ missing_ratio: now, usual_missing_ratio: usual }) =>
    percent(now) + (usual != null && Math.abs(now - usual) >= 0.05 ? `, usually ${percent(usual)}` : "");
  const trouble = ({ name, warned }) => 2 * atFault.has(name) + Boolean(warned);
  const listed = [...unlearned.map((name) => ({ name, kind: "–" })), ...fields].sort((a, b) => trouble(b) - trouble(a));
  const rows = shownOf("fields", listed, FEW_FIELDS).map((field) => {
    const importance = gauge("mistakes", field.importance / heaviest, percent(field.importance));
    const fault = atFault.has(field.name) ? [`Unusable in ${percent(atFault.get(field.name))} of the latest records`] : [];
    const cells = [field.kind, importance, missing(field), decimal(field.shift)];
    return tableRow(trouble(field) ? "warn" : "", [field.name, ...fault], ...cells);
  });
  fillTable("fields", ["", "Read as", "Importance", "Missing", "Shift"], rows);
}

function showBaselines({ recent }, { served }) {
  const mistakes = [
    ["Served", recent.served_mistakes, "served"],
    ["Perceptron", recent.rounds && (recent.mistakes * recent.examples) / recent.rounds, "mistakes"],
    ["Guessing the commonest label", recent.baseline_mistakes.majority, "baseline"],
    ["Repeating the previous label", recent.baseline_mistakes.previous, "baseline"],
  ];
  fill("baselines", barChart(mistakes, (n) => percent(recent.examples ? n / recent.examples : null)));
  write("outcomes", served);
}

function showKept(report, { version, checkpoints, budget_advice: advice }) {
  const { budget, support_vectors: held, entities, entity_evictions: forgotten } = report;
  const facts = {
    Version: version,
    ...(checkpoints && { Checkpoints: count(checkpoints.length) }),
    ...(checkpoints?.length && { "Oldest checkpoint": moment(checkpoints[0]) }),
    ...(entities != null && { "Entities remembered": count(entities) }),
    ...(forgotten && { "Entities forgotten": count(forgotten) }),
    "Support vectors": count(held) + (budget ? ` of ${count(budget)}` : ""),
  };
  fill("kept", factsOf(facts));
  write("budget-advice", advice);
}

function showLateLabels({ late_labels: facts, unlabelled }) {
  byId("late-card").hidden = !Object.keys(facts).length;
  fill("late", factsOf(facts));
  write("unlabelled", unlabelled);
}

function showRejected({ rejected_by_reason: reasons }, { causes }) {
  const entries = Object.entries(reasons).sort((a, b) => b[1] - a[1]);
  byId("rejected-card").hidden = !entries.length;
  fill("rejected", barChart(entries.map(([reason, n]) => [capital(causes[reason]), n, "bad"]), count));
}

function showReport(report, summary, pace) {
  showPromise(report, summary);
  showFigures(report, summary, pace);
  showQuality(summary);
  showBaselines(report, summary);
  showClasses(report);
  showFields(report, summary);
  showRejected(report, summary);
  showLateLabels(summary);
  showKept(report, summary);
  showTerms(report);
}
