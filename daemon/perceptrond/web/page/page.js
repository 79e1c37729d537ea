// Polls the daemon, and shows the process and the chosen model.

const POLL_MS = 1000;
const PATIENCE_MS = 5000;
const NO_CURVES = { examples: [] };

const page = { span: "lifetime", status: null, heardAt: null, draw: null, token: "" };

// The choice is kept in the address, so that it outlives a reload and can be sent to someone.
function shownModel() {
  const chosen = new URLSearchParams(location.search).get("model") ?? "";
  const { summaries, owned, models } = page.status ?? {};
  if (/^\d+$/.test(chosen) && (!summaries || summaries[Number(chosen)])) return Number(chosen);
  return owned?.[0] ?? models?.[0]?.model ?? 0;
}

function choose(model) {
  history.replaceState(null, "", `?model=${model}`);
  show();
}

function showModels({ summaries }, model) {
  fill("model", summaries.map((each) => new Option(`Model ${each.model}`, each.model)));
  if (byId("model").value !== String(model)) byId("model").value = model;
  byId("model").hidden = summaries.length < 2;
}

function showNotices({ notices, summaries }) {
  const item = ({ model, level, text }) => {
    if (model == null || summaries.length < 2) return make("li", level, text);
    const link = make("a", "", `Model ${model}`);
    link.href = `?model=${model}`;
    return make("li", level, link, `: ${text}`);
  };
  fill("warnings", notices.map(item));
  byId("warnings").hidden = !notices.length;
}

function showState([text, mood]) {
  write("state", text);
  byId("state").className = mood;
  document.title = mood === "bad" || mood === "warn" ? `${text} – perceptrond` : "perceptrond";
}

function showCurves({ curves }, summary) {
  const own = curves?.model === summary.model ? curves : NO_CURVES; // After a change of model, until the next poll.
  page.draw ??= createChart(byId("chart"));
  page.draw(own, page.span);
  write("curves-begin", whereCurvesBegin(own, summary.restored));
}

function about({ version }, report, { partitions, checkpoints }) {
  const fed = partitions?.length ? `, partition${partitions.length > 1 ? "s" : ""} ${partitions.join(", ")}` : "";
  const since = checkpoints?.length && new Date(1000 * checkpoints[0]).toLocaleString();
  const kept = since ? `, ${checkpoints.length} checkpoint${checkpoints.length > 1 ? "s" : ""} since ${since}` : "";
  return `perceptrond ${version}` + (report ? `, ${report.kernel} kernel${fed}${kept}` : "");
}

function showAccess({ withheld, takes_token: takesToken }, offered) {
  const mend = !takesToken ? " The log has them." : offered ? " That token is wrong." : "";
  write("withheld", withheld ? `Records’ values and rare names are withheld.${mend}` : "");
  byId("login").hidden = !(withheld && takesToken);
}

function show() {
  const { status } = page;
  const model = shownModel();
  const summary = status.summaries[model];
  const report = status.models.find((each) => each.model === model);
  if (byId("lost").hidden) showState(state(status, model));
  showModels(status, model);
  showNotices(status);
  write("sentence", report ? summary.headline : withoutReport(status, model));
  write("note", note(status, report));
  write("about", about(status, report, summary));
  byId("report").hidden = !report;
  if (!report) return;
  showReport(report, summary, pace(status, summary));
  showCurves(status, summary);
}

function showLost(refusal) {
  const since = page.heardAt ? ` These figures are from ${page.heardAt.toLocaleTimeString()}.` : "";
  write("lost", refusal ?? `Lost the daemon.${since} Still trying to reach it. If it has stopped, its log says why.`);
  showState(["Not connected", "bad"]);
}

async function ask() {
  try {
    const url = `status.json?curves=${shownModel()}`;
    const headers = page.token ? { Authorization: `Bearer ${page.token}` } : {};
    const answer = await fetch(url, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
    // The daemon asks no password of the page, so this is a proxy's.
    if (answer.status === 401) return { error: "The password for this page was refused. Reload it to log in again." };
    return await answer.json();
  } catch {
    return {};
  }
}

async function poll() {
  const offered = page.token;
  const status = await ask();
  setTimeout(poll, POLL_MS);
  byId("lost").hidden = Boolean(status.models);
  if (!status.models) return showLost(status.error);
  Object.assign(page, { status, heardAt: new Date() });
  showAccess(status, offered);
  show();
}

for (const button of byId("span").children) {
  button.addEventListener("click", () => {
    page.span = button.value;
    for (const other of byId("span").children) other.setAttribute("aria-pressed", other === button);
    show();
  });
}
// The token is kept nowhere but in this page's memory.
byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  page.token = byId("token").value.trim();
  byId("login").reset();
});
byId("model").addEventListener("change", ({ target }) => choose(target.value));
poll();
