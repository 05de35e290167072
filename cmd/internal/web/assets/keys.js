import { h } from "./dom.js";
import { dialog } from "./forms.js";

/** No key approves, stops or merges by itself: a word typed into the void must do no harm. */
const help = [
  ["n", "Start a session"],
  ["j / k", "Open the next or the previous session"],
  ["/", "Filter the sessions"],
  ["i", "Write to the session"],
  ["a", "Go to the approval or the question"],
  ["1 – 4", "Switch tabs"],
  ["Enter", "Send; Shift+Enter makes a new line"],
  ["Ctrl+Enter", "Steer now, cutting short what is in flight"],
  ["Esc", "Leave a text box"],
  ["?", "Show this"],
];

export function showKeys() {
  const rows = help.flatMap(([key, meaning]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, meaning)]);
  dialog("Keys", async () => {}, [h("dl", { class: "facts" }, rows)], []);
}

/** @param {string} selector */
function find(selector, at = 0) {
  const found = [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility())[at];
  return found instanceof HTMLElement ? found : undefined;
}

/** @param {{step: (by: number) => void}} sidebar */
export function obeyKeys(sidebar) {
  /** @type {Record<string, () => void>} */
  const actions = {
    n: () => location.assign("#/new"),
    j: () => sidebar.step(1),
    k: () => sidebar.step(-1),
    "/": () => find("input[type=search]")?.focus(),
    i: () => find("main textarea")?.focus(),
    a: () => find(".prompt")?.focus(),
    "?": showKeys,
  };
  for (const tab of [1, 2, 3, 4]) actions[tab] = () => find(".tabs a", tab - 1)?.click();
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented || document.querySelector("dialog")) return;
    if (event.target instanceof Element && event.target.matches("input, textarea, select")) {
      if (event.key === "Escape") (find("main") ?? find(".sidebar a"))?.focus();
      return;
    }
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]?.();
  });
}
