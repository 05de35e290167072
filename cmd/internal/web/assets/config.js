import { api, explain } from "./api.js";
import { badge, h, pageHeader, patch } from "./dom.js";

/** @import {Page, Setting, Settings} from "./types.js" */

/** @param {Setting} setting */
function row(setting) {
  return h(
    "div",
    { class: "setting" },
    h("div", {}, h("code", { class: "key" }, setting.key), h("p", { class: "muted" }, setting.doc)),
    setting.value === null ? h("span", { class: "muted" }, "unset") : h("code", {}, JSON.stringify(setting.value)),
    h(
      "div",
      {},
      badge(setting.origin, setting.origin === "default" ? "quiet" : "accent"),
      setting.inert && badge("no effect", "waiting"),
      h("p", { class: "muted", title: setting.source }, setting.source.split("/").at(-1)),
    ),
  );
}

/** @returns {Page} */
export function configPage() {
  /** @type {Settings | undefined} */
  let settings;
  const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the settings", oninput: draw });
  const changed = h("input", { type: "checkbox", oninput: draw });
  const list = h("div", { class: "stack" });

  function draw() {
    if (!settings) return;
    const words = filter.value.trim().toLowerCase();
    const shown = settings.entries.filter(
      (entry) => `${entry.key} ${entry.doc}`.toLowerCase().includes(words) && !(changed.checked && entry.origin === "default"),
    );
    const warnings = settings.warnings.map((warning) => h("p", { class: "caution" }, warning));
    patch(list, warnings, shown.length ? h("div", { class: "card" }, shown.map(row)) : h("p", { class: "empty" }, "Nothing matches."));
  }

  api("config").then(
    (/** @type {Settings} */ loaded) => {
      settings = loaded;
      draw();
    },
    (error) => patch(list, h("p", { class: "problem" }, explain(error))),
  );
  const about = h(
    "p",
    { class: "muted" },
    "What a run here would use. Secrets are masked; ",
    h("code", {}, "troupe config set"),
    " changes a key.",
  );
  const bar = h("div", { class: "toolbar" }, filter, h("label", { class: "check" }, changed, "Only what is set"));
  const header = pageHeader(h("div", { class: "heading" }, h("h1", {}, "Config"), about));
  return { title: "Config", element: h("div", { class: "page" }, header, h("div", { class: "scroll padded" }, bar, list)) };
}
