// The period's figures, and its outcomes over time as a chart.

import { causeName, commonest } from "./causes.js";
import { html, svg } from "./dom.js";
import { clockOf, count, dayOf, duration, percent } from "./format.js";
import { changing, filtering } from "./place.js";
import { stamp } from "./times.js";

const dayMs = 86_400_000;
const fewestBuckets = 14; // so that a lone bar doesn't fill the chart
const mostLabels = 8.5;
const labelStepsMs = [2, 5, 15, 30, 60, 120, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600].map((s) => s * 1000);

// From the axis up, where small numbers are easiest to compare.
const outcomes = [
  { name: "failed or lost", states: ["failed", "lost"] },
  { name: "rolled back", states: ["rolled_back"] },
  { name: "cancelled", states: ["cancelled"] },
  { name: "succeeded", states: ["succeeded"] },
  { name: "unfinished", states: ["running", "released", "provisioned", "created", "accepted", "queued", "rolling_back"] },
];

const countOf = (outcome, tally) => outcome.states.reduce((sum, state) => sum + tally.states[state], 0);
const counted = (outcome, tally) => `${count(countOf(outcome, tally))} ${outcome.name}`;
const toneOf = (outcome) => `state-${outcome.states[0]}`;

// At least `most`, and round, with a whole half.
function axisTop(most) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return [1, 2, 3, 4, 6, 8, 10].map((step) => step * magnitude).find((top) => top >= most && top % 2 === 0);
}

function bar(bucket, scale, isTabStop) {
  const begins = Date.parse(bucket.begins_at);
  const [left, width] = [scale.across(begins), 1 / scale.buckets];
  const present = outcomes.filter((outcome) => countOf(outcome, bucket) > 0);
  let below = 0;
  const pieces = present.map((outcome) => {
    const height = Math.max(countOf(outcome, bucket) / scale.top, 0.015); // one failure in a thousand still shows
    below += height;
    const shape = { x: percent(left + width * 0.1), y: percent(1 - below), width: percent(width * 0.8) };
    return svg("rect", { class: toneOf(outcome), ...shape, height: percent(height) });
  });
  const counts = present.map((outcome) => counted(outcome, bucket)).join(", ");
  const period = filtering({ since: bucket.begins_at, until: new Date(begins + scale.bucketMs).toISOString() });
  return svg(
    "a",
    { class: "bar", "data-key": bucket.begins_at, ...changing(period), tabindex: isTabStop ? 0 : -1 },
    svg("title", {}, `${duration(scale.bucketMs)} from ${stamp(begins).slice(0, 19)}: ${counts}`),
    svg("rect", { class: "column", x: percent(left), width: percent(width), height: "100%" }),
    pieces,
  );
}

function timeLabels(scale) {
  const leastMs = Math.max(scale.bucketMs, (scale.end - scale.begin) / mostLabels);
  const everyMs = labelStepsMs.find((step) => step >= leastMs) ?? Math.ceil(leastMs / dayMs) * dayMs;
  const text = (time) => {
    if (everyMs >= dayMs) return dayOf(time).slice(scale.end - scale.begin > 180 * dayMs ? 0 : 5);
    return everyMs % 60_000 === 0 ? clockOf(time).slice(0, 5) : clockOf(time);
  };
  const labels = [];
  for (let time = Math.ceil(scale.begin / everyMs) * everyMs; scale.across(time) < 0.97; time += everyMs) {
    const where = { x: percent(scale.across(time)), y: "100%", dy: 16, "text-anchor": "middle" };
    labels.push(svg("text", { ...where, class: labels.length % 2 === 1 && "minor" }, text(time)));
  }
  return labels;
}

function chart({ since, until, bucket_ms: bucketMs, buckets }) {
  // Another machine's clock may have put a submission after `until`.
  const last = Math.max(Date.parse(until), Date.parse(buckets.at(-1).begins_at) + 1);
  const end = Math.ceil(last / bucketMs) * bucketMs;
  const begin = Math.min(Math.floor(Date.parse(since) / bucketMs) * bucketMs, end - fewestBuckets * bucketMs);
  const top = axisTop(Math.max(...buckets.map((bucket) => bucket.total)));
  const across = (time) => (time - begin) / (end - begin);
  const scale = { begin, end, bucketMs, buckets: (end - begin) / bucketMs, top, across };
  const grid = [0, 0.5, 1].map((share) => [
    svg("line", { x2: "100%", y1: percent(1 - share), y2: percent(1 - share) }),
    svg("text", { x: -8, y: percent(1 - share), dy: 4, "text-anchor": "end" }, count(top * share)),
  ]);
  return svg(
    "svg",
    { class: "chart", role: "group", "aria-label": "Outcomes over time. Choose a bar to see its submissions." },
    svg("g", { "aria-hidden": "true" }, grid, timeLabels(scale)),
    svg("g", {}, buckets.map((bucket) => bar(bucket, scale, bucket === buckets.at(-1)))),
  );
}

function figures(tally) {
  const figure = (name, meaning, ...value) =>
    html("div", { title: meaning }, html("dt", {}, name), html("dd", {}, value));
  const spread = (times) =>
    times ? [duration(times.p50), " ", html("small", {}, `p99 ${duration(times.p99)}`)] : "–";
  const rate = tally.failure_rate === null ? "–" : `${Number((100 * tally.failure_rate).toPrecision(3))}%`;
  return html(
    "dl",
    { class: "figures" },
    figure("Submissions", "Each start of each attempt", count(tally.total)),
    figure("Failure rate", "Failed, lost or rolled back, of those that ended without a cancel", rate),
    figure("Time to release", "The median, from acceptance", spread(tally.time_to_release_ms)),
    figure("Time to start", "The median, from acceptance", spread(tally.time_to_start_ms)),
    figure("Duration", "The median, from the driver's start to its end", spread(tally.duration_ms)),
  );
}

function legend(tally) {
  const item = (outcome) => {
    const filter = filtering({ state: outcome.states.join(",") });
    return html("a", { class: toneOf(outcome), ...changing(filter) }, counted(outcome, tally));
  };
  const scale = html("span", { class: "quiet" }, `a bar is ${duration(tally.bucket_ms)}`);
  return html("p", { class: "legend" }, outcomes.map(item), scale);
}

// A cancel is no failure, and the legend counts it already.
function failuresByCause(tally) {
  const item = ([cause, number]) =>
    html("a", { "data-key": cause, ...changing(filtering({ cause })) }, `${count(number)} ${causeName(cause)}`);
  const items = commonest(tally.causes).filter(([cause]) => cause !== "cancelled").map(item);
  const title = html("span", { class: "quiet" }, "Failures by cause");
  return items.length > 0 && html("p", { class: "causes" }, title, items);
}

export function summary(tally) {
  if (tally.buckets.length === 0) return html("p", { class: "notice" }, "Nothing to chart.");
  return [figures(tally), chart(tally), legend(tally), failuresByCause(tally)];
}
