"use strict";
// Numbers and states as the page spells them. Sentences about a model come from the daemon.

const count = (n) => n.toLocaleString("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 }).format;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const decimal = (value) => value?.toFixed(2) ?? "–";

function percent(ratio) {
  if (ratio == null) return "–";
  if (ratio >= 1000) return `${(100 * ratio).toExponential(0)}%`;
  const size = Math.abs(ratio);
  const digits = size < 0.01 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: size < 1 ? 1 : 0 };
  return ratio.toLocaleString("en-US", { style: "percent", ...digits });
}

function state(status, model) {
  const has = (level) => status.notices.some((notice) => notice.level === level);
  if (!status.healthy) return ["Stuck", "bad"];
  if (status.in_transition) return [status.not_ready === "stopping" ? "Stopping" : "Starting", ""];
  if (status.broker_up === false) return ["No broker", "bad"];
  if (status.not_ready) return ["Not ready", has("bad") ? "bad" : "warn"];
  if (has("bad") || has("warn")) return ["Needs attention", has("bad") ? "bad" : "warn"];
  if (!status.owned.includes(model)) return [status.owned.length ? "Owned elsewhere" : "Standby", ""];
  return status.examples_per_second[model] > 0 ? ["Learning", "good"] : ["Idle", ""];
}

function withoutReport(status, model) {
  if (status.in_transition) return `${capital(status.not_ready)}…`;
  if (status.models.length) return `This process has no copy of model ${model} yet.`;
  return status.not_ready ? "Nothing is being learned yet." : "Standing by, with no model yet.";
}

function note(status, report) {
  if (!report) return status.note ?? "";
  if (status.in_transition) return `${capital(status.not_ready)}…`;
  if (status.owned.includes(report.model)) return status.note ?? "";
  return "Another process learns this model. This one shows its last commit, and answers /predict from that.";
}

function pace(status, { model, lag }) {
  if (!status.owned.includes(model)) return "at the last commit";
  return `${count(Math.round(status.examples_per_second[model]))} a second` + (lag ? `, ${compact(lag)} behind` : "");
}

function whereCurvesBegin({ examples }, restored) {
  if (!examples.length || (examples.length > 1 && !restored)) return "";
  const start = `The curves begin at example ${count(examples[0])}, where this process first saw the model.`;
  return restored ? `${start} They are not saved across a restart: Grafana keeps the longer history.` : start;
}

function qualityKey({ outcomes }) {
  const guessing = "Guessing means giving every record each label's usual share.";
  if (!outcomes) return `Lower log loss is better. ${guessing}`;
  const positives = outcomes.true_positive + outcomes.false_negative;
  const share = positives / (positives + outcomes.true_negative + outcomes.false_positive);
  return `${guessing} It has an AUC of 0.5 and an average precision of ${share.toPrecision(2)}; 1 is perfect.`;
}

const more = (leftOut) => (leftOut > 0 ? `status.json has ${count(leftOut)} more.` : "");

function precisionAndRecall(outcomes) {
  if (!outcomes) return "";
  const { true_positive: hits, false_positive: alarms, false_negative: misses } = outcomes;
  const share = (others) => percent(hits + others ? hits / (hits + others) : null);
  return `Lifetime precision ${share(alarms)}, recall ${share(misses)}.`;
}
