import { sessionPath } from "./api.js";
import { badge, h } from "./dom.js";

/** @import {Digest, DigestRow} from "./types.js" */

/**
 * @param {DigestRow} row
 * @param {string} repo
 */
function task(row, repo) {
  const id = row.child ? h("a", { href: `#/${sessionPath(`${row.child}@${repo}`)}` }, row.id) : row.id;
  const notes = (row.notes ?? []).map((note) => h("p", {}, note));
  const commands = (row.commands ?? []).map((command) => h("p", {}, h("code", {}, command)));
  return h("li", { "data-key": row.id }, id, " ", row.title, " ", h("small", { class: "muted" }, row.facts), notes, commands);
}

/**
 * What has become of each task of a list.
 * @param {Digest} digest
 * @param {string} repo
 */
export function digestOf(digest, repo) {
  const sections = digest.sections.map((section) => {
    const tone = section.tone === "alert" ? "waiting" : section.tone || "quiet";
    const rows = section.rows.map((row) => task(row, repo));
    return h("section", { "data-key": section.name }, badge(`${section.title} (${rows.length})`, tone), h("ul", {}, rows));
  });
  return [...sections, h("p", {}, h("strong", {}, digest.tally), ` · ${digest.cost}`)];
}
