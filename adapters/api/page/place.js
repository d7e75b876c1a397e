// What the page shows is all in the address, after the #. So any view can be shared, and Back works.

export const filterNames = "app id namespace state user label origin since until recovered".split(" ");
const defaultSince = "24h";

// Beside the filters: `view`, `continue` (the list's page), and the submission that is `open`, `in` its namespace.
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// A link to here, with these changes. An empty value removes its name.
export function link(changes, from = place()) {
  return `#${new URLSearchParams(Object.entries({ ...from, ...changes }).filter(([, value]) => value))}`;
}

export const filterLink = (changes) => link({ ...changes, continue: "" });
export const submissionLink = (submission, from) => link({ open: submission.id, in: submission.namespace }, from);
export const closingLink = () => link({ open: "", in: "" });

// Without the user and password that the page may have been opened with, which fetch() refuses and no link should hold.
export const pageAddress = () => location.origin + location.pathname;

const isGlob = (text) => /[*?]/.test(text);
const literally = (text) => text.replaceAll("[", "[[]");

// The filters, as the daemon takes them.
export function filterParameters(here) {
  const given = Object.fromEntries(filterNames.filter((name) => here[name]).map((name) => [name, here[name]]));
  if (given.app && !isGlob(given.app)) given.app = `*${literally(given.app)}*`;
  if (given.id && !isGlob(given.id)) given.id = literally(given.id);
  given.since = sinceOf(here);
  if (given.since === "all") delete given.since;
  return given;
}

// Whoever names an id or an end is not asking about today.
export const sinceOf = (here) => here.since ?? (here.id || here.until ? "all" : defaultSince);
