// Tables of submissions.

import { causeName } from "./causes.js";
import { html, notice } from "./dom.js";
import { actorOf, laterStart, moment, recoveredBadge, runningTime, stateBadge } from "./format.js";
import { changing, cursorsOf, filtering, filterNames, opening, sinceOf } from "./place.js";

// A link without an application id is to the id's latest start.
export const isOpen = (submission, here) =>
  submission.id === here.open &&
  submission.namespace === (here.in ?? submission.namespace) &&
  (here.app_id ? submission.app_id === here.app_id : !submission.latest);

// While a submission is open, only one row takes a Tab, so that the rest don't stand between the list and it.
export function rowLink(submission, submissions, here) {
  const stop = here.open ? (submissions.find((other) => isOpen(other, here)) ?? submissions[0]) : submission;
  const attributes = { ...changing(opening(submission)), title: submission.id, tabindex: stop !== submission && -1 };
  return html("a", attributes, submission.id);
}

// The application id tells the starts of one id apart.
export const keyOf = (submission) => JSON.stringify([submission.namespace, submission.id, submission.app_id]);

// A column has no room for the package of an exception's class.
const withoutPackage = (error) => error.replace(/^(?:[a-z_]\w*\.)+(?=[A-Z])/, "");

function reasonOf({ error, reason }) {
  return html("span", { class: error && "error", title: error ?? reason }, error ? withoutPackage(error) : reason);
}

function row(submission, anchor, here, concerns) {
  const concern = concerns.find((item) => keyOf(item) === keyOf(submission));
  const stuckBadge = concern && html("span", { class: "badge stuck", title: concern.waiting_for }, "stuck");
  const cell = (name, ...content) => html("td", { class: name }, content);
  const attempt = submission.attempt > 1 && html("span", { class: "quiet" }, ` attempt ${submission.attempt}`);
  const cause = submission.cause && submission.cause !== "cancelled" && html("span", {}, causeName(submission.cause));
  return html(
    "tr",
    { "data-key": keyOf(submission), class: isOpen(submission, here) ? "entry open" : "entry" },
    cell("state", stateBadge(submission.state), stuckBadge, submission.recovered && recoveredBadge()),
    cell("id", anchor, attempt),
    cell("app", submission.app_name),
    cell("namespace", submission.namespace),
    cell("accepted", moment(submission.accepted_at)),
    cell("duration", runningTime(submission)),
    cell("cause", cause, submission.latest && laterStart(submission.latest, submission)),
    cell("actor", submission.proxy_user ?? actorOf(submission)),
    cell("reason", reasonOf(submission)),
  );
}

export function table(submissions, here, concerns) {
  const headings = {
    state: "State",
    id: "Id",
    app: "Application",
    namespace: "Namespace",
    accepted: "Accepted",
    duration: "Duration",
    cause: "Cause",
    actor: "User",
    reason: "Reason",
  };
  const heading = ([name, text]) => html("th", { class: name, scope: "col" }, text);
  return html(
    "table",
    { class: "submissions" },
    html("thead", {}, html("tr", {}, Object.entries(headings).map(heading))),
    html("tbody", {}, submissions.map((one) => row(one, rowLink(one, submissions, here), here, concerns))),
  );
}

function nothingFound(here) {
  const isFiltered = filterNames.some((name) => name !== "since" && here[name]);
  const isAllTime = sinceOf(here) === "all";
  if (!isFiltered && isAllTime && !here.continue) {
    return notice("No submissions yet", html("p", {}, "They appear here as soon as this daemon's journal has them."));
  }
  return notice(
    isFiltered ? "No submission matches" : "No submissions in this period",
    html(
      "p",
      { class: "actions" },
      !isAllTime && html("a", changing(filtering({ since: "all", until: "" })), "Search all time"),
      isFiltered && html("a", { href: "#" }, "Clear the filters"),
    ),
  );
}

// The daemon pages only towards the past, so the way back is the cursors that led here.
function pager(page, here) {
  const cursors = cursorsOf(here);
  const turn = (key, trail, text) => html("a", { ...changing({ continue: trail.join(".") }), "data-key": key }, text);
  const turns = [
    cursors.length > 1 && turn("newest", [], "Newest"),
    cursors.length > 0 && turn("newer", cursors.slice(0, -1), "← Newer"),
    page.continue && turn("older", [...cursors, page.continue], "Older →"),
  ];
  return turns.some(Boolean) && html("nav", { class: "pages", "aria-label": "Pages" }, turns);
}

export const list = (page, here, concerns) => [
  page.items.length > 0 ? table(page.items, here, concerns) : nothingFound(here),
  pager(page, here),
];
