// Builds the page from elements and text nodes. No string is ever parsed as markup.

/** @typedef {Node | string | number | false | null | undefined} Piece */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

const active = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
const invisible = /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

/** @param {string} mark */
function spell(mark) {
  return `\\u${mark.codePointAt(0)?.toString(16).padStart(4, "0")}`;
}

/**
 * Spells out the control characters and direction overrides that could disguise a text.
 * @param {string} text
 */
export function plain(text) {
  return text.replaceAll("\r\n", "\n").replace(active, spell);
}

/**
 * Spells out all that cannot be seen, for what is about to be approved.
 * @param {string} text
 */
export function exact(text) {
  return text.replace(invisible, spell);
}

/** @param {(Piece | Piece[])[]} pieces */
function nodes(pieces) {
  return pieces.flat().flatMap((piece) => {
    if (piece instanceof Node) return [piece];
    return piece || piece === 0 ? [document.createTextNode(plain(String(piece)))] : [];
  });
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Piece | Piece[])[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : plain(String(value)));
  }
  for (const child of nodes(children)) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Piece | Piece[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...(Piece | Piece[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Makes an element's children look like these, changing only what differs, so that focus,
 * selection and a click half made survive an update. Of the listeners it carries onclick over.
 * @param {Element} parent
 * @param {...(Piece | Piece[])} children
 */
export function patch(parent, ...children) {
  patchNodes(parent, nodes(children));
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function patchNodes(parent, wanted) {
  const present = [...parent.childNodes];
  for (const extra of present.slice(wanted.length)) extra.remove();
  wanted.forEach((next, at) => {
    const old = present[at];
    if (!old) parent.append(next);
    else if (old instanceof Element && next instanceof Element && identity(old) === identity(next)) patchElement(old, next);
    else if (!old.isEqualNode(next)) old.replaceWith(next);
  });
}

/** @param {Element} element */
function identity(element) {
  return `${element.tagName} ${element.getAttribute("data-key")}`;
}

/**
 * @param {Element} old
 * @param {Element} next
 */
function patchElement(old, next) {
  for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  Reflect.set(old, "onclick", Reflect.get(next, "onclick"));
  patchNodes(old, [...next.childNodes]);
}

/**
 * A folding box whose body is built when it first opens.
 * @param {Attributes} attributes
 * @param {Piece[]} summary
 * @param {() => Piece[]} body
 */
export function folding(attributes, summary, body) {
  const box = h("details", attributes, h("summary", {}, summary));
  const fill = () => {
    if (box.open && box.children.length === 1) box.append(h("div", { class: "unfolded" }, body()));
  };
  box.addEventListener("toggle", fill);
  fill();
  return box;
}

/**
 * @param {string} text
 * @param {string} tone
 */
export function badge(text, tone) {
  return h("span", { class: `badge ${tone}` }, text);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

/**
 * @param {string} name
 * @param {[value: string, label: string][]} options
 */
export function choice(name, options) {
  return h(
    "select",
    { name },
    options.map(([value, label]) => h("option", { value }, label)),
  );
}

/**
 * The top of a page, with the way back to the list on a narrow screen.
 * @param {...(Piece | Piece[])} children
 */
export function pageHeader(...children) {
  return h("header", { class: "page-header" }, h("a", { class: "back", href: "#/", "aria-label": "All sessions" }, "‹"), ...children);
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}
