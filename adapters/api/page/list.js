// Tables of submissions.

import { html, notice } from "./dom.js";
import { duration, moment, msBetween, recoveredBadge, stateBadge } from "./format.js";
import { filterLink, filterNames, link, sinceOf, submissionLink } from "./place.js";

export const isOpen = (submission, here) => submission.id === here.open && submission.namespace === here.in;

// Starts of one id share their link. The application id tells them apart.
export const keyOf = (submission) => JSON.stringify([submission.namespace, submission.id, submission.app_id]);

function row(submission, here, concerns) {
  const concern = concerns.find((item) => keyOf(item) === keyOf(submission));
  const stuckBadge = concern && html("span", { class: "badge stuck", title: concern.waiting_for }, "stuck");
  const cell = (name, ...content) => html("td", { class: name }, content);
  const attempt = submission.attempt > 1 && html("span", { class: "quiet" }, ` attempt ${submission.attempt}`);
  const tookMs = msBetween(submission.accepted_at, submission.ended_at);
  return html(
    "tr",
    { "data-key": keyOf(submission), class: isOpen(submission, here) ? "entry open" : "entry" },
    cell("state", stateBadge(submission.state), stuckBadge ?? (submission.recovered && recoveredBadge())),
    cell("id", html("a", { href: submissionLink(submission), title: submission.id }, submission.id), attempt),
    cell("app", submission.app_name),
    cell("namespace", submission.namespace),
    cell("accepted", moment(submission.accepted_at)),
    cell("took", submission.ended_at ? duration(tookMs) : html("span", { class: "quiet" }, duration(tookMs))),
    cell("actor", submission.proxy_user ?? submission.actor),
    cell("reason", html("span", { title: submission.reason }, submission.reason)),
  );
}

export function table(submissions, here, concerns) {
  const headings = {
    state: "State",
    id: "Id",
    app: "Application",
    namespace: "Namespace",
    accepted: "Accepted",
    took: "Took",
    actor: "User",
    reason: "Reason",
  };
  const heading = ([name, text]) => html("th", { class: name, scope: "col" }, text);
  return html(
    "table",
    { class: "submissions" },
    html("thead", {}, html("tr", {}, Object.entries(headings).map(heading))),
    html("tbody", {}, submissions.map((submission) => row(submission, here, concerns))),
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
      !isAllTime && html("a", { href: filterLink({ since: "all", until: "" }) }, "Search all time"),
      isFiltered && html("a", { href: "#" }, "Clear the filters"),
    ),
  );
}

export function list(page, here, concerns) {
  const turn = (key, cursor, text) => html("a", { href: link({ continue: cursor }), "data-key": key }, text);
  const newest = here.continue && turn("newest", "", "← Newest");
  const older = page.continue && turn("older", page.continue, "Older →");
  return [
    page.items.length > 0 ? table(page.items, here, concerns) : nothingFound(here),
    (newest || older) && html("nav", { class: "pages", "aria-label": "Pages" }, newest, older),
  ];
}
