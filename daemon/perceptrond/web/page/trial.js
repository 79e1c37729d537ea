// Paste a record, and see its prediction and reasons. It asks POST /predict, so nothing is learned.

const REASONS = 8;
const MOST_HINTED = 4;

function hintRecord({ fields }) {
  const blank = ({ name, kind }) => `${JSON.stringify(name)}: ${kind === "number" ? "0" : '"…"'}`;
  const own = fields.filter(({ name }) => !name.includes(": ")); // An entity's history adds the others.
  byId("record").placeholder = `{${[...own.slice(0, MOST_HINTED).map(blank), "…"].join(", ")}}`;
}

const answerName = (answer) => (answer ? "Positive" : "Negative");

function decisionName(decision, promise) {
  if (decision == null) return "No answer";
  if (typeof decision === "string") return decision;
  return promise?.kind === "error" ? answerName(decision) : decision ? "Flagged" : "Not flagged";
}

function reasonRow({ field, effect, words }, largest) {
  const share = Math.abs(effect) / largest / 2;
  const size = Math.abs(effect).toFixed(2);
  const drawn = effect > 0 ? [["", 0.5], ["towards", share]] : [["", 0.5 - share], ["away", share]];
  const name = words ? `${field}: ${words.join(", ")}` : field;
  return row(name, Number(size) ? (effect > 0 ? "+" : "−") + size : size, ...drawn);
}

function answerOf(answer, promise) {
  const { prediction, probability, probabilities, reasons = [] } = answer;
  if (prediction == null) return [make("p", "", "The model knows no class yet.")];
  const name = probabilities ? prediction : answerName(prediction);
  const rivals = Object.entries(probabilities ?? {}).filter(([other]) => other !== prediction);
  const [rival] = rivals.sort((a, b) => b[1] - a[1]);
  const facts = {
    ...("decision" in answer && { "Decision, by the promise": decisionName(answer.decision, promise) }),
    Prediction: name,
    [probabilities ? "Its probability" : "Probability of positive"]: percent(probability),
    ...(rival && { "Next likeliest": `${rival[0]}, ${percent(rival[1])}` }),
  };
  const largest = Math.max(...reasons.map(({ effect }) => Math.abs(effect)));
  const towards = probabilities ? "the prediction" : "positive";
  return [
    answer.warning && make("p", "notice warn", ...prose(`${capital(answer.warning)}.`)),
    make("dl", "facts", ...factsOf(facts)),
    ...reasons.map((reason) => reasonRow(reason, largest)),
    reasons.length && make("p", "hint", `To the right, a field pushed towards ${towards}, in log-odds against its usual values.`),
  ].filter(Boolean);
}

async function tryRecord(model, promise) {
  const refused = (text) => [make("p", "notice warn", ...prose(text))];
  const body = byId("record").value.trim(); // As it was typed, so that the daemon reads it as it would a message.
  if (body.startsWith("[")) return refused("Paste one record, not a list.");
  const { status, json } = await request(`predict?model=${model}&explain=${REASONS}`, body);
  if (status === 200 && json) return answerOf(json, promise);
  if (status === 401 && json) {
    byId("trial-token").hidden = false;
    byId("trial-token").focus();
    return refused(page.token ? "That token is wrong." : "This needs the token that the daemon's --token-file holds.");
  }
  return refused(json?.error ? capital(json.error) : status === 401 ? PASSWORD_REFUSED : "The daemon did not answer.");
}
