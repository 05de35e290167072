import { badge, count, h } from "./dom.js";

/** @import {Piece} from "./dom.js" */
/** @import {Row, Session, Task} from "./types.js" */

/** @param {string} gate */
export function gateBadge(gate) {
  const tone = { green: "good", red: "bad", timed_out: "bad" }[gate] ?? "quiet";
  return badge(gate === "none" ? "no gate" : `gate ${gate.replace("_", " ")}`, tone);
}

/**
 * @param {string} title
 * @param {...(Piece | Piece[])} body
 */
export function section(title, ...body) {
  return h("section", { "data-key": title }, h("h2", {}, title), ...body);
}

/** @param {[label: string, value: Piece][]} pairs */
export function facts(pairs) {
  return h(
    "dl",
    { class: "facts" },
    pairs.flatMap(([label, value]) => (value ? [h("dt", {}, label), h("dd", {}, value)] : [])),
  );
}

/**
 * @param {string} label
 * @param {string} reading
 * @param {number | null} share how full it is, from 0 to 1, if it has a limit
 */
export function meter(label, reading, share) {
  return h(
    "div",
    { class: "meter" },
    h("span", {}, label),
    h("strong", {}, reading),
    share !== null && h("progress", { value: share, class: share > 0.85 && "high", "aria-label": label }),
  );
}

/**
 * @param {Task[]} tasks
 * @param {string} parent
 * @returns {Piece}
 */
function taskList(tasks, parent = "") {
  const items = tasks
    .filter((task) => (task.parent ?? "") === parent)
    .map((task) => {
      const notes = [task.id, task.standing && "standing", task.depends_on?.length && `after ${task.depends_on.join(", ")}`];
      const mark = h("span", { class: "mark", role: "img", "aria-label": task.status.replace("_", " ") });
      const words = h("span", {}, task.title, " ", h("small", {}, notes.filter(Boolean).join(" · ")));
      return h("li", {}, h("div", { class: `task ${task.status}` }, mark, words), taskList(tasks, task.id));
    });
  return items.length > 0 && h("ul", { class: "tasks" }, items);
}

/**
 * A session's meters, tasks and facts.
 * @param {Session} session
 * @param {Row} row
 * @param {string} spend
 * @param {number} budget
 */
export function details(session, row, spend, budget) {
  // A budget counts from the start of an execution, and the cost from that of the session.
  const limited = budget > 0 && session.executions === 1 && session.usage.cost_usd > 0;
  const context = session.context_pct;
  const landed = session.merged_into ? `merged into ${session.merged_into}` : "not merged";
  return [
    section(
      "Usage",
      meter("Cost", limited ? `${row.cost} of $${budget}` : row.cost, limited ? session.usage.cost_usd / budget : null),
      context !== null && meter("Context", `${context}%`, context / 100),
      h("p", { class: "muted" }, /\((.*)\)/.exec(spend)?.[1]),
    ),
    session.pinned_gate && section("Gate", h("p", {}, gateBadge(session.gate)), h("code", {}, session.pinned_gate.command.join(" "))),
    session.tasks.length > 0 && section("Tasks", taskList(session.tasks)),
    session.pins.length > 0 &&
      section(
        "Pins",
        session.pins.map((pin) => h("p", {}, pin)),
      ),
    section(
      "Session",
      facts([
        ["Model", session.model],
        ["Turn", session.turn],
        ["Sandbox", session.isolation],
        ["Checkout", h("span", { title: session.workspace }, session.workspace.split("/").at(-1))],
        ["Branch", session.branch],
        ["Work", session.commits > 0 && `${count(session.commits, "commit")}, ${landed}`],
        ["Restarts", session.restarts],
      ]),
    ),
  ];
}
