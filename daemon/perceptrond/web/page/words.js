"use strict";
// What the numbers mean, in words.

const EVICTION_LOSS_LIMIT = 0.1;
const TOO_FEW_TO_JUDGE = 200;

const count = (n) => n.toLocaleString("en-US");
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 }).format;

function percent(ratio, digits = ratio < 0.01 ? 2 : 3) {
  if (ratio == null) return "–";
  if (ratio >= 1000) return `${(100 * ratio).toExponential(0)}%`;
  return ratio.toLocaleString("en-US", { style: "percent", maximumSignificantDigits: digits });
}

function state(status, report, perSecond) {
  if (!status.healthy) return ["Stuck", "bad"];
  if (status.broker_up === false) return ["Broker down", "bad"];
  if (status.not_ready) return ["Not ready", "warn"];
  if (!status.owned.includes(report?.model)) return ["Standby", ""];
  return perSecond > 0 ? ["Learning", "good"] : ["Idle", ""];
}

function sentence(status, report) {
  if (!status.healthy) return "The daemon's loop has stopped turning, so nothing is being learned.";
  if (!report) return status.not_ready ? `Not ready: ${status.not_ready}.` : "Standing by, with no model yet.";
  const { recent } = report;
  if (!report.examples && report.rejected) return "Every record so far was rejected. The log says why.";
  if (!report.examples) return "Waiting for the first labelled record.";
  if (report.examples < TOO_FEW_TO_JUDGE || !recent.examples) return "Too few examples to judge the model yet.";

  const rate = (mistakes) => percent(mistakes / recent.examples);
  const { majority, previous } = recent.baseline_mistakes;
  const baseline = Math.min(majority, previous);
  const guess = majority <= previous ? "guessing the commoner label" : "repeating the previous label";
  const model = `The model got ${rate(recent.served_mistakes)} of the last ${count(recent.examples)} examples wrong`;
  if (recent.served_mistakes >= baseline) return `${model}: no better than ${guess} (${rate(baseline)}).`;
  return `${model}, against ${rate(baseline)} for ${guess}.`;
}

function standing(bound, applies = true) {
  if (!bound) return "not available yet";
  if (bound.ratio >= 1) return "vacuous: 100% or more";
  return applies ? "a proven ceiling" : "a reference, not a proof";
}

function budgetAdvice(report) {
  if (report.budget == null) return "No budget: memory and time grow with every mistake.";
  if (!report.evictions) return "Nothing has been evicted, so this is exactly the textbook Perceptron.";
  const evictions = `${count(report.evictions)} eviction${report.evictions > 1 ? "s" : ""}`;
  return report.eviction_loss > EVICTION_LOSS_LIMIT
    ? `${evictions} threw away much of what was learned. Raise --budget.`
    : `${evictions} threw away little. The budget is large enough.`;
}

function precisionAndRecall({ true_positive: hits, false_positive: alarms, false_negative: misses }) {
  const share = (others) => percent(hits + others ? hits / (hits + others) : null);
  return `Lifetime precision ${share(alarms)}, recall ${share(misses)}.`;
}
