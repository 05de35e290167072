import { api, sessionPath } from "./api.js";
import { h, pageHeader, patch } from "./dom.js";
import { toast } from "./forms.js";
import { approvalCard, cards } from "./prompts.js";

/** @import {Overview, Page, QueuedCall} from "./types.js" */

/** @param {Overview} overview */
function waitingSessions(overview) {
  return overview.sessions.filter((row) => row.live && row.asks);
}

/** @param {Overview} overview */
export function waitingCount(overview) {
  return waitingSessions(overview).length + overview.approvals.length;
}

/** @param {QueuedCall} call */
function queuedCard(call) {
  /** @param {string} answer */
  async function decide(answer) {
    await api(`approvals/${call.id}/${answer === "yes" ? "approve" : "deny"}`, {});
    toast(`${answer === "yes" ? "Approved" : "Denied"}. That takes effect when you resume ${call.session_id}.`);
    location.assign(`#/${sessionPath(`${call.session_id}@${call.repo_id}`)}`);
  }
  return approvalCard(`${call.session_id} has queued a call to ${call.tool}`, call.arguments, decide);
}

/** @returns {Page} */
export function approvalsPage() {
  const queue = cards("queue");
  const sessions = h("div", { class: "stack" });
  const about = h("p", { class: "muted" }, "The calls that missions have queued, and the sessions that wait for you.");
  const body = h("div", { class: "scroll padded" }, h("div", { class: "narrow stack" }, queue.element, sessions));
  return {
    title: "Approvals",
    element: h("div", { class: "page" }, pageHeader(h("div", { class: "heading" }, h("h1", {}, "Approvals"), about)), body),
    onHub(overview) {
      queue.update(new Map(overview.approvals.map((call) => [call.id, () => queuedCard(call)])));
      const waiting = waitingSessions(overview).map(({ key, title, asks }) =>
        h("a", { class: "card waiter", href: `#/${sessionPath(key)}`, "data-key": key }, h("strong", {}, title), h("code", {}, asks)),
      );
      patch(sessions, waiting, waitingCount(overview) === 0 && h("p", { class: "empty" }, "Nothing waits for you."));
    },
  };
}
