// How times, lengths of time and states are shown.

import { html } from "./dom.js";
import { now } from "./feed.js";
import { stamp } from "./times.js";

export const count = (number) => number.toLocaleString("en");
export const percent = (share) => `${(100 * share).toFixed(3)}%`;

// Three digits, but all of those before the point.
export const amount = (number) =>
  number >= 100 ? count(Math.round(number)) : number.toLocaleString("en", { maximumSignificantDigits: 3 });

export const dayOf = (time) => stamp(time).slice(0, 10);
export const clockOf = (time) => stamp(time).slice(11, 19);

// The date is left out for today.
export function moment(time) {
  const text = dayOf(time) === dayOf(now()) ? clockOf(time) : stamp(time).slice(0, 16);
  return html("time", { datetime: time, title: time }, text);
}

export function duration(ms) {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 10_000) return `${Math.floor(ms / 100) / 10} s`;
  const [seconds, minutes, hours, days] = [1000, 60_000, 3_600_000, 86_400_000].map((unit) => Math.floor(ms / unit));
  const pair = (large, largeUnit, small, smallUnit) => `${large} ${largeUnit}${small ? ` ${small} ${smallUnit}` : ""}`;
  if (minutes === 0) return `${seconds} s`;
  if (hours === 0) return pair(minutes, "min", seconds % 60, "s");
  return days === 0 ? pair(hours, "h", minutes % 60, "min") : pair(days, "d", hours % 24, "h");
}

// Until now, if there is no end yet.
export const msBetween = (start, end) => (end ? Date.parse(end) : now()) - Date.parse(start);

export const stateName = (state) => state.replace("_", " ");

// The driver's own time. Until it ends, that is its time so far.
export function runningTime({ duration_ms: ms, started_at: startedAt, ended_at: endedAt }) {
  if (Number.isFinite(ms)) return duration(ms);
  return startedAt && !endedAt && html("span", { class: "quiet", title: "so far" }, duration(msBetween(startedAt)));
}

// Each state has a mark as well as a colour.
export const stateBadge = (state) => html("span", { class: `badge state-${state}` }, stateName(state));

// Of a later start of the same id: "attempt 2 succeeded", or "new start running" after a rollback.
export const laterStart = (later, { attempt }) =>
  html(
    "span",
    { class: `later state-${later.state}` },
    `${later.attempt > attempt ? `attempt ${later.attempt}` : "new start"} ${stateName(later.state)}`,
  );

export const recoveredBadge = () =>
  html("span", { class: "badge recovered", title: "Its process died, and another took over" }, "recovered");

export const actorOf = ({ actor, actor_status: status }) => (actor && status === "unverified" ? `${actor} (unverified)` : actor);
