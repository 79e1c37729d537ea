// Polls the daemon and fills the page in. Its text enters the page as text nodes alone, never as markup.

const POLL_MS = 1000;
const PATIENCE_MS = 5000;
const FEATURES_SHOWN = 5;

const byId = (id) => document.getElementById(id);
const page = { model: 0, span: "lifetime", status: null, heardAt: null, draw: null };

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

function row(name, value, ...segments) {
  const parts = segments.map(([hue, share]) => {
    const part = make("i", hue);
    part.style.width = `${100 * Math.min(Math.max(share || 0, 0), 1)}%`;
    return part;
  });
  const label = make("bdi", "", name);
  label.title = name;
  return make("div", "row", label, make("b", "", value), make("div", "bar", ...parts));
}

function barChart(entries, format) {
  const longest = Math.max(...entries.map(([, value]) => Math.abs(value)));
  return entries.map(([name, value, hue]) => row(name, format(value), [hue, Math.abs(value) / longest]));
}

function showFigures(report, perSecond, lag) {
  const figure = (hue, name, value, detail) =>
    make("div", "", make("dt", hue, name), make("dd", "", value), make("dd", "", detail));
  const { sharp, theorem10 } = report;
  const pace = `${count(Math.round(perSecond))} a second` + (lag ? `, ${compact(lag)} behind` : "");
  const examples = report.examples < 1e9 ? count(report.examples) : compact(report.examples);
  fill("figures", [
    figure("", "Examples learned", examples, pace),
    figure("served", "Served mistakes", percent(report.served_mistake_ratio), `${count(report.served_mistakes)} in all`),
    figure("mistakes", "Perceptron mistakes", percent(report.mistake_ratio), `${count(report.mistakes)} in all`),
    figure("sharp", "Sharp bound", percent(sharp?.ratio), standing(sharp)),
    figure("theorem10", "Theorem 10", percent(theorem10?.ratio), standing(theorem10, theorem10?.applies)),
  ]);
}

function showTerms(report) {
  const bounds = [["Theorem 10", report.theorem10], ["Sharp bound", report.sharp], ["Sharp bound, recent", report.recent.sharp]];
  const terms = (bound) => (bound ? ["noise", "learning", "budget"].map((term) => [term, bound[term] / bound.ratio]) : []);
  fill("terms", bounds.map(([name, bound]) => row(name, percent(bound?.ratio), ...terms(bound))));
}

function showBaselines({ recent, outcomes }) {
  const mistakes = [
    ["Served", recent.served_mistakes, "served"],
    ["Perceptron", recent.mistakes, "mistakes"],
    ["The commoner label", recent.baseline_mistakes.majority, "baseline"],
    ["The previous label", recent.baseline_mistakes.previous, "baseline"],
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

function showOptionalCard(id, entries, format) {
  byId(`${id}-card`).hidden = !entries.some(([, value]) => value);
  fill(id, barChart(entries, format));
}

function showOptionalCards(report) {
  const largestFirst = (values) => Object.entries(values).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const weights = largestFirst(report.theorem10?.witness ?? {}).slice(0, FEATURES_SHOWN);
  const signed = (weight) => (weight < 0 ? "−" : "+") + Math.abs(weight).toFixed(2);
  showOptionalCard("witness", weights.map(([name, w]) => [name, w, w < 0 ? "baseline" : "theorem10"]), signed);
  showOptionalCard("rejected", largestFirst(report.rejected_by_reason).map((entry) => [...entry, "bad"]), count);
  const late = Object.entries({ waiting: report.waiting_records, ...report.late_labels });
  showOptionalCard("late", late.map((entry) => [...entry, "baseline"]), count);
}

function showModels(models, shown) {
  fill("model", models.map(({ model }) => new Option(`Model ${model}`, model)));
  if (!models.some(({ model }) => model === page.model)) page.model = shown ?? 0;
  if (byId("model").value !== String(page.model)) byId("model").value = page.model;
  byId("model").hidden = !models.some(({ model }) => model > 0);
}

function showState([text, mood]) {
  write("state", text);
  byId("state").className = mood;
}

function show(status) {
  const report = status.models.find(({ model }) => model === status.curves?.model);
  const perSecond = report ? status.examples_per_second[report.model] : 0;
  showState(state(status, report, perSecond));
  showModels(status.models, report?.model);
  write("sentence", sentence(status, report));
  write("note", report && status.not_ready ? `Not ready: ${status.not_ready}.` : (status.note ?? ""));
  write("about", `perceptrond ${status.version}` + (report ? `, ${report.kernel} kernel` : ""));
  fill("warnings", (report?.warnings ?? []).map((warning) => make("li", "", warning)));
  byId("warnings").hidden = !report?.warnings.length;
  byId("report").hidden = !report;
  if (!report) return;
  showFigures(report, perSecond, status.lag);
  showTerms(report);
  showBaselines(report);
  showBudget(report);
  showOptionalCards(report);
  page.draw ??= createChart(byId("chart"));
  page.draw(status.curves, page.span);
}

function showLost(refusal) {
  const since = page.heardAt ? ` These figures are from ${page.heardAt.toLocaleTimeString()}.` : "";
  write("lost", refusal ?? `Lost the daemon.${since} Still trying to reach it.`);
  showState(["Not connected", "bad"]);
}

async function ask() {
  try {
    const url = `status.json?curves=${page.model}`;
    return await (await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS) })).json();
  } catch {
    return {};
  }
}

async function poll() {
  const status = await ask();
  setTimeout(poll, POLL_MS);
  byId("lost").hidden = Boolean(status.models);
  if (!status.models) return showLost(status.error);
  Object.assign(page, { status, heardAt: new Date() });
  show(status);
}

for (const button of byId("span").children) {
  button.addEventListener("click", () => {
    page.span = button.value;
    for (const other of byId("span").children) other.setAttribute("aria-pressed", other === button);
    page.draw(page.status.curves, page.span);
  });
}
byId("model").addEventListener("change", ({ target }) => (page.model = Number(target.value)));
poll();
