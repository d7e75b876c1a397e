// How times, lengths of time and states are shown.

import { html } from "./dom.js";
import { now } from "./feed.js";
import { usesUtc } from "./preferences.js";

export const count = (number) => number.toLocaleString("en");

// "2026-01-31 02:00:00.114", in the chosen zone.
export function stamp(time) {
  const date = new Date(time);
  const offsetMs = usesUtc() ? 0 : date.getTimezoneOffset() * 60_000;
  return new Date(date - offsetMs).toISOString().replace("T", " ").slice(0, -1);
}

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

// Each state has a mark as well as a colour.
export const stateBadge = (state) => html("span", { class: `badge state-${state}` }, stateName(state));

export const recoveredBadge = () =>
  html("span", { class: "badge recovered", title: "Its process died, and another took over" }, "recovered");
