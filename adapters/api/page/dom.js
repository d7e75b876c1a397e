// Builds and updates the page. Nothing here parses markup, so users' text can only ever be text.

// Control characters, and those that would reorder the text around them.
const invisible = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

export const printable = (text) =>
  String(text).replace(invisible, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

const isPresent = (value) => value !== null && value !== undefined && value !== false && value !== "";

const nodesOf = (children) =>
  children
    .flat(Infinity)
    .filter(isPresent)
    .map((child) => (child instanceof Node ? child : new Text(printable(child))));

// The Content-Security-Policy refuses a style attribute, but not the same thing set as a property.
function setAttribute(element, name, value) {
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (isPresent(value)) setAttribute(element, name, value);
  }
  element.append(...nodesOf(children));
  return element;
}

export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export const notice = (title, ...more) => html("div", { class: "notice" }, html("strong", {}, title), ...more);

const keyOf = (node) => node.dataset?.key;

function patch(present, wanted) {
  if (present.isEqualNode(wanted)) return;
  if (present instanceof Text) {
    present.data = wanted.data;
    return;
  }
  // Whether <details> are open is the reader's choice.
  for (const name of present.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && name !== "open") present.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) setAttribute(present, name, value);
  draw(present, [...wanted.childNodes]);
}

// Gives `parent` these children, changing only what differs, so that a live update moves neither the focus nor a
// selection. An element with `data-key` keeps its identity when others come and go around it.
export function draw(parent, ...children) {
  const wanted = nodesOf(children);
  const keys = new Set(wanted.map(keyOf));
  for (const child of [...parent.children]) {
    if (keyOf(child) && !keys.has(keyOf(child))) child.remove();
  }
  wanted.forEach((node, index) => {
    const present = parent.childNodes[index] ?? null;
    if (present?.nodeName === node.nodeName && keyOf(present) === keyOf(node)) patch(present, node);
    else parent.insertBefore(node, present);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}
