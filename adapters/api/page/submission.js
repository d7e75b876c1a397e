// One submission: why it failed or what it waits for, its executors, its timeline, its objects and its job.

import { causeName } from "./causes.js";
import { html } from "./dom.js";
import { executors } from "./executors.js";
import {
  actorOf,
  amount,
  duration,
  laterStart,
  msBetween,
  recoveredBadge,
  runningTime,
  stateBadge,
  stateName,
} from "./format.js";
import { changing, closing, opening } from "./place.js";
import { timeline } from "./timeline.js";

const code = (text) => text && html("code", {}, text);
const section = (title, ...content) => html("section", { "data-key": title }, html("h3", {}, title), content);

// What has no value is left out.
function facts(byName, kind = "facts") {
  const given = Object.entries(byName).filter(([, value]) => value);
  return html("dl", { class: kind }, given.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

// The daemon puts commands between backquotes.
const withCommands = (text) => text?.split("`").map((part, index) => (index % 2 === 1 ? code(part) : part));

const retryWords = { true: "can help", false: "will not help until something is changed" };

export function advice({ id, cause, retryable, waiting_for: waitingFor, next }, kind) {
  const remedy = id.includes("`") ? next : withCommands(next); // an id's own backquote would cut a command short
  const why = { Cause: cause && causeName(cause), "A retry": retryWords[retryable] };
  return (cause || waitingFor || next) && facts({ ...why, "Waits for": waitingFor, Try: remedy }, kind);
}

function verdict(status) {
  const [latest, isAlone] = [status.starts.at(-1), status.starts.length < 2];
  const isOvertaken = !isAlone && latest.app_id !== status.app_id;
  return html(
    "p",
    { class: "verdict", "data-key": "verdict" },
    stateBadge(status.state),
    status.recovered && recoveredBadge(),
    html("span", {}, !isAlone && html("span", { class: "quiet" }, `Attempt ${status.attempt}: `), status.reason),
    isOvertaken && html("a", changing(opening(latest)), laterStart(latest, status)),
  );
}

function logText({ answer, error }, isFromEnd) {
  const trouble = error?.message ?? (answer === null ? "Loading" : "The log is empty.");
  if (!answer) return html("p", { class: "quiet", role: "status" }, trouble);
  const attributes = { class: isFromEnd && "from-end", tabindex: 0, role: "region", "aria-label": "The log's tail" };
  return html("pre", attributes, answer.replaceAll("\r\n", "\n"));
}

// A kept tail begins with the exception. Of any other log, the last lines matter most.
function logTail(status, here, log) {
  const toggle = html("a", changing({ log: here.log ? "" : "tail" }), `${here.log ? "Hide" : "Show"} the log's tail`);
  return html("div", { class: "log", "data-key": "log" }, toggle, here.log && logText(log, !status.has_kept_log));
}

// In seconds while an hour would be mostly zeros.
const usage = (seconds, unit) =>
  seconds < 3600 ? `${amount(seconds)} ${unit}-seconds` : `${amount(seconds / 3600)} ${unit}-hours`;

function durationAndCost(status) {
  const used = Object.entries({ core: status.core_seconds, GiB: status.memory_gib_seconds })
    .filter(([, seconds]) => Number.isFinite(seconds))
    .map(([unit, seconds]) => usage(seconds, unit));
  const none = html("span", { class: "quiet" }, status.ended_at ? "unknown, since nobody watched" : "known at its end");
  return facts({ Duration: runningTime(status), Cost: used.join(" and ") || none }, "facts usage");
}

function pairs(kind, rows) {
  const row = ([name, ...value]) => html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, value));
  return html("table", { class: `pairs ${kind}` }, html("tbody", {}, rows.map(row)));
}

const words = (texts) =>
  texts?.length > 0 && html("span", { class: "arguments" }, texts.map((text) => [code(text || '""'), " "]));

function objects(status) {
  const row = ({ kind, name, uid }) => [kind, code(name), html("code", { class: "quiet" }, uid ?? "no UID on record")];
  const others = status.starts.filter((start) => start.app_id !== status.app_id).reverse().map((start) => {
    const title = html("summary", {}, `Of attempt ${start.attempt}, ${stateName(start.state)}`);
    return html("details", { "data-key": start.start }, title, pairs("objects", start.objects.map(row)));
  });
  return section("Objects", pairs("objects", status.objects.map(row)), others);
}

function details(status) {
  const sinceAcceptance = (time) => time && `after ${duration(msBetween(status.accepted_at, time))}`;
  return facts({
    Application: status.app_name,
    "Application id": code(status.app_id),
    Image: code(status.job?.image),
    "Main resource": code(status.job?.main_resource),
    "Main class": code(status.job?.main_class),
    Arguments: words(status.job?.arguments),
    Labels: words(Object.entries(status.labels).map((label) => label.join("="))),
    "Submitted by": `${actorOf(status)}${status.proxy_user ? ` as ${status.proxy_user}` : ""} (${status.origin})`,
    "Kubernetes user": status.kubernetes_user,
    Admitted: sinceAcceptance(status.admitted_at),
    Released: sinceAcceptance(status.released_at),
    Started: sinceAcceptance(status.started_at),
    Ended: sinceAcceptance(status.ended_at),
    "Exit code": status.exit_code?.toString(),
    Cluster: code(status.cluster),
  });
}

function settings(job) {
  if (!job) return html("p", { class: "quiet" }, "This journal has none: the driver was found in the cluster.");
  return pairs("settings", Object.entries(job.settings ?? {}).map((setting) => setting.map(code)));
}

export function submissionHeader(here) {
  return [
    html("h2", {}, here.in && html("span", { class: "quiet" }, `${here.in} / `), here.open),
    navigator.clipboard && html("button", { id: "copy", type: "button" }, "Copy link"), // only on HTTPS or loopback
    html("a", { class: "button", ...changing(closing), title: "Close (Esc)" }, "Close"),
  ];
}

export function submission(status, here, log) {
  const hasRun = Boolean(status.started_at || status.executors);
  return [
    status.error && html("pre", { class: "exception", "data-key": "exception" }, status.error),
    verdict(status),
    advice(status, `facts advice waiting state-${status.state}`),
    (hasRun || status.has_kept_log || status.state === "failed") && logTail(status, here, log),
    hasRun && section("Duration and cost", durationAndCost(status)),
    hasRun && section("Executors", executors(status)),
    section("Timeline", timeline(status)),
    section("Job", details(status)),
    objects(status),
    section("Settings", settings(status.job)),
  ];
}
