"use strict";
// Numbers and states as the page spells them. Sentences about a model come from the daemon.

const count = (n) => n.toLocaleString("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 }).format;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const moment = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const decimal = (value) => value?.toFixed(2) ?? "–";

function percent(ratio) {
  if (ratio == null) return "–";
  if (ratio >= 1000) return `${(100 * ratio).toExponential(0)}%`;
  const size = Math.abs(ratio);
  if (size < 1e-6) return "0%";
  const places = Number(size < 1);
  const digits = size < 0.01 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: places, maximumFractionDigits: places };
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
  if (status.summaries[model].to_relearn) return ["Relearning", "advice"];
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

const hasTheorem10 = ({ classes, kernel }) => !classes && kernel !== "rbf";

function rivals(report) {
  if (hasTheorem10(report)) {
    return "Theorem 10 compares the Perceptron with the best linear rule found, and the sharp bound with an average of its own past. Read the lower one.";
  }
  const setting = report.classes ? "--multiclass" : "--kernel rbf";
  return `The sharp bound compares the Perceptron with an average of its own past. Theorem 10 does not apply to ${setting}.`;
}

function noSuchModel(asked, shown, models) {
  const which = /^\d{1,9}$/.test(asked) ? `model ${asked}` : "such model";
  return `There is no ${which}: ${models > 1 ? `they run from 0 to ${models - 1}` : "the group has only one"}. This is model ${shown}.`;
}
