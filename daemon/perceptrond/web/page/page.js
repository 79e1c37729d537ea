// Polls the daemon, and shows the process and the chosen model.

const POLL_MS = 1000;
const PATIENCE_MS = 5000;
const PASSWORD_REFUSED = "The password for this page was refused. Reload it to log in again.";
const NO_CURVES = { examples: [] };

const page = { span: "lifetime", status: null, heardAt: null, draw: null, token: "" };

// The choice is kept in the address, so that it outlives a reload and can be sent to someone.
const askedModel = () => new URLSearchParams(location.search).get("model") ?? "";

function shownModel() {
  const chosen = askedModel();
  const { summaries, owned, models } = page.status ?? {};
  if (/^\d+$/.test(chosen) && (!summaries || summaries[Number(chosen)])) return Number(chosen);
  return owned?.[0] ?? models?.[0]?.model ?? 0;
}

function choose(model) {
  history.replaceState(null, "", `?model=${model}`);
  fill("answer", []);
  show();
}

function showModels({ summaries }, model) {
  fill("model", summaries.map((each) => new Option(`Model ${each.model}`, each.model)));
  if (byId("model").value !== String(model)) byId("model").value = model;
  byId("model").hidden = summaries.length < 2;
}

function showNotices({ notices, summaries }, shown) {
  const item = ({ model, level, text }) => {
    if (model == null || summaries.length < 2) return make("li", `notice ${level}`, ...prose(text));
    const link = make("a", "", `Model ${model}`);
    link.href = `?model=${model}`;
    return make("li", `notice ${level}`, link, ": ", ...prose(text));
  };
  const astray = askedModel() && Number(askedModel()) !== shown;
  const own = astray ? [{ level: "advice", text: noSuchModel(askedModel(), shown, summaries.length) }] : [];
  fill("warnings", [...own, ...notices].map(item));
  byId("warnings").hidden = !byId("warnings").children.length;
}

function showState([text, mood]) {
  write("state", text);
  byId("state").className = mood;
  document.title = mood === "bad" || mood === "warn" ? `${text} – perceptrond` : "perceptrond";
}

function showCurves({ curves }, report, summary) {
  const own = curves?.model === summary.model ? curves : NO_CURVES; // After a change of model, until the next poll.
  page.draw ??= createChart(byId("chart"));
  page.draw(own, page.span, hasTheorem10(report));
  write("curves-begin", whereCurvesBegin(own, summary.restored));
}

function about({ version }, report, { partitions }) {
  const fed = partitions?.length ? `, partition${partitions.length > 1 ? "s" : ""} ${partitions.join(", ")}` : "";
  return `perceptrond ${version}` + (report ? `, ${report.kernel} kernel${fed}` : "");
}

function showAccess({ withheld, takes_token: takesToken }, offered) {
  const mend = !takesToken ? " The log has them." : offered ? " That token is wrong." : "";
  write("withheld", withheld ? `Records’ values and rare names are withheld.${mend}` : "");
  byId("login").hidden = byId("trial-token").hidden = !(withheld && takesToken);
}

function show() {
  const { status } = page;
  const model = shownModel();
  const summary = status.summaries[model];
  const report = status.models.find((each) => each.model === model);
  const lost = !byId("lost").hidden;
  if (!lost) showState(state(status, model));
  showModels(status, model);
  showNotices(status, model);
  write("sentence", report ? summary.headline : withoutReport(status, model));
  write("evidence", summary.evidence ?? "");
  write("note", note(status, report));
  write("about", about(status, report, summary));
  byId("report").hidden = !report;
  if (!report) return;
  showReport(report, summary, lost ? `as of ${page.heardAt.toLocaleTimeString()}` : pace(status, summary));
  showCurves(status, report, summary);
  hintRecord(report);
}

function showLost(refusal) {
  const since = page.heardAt ? ` These figures are from ${page.heardAt.toLocaleTimeString()}.` : "";
  write("lost", refusal ?? `Lost the daemon.${since} Still trying to reach it. If it has stopped, its log says why.`);
  showState(["Not connected", "bad"]);
  if (page.status) show();
}

// A GET, or with a body a POST. It has no status if nothing answered, and no JSON if a proxy did.
async function request(url, body) {
  const headers = { "Content-Type": "application/json", ...(page.token && { Authorization: `Bearer ${page.token}` }) };
  const options = { method: body == null ? "GET" : "POST", body, headers, signal: AbortSignal.timeout(PATIENCE_MS) };
  const answer = await fetch(url, options).catch(() => null);
  return { status: answer?.status, json: await answer?.json().catch(() => null) };
}

async function ask() {
  const { status, json } = await request(`status.json?curves=${shownModel()}`);
  return status === 401 ? { error: PASSWORD_REFUSED } : (json ?? {}); // The daemon asks no password of the page.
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
for (const button of document.querySelectorAll("button.more")) {
  button.addEventListener("click", () => {
    button.ariaExpanded = button.ariaExpanded !== "true";
    show();
  });
}

// The token is kept nowhere but in this page's memory.
function takeToken(id) {
  page.token = byId(id).value.trim() || page.token;
  byId(id).value = "";
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  takeToken("token");
});
byId("trial").addEventListener("submit", async (event) => {
  event.preventDefault();
  takeToken("trial-token");
  const model = shownModel();
  const answer = await tryRecord(model, page.status.models.find((each) => each.model === model)?.promise);
  if (model === shownModel()) fill("answer", answer);
});
byId("model").addEventListener("change", ({ target }) => choose(target.value));
poll();
