// Lays a machine's states out from top to bottom, and draws them.

import { svg } from "./dom.js";

/** @import {Machine, State} from "./types.js" */
/** @typedef {{x: number, y: number, depth: number}} Spot */

const box = { width: 150, height: 48 };
const pitch = { x: 200, y: 124 };
const lane = 22;

/**
 * Gives each state a row: below every state that leads to it, the edges that close a loop aside.
 * @param {Machine} machine
 */
function rowsOf(machine) {
  const states = new Map(machine.states.map((state) => [state.name, state]));
  /** @type {State[]} */
  const order = [];
  const seen = new Set();
  const visit = (/** @type {string} */ name) => {
    const state = states.get(name);
    if (!state || seen.has(name)) return;
    seen.add(name);
    for (const edge of (state.edges ?? []).toReversed()) visit(edge.goto);
    order.unshift(state);
  };
  visit(machine.initial);
  const depths = new Map();
  const placed = new Set();
  /** @type {State[][]} */
  const rows = [];
  for (const state of order) {
    const depth = depths.get(state.name) ?? 0;
    placed.add(state.name);
    rows[depth] = [...(rows[depth] ?? []), state];
    for (const { goto } of state.edges ?? []) if (!placed.has(goto)) depths.set(goto, Math.max(depths.get(goto) ?? 0, depth + 1));
  }
  return rows;
}

/**
 * @param {string} text
 * @param {number} limit
 */
function short(text, limit) {
  return text.length > limit ? `${text.slice(0, limit - 1)}…` : text;
}

/**
 * An edge to the next row goes straight there. Any other takes a lane at the side, so that it crosses no state.
 * @param {Spot} from
 * @param {Spot} to
 * @param {() => number} takeLane
 */
function route(from, to, takeLane) {
  const [start, end] = [from.y + box.height / 2, to.y - box.height / 2 - 2];
  if (to.depth === from.depth + 1) {
    const middle = (start + end) / 2;
    return {
      d: `M${from.x} ${start}C${from.x} ${middle} ${to.x} ${middle} ${to.x} ${end}`,
      x: (from.x + to.x) / 2,
      y: middle + 4,
      anchor: "middle",
    };
  }
  const side = takeLane();
  const [out, way] = [Math.sign(side), Math.sign(end - start)];
  const [x0, x1, y0, y1, r] = [from.x + out * 52, to.x + out * 52, start + 20, end - 20, 9];
  const d =
    `M${x0} ${start}V${y0 - r}q0 ${r} ${out * r} ${r}H${side - out * r}q${out * r} 0 ${out * r} ${way * r}` +
    `V${y1 - way * r}q0 ${way * r} ${-out * r} ${way * r}H${x1 + out * r}q${-out * r} 0 ${-out * r} ${r}V${end}`;
  return { d, x: x0 + out * 28, y: y0 - 5, anchor: out > 0 ? "start" : "end" };
}

/** @param {Machine} machine */
export function graph(machine) {
  const rows = rowsOf(machine);
  /** @type {Map<string, Spot>} */
  const spots = new Map();
  rows.forEach((row, depth) => {
    for (const [at, state] of row.entries()) spots.set(state.name, { x: (at - (row.length - 1) / 2) * pitch.x, y: depth * pitch.y, depth });
  });
  const half = (Math.max(...rows.map((row) => row.length)) * pitch.x) / 2;
  const lanes = { left: half, right: half };
  const last = machine.recent.at(-1);
  const [paths, labels, boxes] = [svg("g"), svg("g"), svg("g")];
  for (const state of machine.states) {
    const from = spots.get(state.name);
    if (!from) continue;
    for (const goto of new Set(state.edges?.map((edge) => edge.goto))) {
      const to = spots.get(goto) ?? from;
      const words = (state.edges ?? []).flatMap((edge) => (edge.goto === goto ? [edge.label] : [])).join(", ");
      const side = to.depth > from.depth ? "right" : "left";
      const { d, x, y, anchor } = route(from, to, () => {
        lanes[side] += lane;
        return side === "right" ? lanes.right : -lanes.left;
      });
      const taken = last?.state === state.name && last.goto === goto ? "taken" : "";
      paths.append(svg("path", { d, class: `edge ${taken}`, "marker-end": "url(#arrow)" }));
      labels.append(svg("text", { x, y, class: `edge-label ${taken}`, "text-anchor": anchor }, svg("title", {}, words), short(words, 22)));
    }
    boxes.append(
      svg(
        "g",
        {
          class: `state ${state.kind}`,
          transform: `translate(${from.x} ${from.y})`,
          "aria-current": state.name === machine.state && "step",
        },
        svg("title", {}, state.name),
        svg("rect", { x: -box.width / 2, y: -box.height / 2, ...box, rx: state.kind === "terminal" ? 24 : 10 }),
        svg("text", { y: -2, class: "state-name" }, short(state.name, 18)),
        svg("text", { y: 14, class: "state-kind" }, state.kind),
      ),
    );
  }
  const arrow = {
    id: "arrow",
    viewBox: "0 0 8 8",
    refX: 6,
    refY: 4,
    markerWidth: 9,
    markerHeight: 9,
    markerUnits: "userSpaceOnUse",
    orient: "auto",
  };
  const [width, height] = [lanes.left + lanes.right + 160, rows.length * pitch.y];
  return svg(
    "svg",
    {
      class: "graph",
      width,
      viewBox: `${-lanes.left - 80} ${-pitch.y / 2} ${width} ${height}`,
      role: "img",
      "aria-label": `The machine is in ${machine.state}`,
    },
    svg("marker", arrow, svg("path", { d: "M0 0L8 4L0 8z" })),
    paths,
    labels,
    boxes,
  );
}
