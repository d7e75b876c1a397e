// The history page. The address says what to ask the daemon, and each answer redraws the page.

import { failures, recentFailures, stuck } from "./attention.js";
import { byId, draw, html, notice, printable } from "./dom.js";
import { Feed } from "./feed.js";
import { showFilters, watchFilters } from "./filters.js";
import { clockOf } from "./format.js";
import { watchKeys } from "./keys.js";
import { list } from "./list.js";
import { filterParameters, link, pageAddress, place } from "./place.js";
import { onSystemTheme, switchTheme, switchZone, theme, usesUtc } from "./preferences.js";
import { submission, submissionHeader } from "./submission.js";
import { summary } from "./summary.js";

const pageSize = 50;
const feeds = {
  list: new Feed("submissions", show),
  summary: new Feed("summary", show),
  stuck: new Feed("attention", show),
  failures: new Feed("submissions", show),
  status: new Feed("status", show),
};

const isAttention = (here) => here.view === "attention";

// What was there stays, dimmed, until the answer to a new question comes.
function fill(element, feed, content, errorTitle = "This could not be loaded") {
  element.setAttribute("aria-busy", feed.isLoading);
  if (feed.answer) draw(element, content(feed.answer, place()));
  else if (feed.error) draw(element, errorTitle && notice(errorTitle, html("p", {}, feed.error.message)));
}

function showConnection() {
  const cutOff = Object.values(feeds).find((feed) => feed.isCutOff);
  const isLive = !cutOff && Object.values(feeds).some((feed) => feed.answer);
  byId("live").className = cutOff ? "off" : isLive ? "on" : "";
  draw(byId("live"), cutOff ? "Not live" : isLive ? "Live" : "Connecting");
  byId("trouble").hidden = !cutOff;
  if (!cutOff) return;
  const age = cutOff.answeredAt ? `This is how things stood at ${clockOf(cutOff.answeredAt)}. ` : "";
  const remedy = cutOff.error.status === 401 ? "Reload the page to sign in again." : "Trying again.";
  draw(byId("trouble"), html("strong", {}, `Not live: ${cutOff.error.message}. `), age, remedy);
}

function showHeader(here) {
  const concerns = feeds.stuck.answer;
  byId("attention-count").hidden = !concerns?.items.length;
  draw(byId("attention-count"), concerns?.items.length, concerns?.more && "+");
  byId("to-history").ariaCurrent = isAttention(here) ? null : "page";
  byId("to-attention").ariaCurrent = isAttention(here) ? "page" : null;
  document.documentElement.dataset.theme = theme();
  draw(byId("theme"), theme() === "dark" ? "Dark" : "Light");
  draw(byId("zone"), usesUtc() ? "UTC" : "Local time");
  document.title = `${printable(here.open ?? (isAttention(here) ? "Needs attention" : "History"))} · Relight`;
}

function show() {
  const here = place();
  showHeader(here);
  showConnection();
  byId("history").hidden = isAttention(here);
  byId("attention").hidden = !isAttention(here);
  byId("submission").hidden = !here.open;
  const listing = (page) => list(page, here, feeds.stuck.answer?.items ?? []);
  fill(byId("list"), feeds.list, listing, feeds.list.isCutOff ? undefined : "Check the filters");
  fill(byId("summary"), feeds.summary, summary, feeds.list.error ? "" : undefined);
  fill(byId("stuck"), feeds.stuck, stuck);
  fill(byId("failures"), feeds.failures, failures);
  fill(byId("story"), feeds.status, submission, feeds.status.error?.status === 404 ? "No such submission" : undefined);
}

function visit(before) {
  const here = place();
  const filters = !isAttention(here) && filterParameters(here);
  feeds.list.follow(filters && { ...filters, limit: pageSize, continue: here.continue ?? "" });
  feeds.summary.follow(filters);
  feeds.stuck.follow({}); // on every view, for its count
  feeds.failures.follow(isAttention(here) && { ...recentFailures, limit: pageSize });
  feeds.status.follow(here.open && { id: here.open, ...(here.in && { namespace: here.in }) });
  showFilters(here);
  draw(byId("submission-header"), submissionHeader(here));
  if (feeds.status.isLoading) draw(byId("story")); // never one submission's story under another's name
  const left = document.querySelector(".view:not([hidden]) .entry.open a");
  show();
  moveFocus(before, here, left);
}

// The focus goes into a submission when it opens, and back to its row when it closes.
function moveFocus(before, here, row) {
  if (here.open && here.open !== before.open) {
    byId("submission").scrollTop = 0;
    if (!before.open) byId("submission").focus({ preventScroll: true });
    if (!document.querySelector(".view:not([hidden])").checkVisibility()) scrollTo(0, 0);
  } else if (before.open && !here.open) {
    if (!document.activeElement.closest(".entry")) row?.focus();
  } else if (here.continue !== before.continue) {
    scrollTo(0, 0);
  }
}

async function copyLink(button) {
  const { open, in: namespace } = place();
  await navigator.clipboard.writeText(pageAddress() + link({ open, in: namespace }, {}));
  draw(button, "Copied");
}

function onClick({ target }) {
  const actions = { theme: switchTheme, zone: switchZone, help: () => byId("keys").showModal(), copy: copyLink };
  if (Object.hasOwn(actions, target.id)) {
    actions[target.id](target);
    show();
  } else if (!target.closest("a") && getSelection().isCollapsed) {
    target.closest(".entry")?.querySelector("a").click();
  }
}

let visited = place();
addEventListener("hashchange", () => {
  visit(visited);
  visited = place();
});
addEventListener("click", onClick);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) Object.values(feeds).forEach((feed) => feed.refresh());
});
onSystemTheme(show);
watchFilters();
watchKeys();
visit({});
