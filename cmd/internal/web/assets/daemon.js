import { badge, count, h, pageHeader, patch } from "./dom.js";

/** @import {Actor, Page} from "./types.js" */

/**
 * @param {Actor} actor
 * @returns {HTMLElement}
 */
function branch(actor) {
  const line = h(
    "div",
    { class: `actor ${actor.kind === "actor" ? "good" : "quiet supervisor"}` },
    h("span", { class: "dot" }),
    h("code", {}, actor.name),
    actor.kind === "actor" ? h("small", {}, `mailbox ${actor.mailbox}`) : h("small", {}, actor.kind),
    (actor.kind === "actor" || actor.restarts > 0) &&
      (actor.restarts ? badge(count(actor.restarts, "restart"), "waiting") : h("small", {}, "no restarts")),
  );
  return h("li", { "data-key": actor.name }, line, Boolean(actor.children?.length) && h("ul", {}, actor.children?.map(branch)));
}

/** @returns {Page} */
export function daemonPage() {
  const about = h("p", { class: "muted" });
  const tree = h("ul", { class: "tree card" });
  const header = pageHeader(h("div", { class: "heading" }, h("h1", {}, "Supervision tree"), about));
  return {
    title: "Daemon",
    query: "daemon",
    element: h("div", { class: "page" }, header, h("div", { class: "scroll padded", tabindex: 0 }, tree)),
    onDaemon(daemon) {
      patch(about, badge("live", "busy"), ` troupe ${daemon.build.version} · pid ${daemon.pid}`);
      patch(tree, branch(daemon.tree));
    },
  };
}
