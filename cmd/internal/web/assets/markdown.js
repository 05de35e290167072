import { h, plain } from "./dom.js";

/** @import {Markdown} from "./types.js" */

/** @type {(keyof HTMLElementTagNameMap)[]} */
const tags = [
  "p",
  "br",
  "hr",
  "h3",
  "h4",
  "h5",
  "h6",
  "em",
  "strong",
  "del",
  "code",
  "pre",
  "blockquote",
  "ul",
  "ol",
  "li",
  "table",
  "tr",
  "th",
  "td",
];

/**
 * @param {Markdown} node
 * @returns {Node}
 */
function draw(node) {
  const children = (node.children ?? []).map(draw);
  if (node.href) return h("a", { href: node.href, title: node.href, target: "_blank", rel: "noopener noreferrer" }, children);
  const tag = tags.find((known) => known === node.tag);
  return tag ? h(tag, { start: node.start }, node.text, children) : document.createTextNode(plain(node.text ?? ""));
}

/** @param {Markdown[] | undefined} nodes */
export function markdown(nodes) {
  return nodes?.length ? h("div", { class: "prose" }, nodes.map(draw)) : null;
}
