// What every form shares: kept drafts, one request at a time, and errors shown in place.

import { explain } from "./api.js";
import { h, patch } from "./dom.js";

/** @import {Piece} from "./dom.js" */

/**
 * Reads a stored text, or with a value stores it. A browser may refuse either, and then nothing is kept.
 * @param {"localStorage" | "sessionStorage"} store
 * @param {string} name
 * @param {string} [value]
 */
export function stored(store, name, value) {
  try {
    if (value === "") window[store].removeItem(name);
    else if (value !== undefined) window[store].setItem(name, value);
    return window[store].getItem(name) ?? "";
  } catch {
    return "";
  }
}

/**
 * Keeps what is typed in a control across pages and reloads, and returns the way to set it.
 * @param {HTMLInputElement | HTMLTextAreaElement} control
 * @param {string} name
 */
export function keepDraft(control, name) {
  control.value = stored("sessionStorage", name);
  control.addEventListener("input", () => stored("sessionStorage", name, control.value));
  return (/** @type {string} */ text) => {
    control.value = text;
    control.dispatchEvent(new Event("input"));
  };
}

/**
 * A form that runs an action, given the value of the button that was pressed.
 * @param {string} className
 * @param {(pressed: string) => Promise<unknown>} action
 * @param {...(Piece | Piece[])} children
 */
export function form(className, action, ...children) {
  const problem = h("p", { class: "problem", role: "alert" });
  const element = h("form", { class: className }, ...children, problem);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    patch(problem);
    try {
      await action(event.submitter?.getAttribute("value") ?? "");
    } catch (error) {
      patch(problem, explain(error));
    }
    element.ariaBusy = null;
  });
  return element;
}

/**
 * Opens a modal form, which closes once its action has succeeded.
 * @param {string} title
 * @param {(pressed: string) => Promise<unknown>} action
 * @param {Piece[]} body
 * @param {Piece[]} buttons
 */
export function dialog(title, action, body, buttons) {
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() });
  const cancel = h("button", { type: "button", onclick: () => box.close() }, buttons.length ? "Cancel" : "Close");
  const act = (/** @type {string} */ pressed) => action(pressed).then(() => box.close());
  box.append(form("stack", act, h("h2", {}, title), body, h("div", { class: "buttons" }, buttons, cancel)));
  document.body.append(box);
  box.showModal();
  return box;
}

const toasts = h("div", { class: "toasts", role: "status" });

/** @param {string} text */
export function toast(text) {
  const note = h("p", {}, text);
  if (!toasts.isConnected) document.body.append(toasts);
  toasts.append(note);
  setTimeout(() => note.remove(), 8000);
}
