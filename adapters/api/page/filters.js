// The filter form and the choice of period. Both only change the address.

import { byId, draw, html } from "./dom.js";
import { filterLink, filterNames, place, sinceOf } from "./place.js";

const typingPauseMs = 300;
const periods = ["15m", "1h", "6h", "24h", "7d", "30d", "all"];
const form = byId("filters");
let typing = null;
let applied = null; // the address that the form has just asked for

function apply() {
  clearTimeout(typing);
  const values = new FormData(form);
  const changes = Object.fromEntries(filterNames.map((name) => [name, values.get(name)?.trim() ?? ""]));
  if (filterNames.every((name) => changes[name] === (place()[name] ?? ""))) return;
  location.hash = filterLink(changes);
  applied = location.hash;
}

export function watchFilters() {
  form.addEventListener("change", apply);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    apply();
  });
  // Only a name is worth asking about while it is half typed. Half a date would be an error.
  form.elements.app.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(apply, typingPauseMs);
  });
}

function setField(field, value) {
  if (field.type === "checkbox") {
    field.checked = value === field.value;
    return;
  }
  // A link may hold a list of states that the menu lacks.
  const isOffered = !field.options || [...field.options].some((option) => option.value === value);
  if (!isOffered) field.append(html("option", { value }, value));
  field.value = value;
}

export function showFilters(here) {
  // The form's own change is not written back, since more may have been typed by now.
  if (location.hash !== applied) {
    for (const name of filterNames) setField(form.elements.namedItem(name), here[name] ?? "");
  }
  applied = null;
  const isPeriod = !here.until && periods.includes(sinceOf(here));
  if (!isPeriod || here.user || here.label || here.origin || here.recovered) byId("more-filters").open = true;
  const choices = periods.map((since) => {
    const isCurrent = isPeriod && since === sinceOf(here);
    return html("a", { href: filterLink({ since, until: "" }), "aria-current": isCurrent && "true" }, since);
  });
  draw(byId("periods"), choices);
}

export function focusFilter() {
  form.elements.app.focus();
  form.elements.app.select();
}
