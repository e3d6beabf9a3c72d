// The two ways to read the call tree. A row's key names it whatever is selected.
"use strict";

/**
 * @typedef {CostRow & {key: string, depth: number, hasChildren: boolean, isExpanded?: boolean,
 *                      calls?: number[]}} TreeRow
 *
 * @typedef {object} TreeShape
 * @property {(costs: Costs) => TreeRow} root
 * @property {(costs: Costs, row: TreeRow) => TreeRow[]} children
 * @property {(costs: Costs, row: TreeRow) => boolean} startsExpanded
 * @property {(costs: Costs, node: number) => string[]} keysAbove the rows to expand to show a node
 */

const HOT_SHARE = 0.1;
const CALLEE_SHARE = 0.03; // Less than this under a function is mostly interrupts.
const DEEPEST_EXPANDED = 60;

/**
 * @param {Costs} costs
 * @param {number} node
 * @returns {TreeRow}
 */
function rowOfNode({ tree, total, self }, node) {
  return {
    key: String(node),
    node,
    function: tree.function[node],
    depth: tree.depth[node],
    total: total[node],
    self: self[node],
    hasChildren: total[node] > self[node],
  };
}

/** @type {TreeShape} */
const TOP_DOWN = {
  root: (costs) => rowOfNode(costs, ROOT_NODE),
  children: (costs, row) => costs.children(Number(row.key)).map((node) => rowOfNode(costs, node)),
  startsExpanded: ({ whole }, { total, self, depth }) =>
    total >= HOT_SHARE * whole && total - self >= CALLEE_SHARE * whole && depth < DEEPEST_EXPANDED,
  keysAbove: ({ tree }, node) => tree.path(tree.parent[node]).map(String),
};

/**
 * Under the root are the functions that ran, and under each of those its callers. A row's `calls`
 * holds pairs: the node that the row has reached, and the cost of the node that it set out from.
 * @type {TreeShape}
 */
const BOTTOM_UP = {
  root: (costs) => ({ ...rowOfNode(costs, ROOT_NODE), key: "up" }),

  children({ tree, self }, parent) {
    /** @type {Map<number, TreeRow & {calls: number[]}>} */
    const rows = new Map();
    /** @type {(node: number, cost: number) => void} */
    const add = (node, cost) => {
      const index = tree.function[node];
      let row = rows.get(index);
      if (!row) {
        const key = `${parent.key}/${index}`;
        row = { key, function: index, depth: parent.depth + 1, total: 0, self: 0, hasChildren: false, calls: [] };
        rows.set(index, row);
      }
      row.total += cost;
      row.self += parent.calls ? 0 : cost;
      if (tree.parent[node] === ROOT_NODE) return;
      row.hasChildren = true;
      row.calls.push(node, cost);
    };
    const { calls } = parent;
    if (calls) for (let i = 0; i < calls.length; i += 2) add(tree.parent[calls[i]], calls[i + 1]);
    else for (let node = 1; node < tree.count; node++) if (self[node] > 0) add(node, self[node]);
    return [...rows.values()].sort((a, b) => b.total - a.total);
  },

  startsExpanded: (_, row) => row.depth === 0,

  keysAbove(costs, node) {
    let leaf = node;
    while (costs.self[leaf] === 0) [leaf] = costs.children(leaf);
    const keys = ["up"];
    for (; leaf !== node; leaf = costs.tree.parent[leaf]) keys.push(`${keys.at(-1)}/${costs.tree.function[leaf]}`);
    return keys;
  },
};
