// One submission: what it waits for, its timeline, its objects and its job.

import { html } from "./dom.js";
import { duration, msBetween, recoveredBadge, stateBadge, stateName } from "./format.js";
import { closingLink } from "./place.js";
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

export function advice({ id, waiting_for: waitingFor, next }, kind) {
  const remedy = id.includes("`") ? next : withCommands(next); // an id's own backquote would cut a command short
  return (waitingFor || next) && facts({ "Waits for": waitingFor, Try: remedy }, kind);
}

function pairs(kind, rows) {
  const row = ([name, ...value]) => html("tr", {}, html("th", { scope: "row" }, name), html("td", {}, value));
  return html("table", { class: `pairs ${kind}` }, html("tbody", {}, rows.map(row)));
}

const words = (texts) =>
  texts?.length > 0 && html("span", { class: "arguments" }, texts.map((text) => [code(text || '""'), " "]));

function objects(status) {
  const row = ({ kind, name, uid }) => [kind, code(name), html("code", { class: "quiet" }, uid ?? "no UID on record")];
  const earlier = status.starts.slice(0, -1).reverse().map((start) => {
    const title = html("summary", {}, `Of attempt ${start.attempt}, ${stateName(start.state)}`);
    return html("details", { "data-key": start.start }, title, pairs("objects", start.objects.map(row)));
  });
  return section("Objects", pairs("objects", status.objects.map(row)), earlier);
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
    "Submitted by": `${status.actor}${status.proxy_user ? ` as ${status.proxy_user}` : ""} (${status.origin})`,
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
    html("a", { class: "button", href: closingLink(), title: "Close (Esc)" }, "Close"),
  ];
}

export function submission(status) {
  const badges = [stateBadge(status.state), status.starts.some((start) => start.recovered) && recoveredBadge()];
  return [
    html("p", { class: "verdict" }, badges, html("span", {}, status.reason)),
    advice(status, `facts advice waiting state-${status.state}`),
    section("Timeline", timeline(status)),
    section("Job", details(status)),
    objects(status),
    section("Settings", settings(status.job)),
  ];
}
