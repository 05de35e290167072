import { api, explain, sessionPath } from "./api.js";
import { fileBoxes, lines, stat } from "./diff.js";
import { digestOf } from "./digest.js";
import { folding, h, patch, plain } from "./dom.js";
import { toast } from "./forms.js";
import { markdown } from "./markdown.js";

/** @import {Entry, Stretch, Update} from "./types.js" */

/** A page that follows a long run lets go of entries beyond this many. */
const maxEntries = 1500;

/**
 * @param {Entry} entry
 * @param {boolean} open
 */
function step(entry, open) {
  const [file, ...others] = entry.files ?? [];
  const only = entry.title !== "commit" && others.length === 0 ? file : undefined;
  const summary = [
    h("span", { class: "dot" }),
    h("span", { class: "step-title" }, entry.title),
    h("span", { class: "step-subject" }, entry.subject),
    only ? stat(only) : h("span", { class: "step-outcome" }, entry.outcome),
  ];
  return folding({ class: `step ${entry.tone}${entry.live ? " live" : ""}`, open }, summary, () => [
    entry.arguments && h("pre", { class: "arguments" }, entry.arguments),
    entry.text && h("pre", { tabindex: 0 }, entry.text),
    only ? lines(only) : file && h("div", { class: "stack" }, fileBoxes(entry.files ?? [])),
  ]);
}

/**
 * @param {Entry} entry
 * @param {boolean} open
 */
function draw(entry, open) {
  const label = entry.title && h("p", { class: "label" }, entry.title);
  const text = entry.text && h("p", { class: "verbatim" }, entry.text);
  switch (entry.kind) {
    case "turn":
      return h("div", { class: "turn", title: `Turn ${entry.title}` }, h("span", {}, entry.title));
    case "step":
      return step(entry, open);
    case "reply": {
      const thinking =
        entry.thinking && folding({ class: "thinking" }, ["Thinking"], () => [h("p", { class: "verbatim" }, entry.thinking)]);
      return h("div", { class: "reply" }, label, thinking, text, markdown(entry.body));
    }
    default:
      return h("div", { class: `${entry.kind} ${entry.tone ?? ""}` }, label, text, markdown(entry.body));
  }
}

/** @param {string} key */
export function conversation(key) {
  /** @type {Map<number, HTMLElement>} */
  const drawn = new Map();
  let firstSeq = 1;
  let lastSeq = 0;
  let following = true;
  const list = h("div", { class: "entries" });
  const streaming = { thinking: h("p", { class: "verbatim muted" }), text: h("p", { class: "verbatim" }) };
  const earlier = h("button", { type: "button", class: "earlier", hidden: true, onclick: pageBack }, "Show earlier turns");
  const draft = h("div", { class: "draft" }, streaming.thinking, streaming.text);
  const digest = h("div", { class: "digest", hidden: true });
  const content = h("div", { class: "conversation" }, earlier, list, draft, digest);
  const element = h("div", { class: "scroll", role: "region", tabindex: 0, "aria-label": "Conversation" }, content);

  // Only the reader's scrolling up ends the following: the content also grows between a scroll and its event.
  let top = 0;
  element.addEventListener("scroll", () => {
    following = element.scrollHeight - element.scrollTop - element.clientHeight < 40 || (following && element.scrollTop >= top);
    top = element.scrollTop;
  });
  list.addEventListener("click", (event) => {
    if (event.target instanceof Element && event.target.closest("summary")) following = false;
  });
  const keepUp = new ResizeObserver(() => following && element.scrollTo(0, element.scrollHeight));
  keepUp.observe(content);
  keepUp.observe(element);

  /** @param {number} seq */
  function startAt(seq) {
    firstSeq = seq;
    earlier.hidden = seq <= 1;
  }

  /** @param {Entry} entry */
  function remember(entry) {
    const old = drawn.get(entry.seq);
    const unfolded = old instanceof HTMLDetailsElement && old.open;
    const wasLive = Boolean(old?.classList.contains("live"));
    const next = draw(entry, Boolean(entry.open) || (entry.live ? unfolded || !wasLive : unfolded && !wasLive));
    drawn.set(entry.seq, next);
    return next;
  }

  async function pageBack() {
    const before = firstSeq;
    try {
      /** @type {Stretch} */
      const stretch = await api(`${sessionPath(key)}/conversation?before=${before}`);
      if (before !== firstSeq) return;
      const below = element.scrollHeight - element.scrollTop;
      following = false;
      list.prepend(...stretch.entries.filter((entry) => !drawn.has(entry.seq)).map(remember));
      startAt(stretch.first_seq);
      element.scrollTop = element.scrollHeight - below;
    } catch (error) {
      toast(explain(error));
    }
  }

  /** @param {number} seq */
  function dropBefore(seq) {
    for (const [at, old] of drawn) {
      if (at < seq && drawn.delete(at)) old.remove();
    }
    startAt(seq);
  }

  return {
    element,
    follow() {
      following = true;
      element.scrollTo(0, element.scrollHeight);
    },
    /** @param {Update} update */
    update(update) {
      // A connection starts with the last page, which may not reach back to what is shown.
      if (update.first_seq > lastSeq) dropBefore(update.first_seq);
      for (const entry of update.entries) {
        const old = drawn.get(entry.seq);
        if (old) old.replaceWith(remember(entry));
        else if (entry.seq > lastSeq) list.append(remember(entry));
        lastSeq = Math.max(lastSeq, entry.seq);
      }
      if (following && drawn.size > maxEntries) dropBefore([...drawn.keys()].sort((a, b) => b - a)[maxEntries / 2] ?? firstSeq);
      if (update.digest && update.session) {
        digest.hidden = false;
        patch(digest, digestOf(update.digest, update.session.repo_id));
      }
      if (update.void) for (const part of Object.values(streaming)) part.replaceChildren();
      for (const { kind, text } of update.deltas ?? []) streaming[kind === "thinking" ? kind : "text"].append(plain(text));
    },
  };
}
