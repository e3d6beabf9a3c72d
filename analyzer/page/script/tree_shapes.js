// The two ways to read the call tree. A row's key names it whatever is selected.
"use strict";

/**
 * @typedef {object} TreeRow
 * @property {string} key
 * @property {number} function
 * @property {number} node bottom-up, the dearest of those that the row stands for
 * @property {number} depth below the root row
 * @property {boolean} hasChildren
 * @property {boolean} [isExpanded]
 * @property {number[]} [calls] bottom-up, pairs of a node that the row has reached and the node
 *           that it set out from
 *
 * @typedef {object} TreeShape
 * @property {(costs: Costs, root: number) => TreeRow} root
 * @property {(costs: Costs, row: TreeRow, root: number) => TreeRow[]} children dearest first
 * @property {(costs: Costs, row: TreeRow) => number} total
 * @property {(costs: Costs, row: TreeRow) => number} self
 * @property {(costs: Costs, row: TreeRow, root: number) => boolean} startsExpanded
 * @property {(costs: Costs, node: number) => string[]} keysTo the row that shows a node, after
 *           those above it
 */

const HOT_SHARE = 0.1;
const CALLEE_SHARE = 0.03; // Less than this under a function is mostly interrupts.
const DEEPEST_EXPANDED = 60;

/**
 * @param {Costs} costs
 * @param {number} node
 * @param {number} depth
 * @returns {TreeRow}
 */
function rowOfNode({ tree, total, self }, node, depth) {
  return { key: String(node), node, function: tree.function[node], depth, hasChildren: total[node] > self[node] };
}

/** @type {TreeShape} */
const TOP_DOWN = {
  root: (costs, root) => rowOfNode(costs, root, 0),
  children: (costs, row) => costs.children(row.node).map((node) => rowOfNode(costs, node, row.depth + 1)),
  total: ({ total }, { node }) => total[node],
  self: ({ self }, { node }) => self[node],
  startsExpanded: ({ total, self }, { node, depth }, root) =>
    depth === 0 ||
    (total[node] >= HOT_SHARE * total[root] && total[node] - self[node] >= CALLEE_SHARE * total[root] && depth < DEEPEST_EXPANDED),
  keysTo: ({ tree }, node) => tree.path(node).map(String),
};

/**
 * Pairs, as in a row's `calls`, for the nodes under `root` that have a cost of their own.
 * @param {Costs} costs
 * @param {number} root
 */
function leafCalls({ tree, self }, root) {
  const isUnder = new Uint8Array(tree.count);
  const calls = [];
  for (let node = root; node < tree.count; node++) {
    isUnder[node] = node === root ? 1 : isUnder[tree.parent[node]];
    if (isUnder[node] && self[node] > 0 && node !== ROOT_NODE) calls.push(node, node);
  }
  return calls;
}

/**
 * Under the root are the functions that ran, and under each of those its callers.
 * @type {TreeShape}
 */
const BOTTOM_UP = {
  root: (costs, root) => ({ ...rowOfNode(costs, root, 0), key: "up", hasChildren: true }),

  children(costs, parent, root) {
    const { tree, total, self } = costs;
    /** @type {Map<number, TreeRow & {calls: number[], cost: number}>} */
    const rows = new Map();
    /** @param {number} node */
    const hasCaller = (node) => node !== root && tree.parent[node] !== ROOT_NODE;
    const calls = parent.calls ?? leafCalls(costs, root);
    for (let i = 0; i < calls.length; i += 2) {
      if (parent.calls && !hasCaller(calls[i])) continue;
      const node = parent.calls ? tree.parent[calls[i]] : calls[i];
      const index = tree.function[node];
      let row = rows.get(index);
      if (!row) {
        row = { key: `${parent.key}/${index}`, function: index, node, depth: parent.depth + 1, hasChildren: false, calls: [], cost: 0 };
        rows.set(index, row);
      }
      if (total[node] > total[row.node]) row.node = node;
      row.hasChildren ||= hasCaller(node);
      row.cost += self[calls[i + 1]];
      row.calls.push(node, calls[i + 1]);
    }
    return [...rows.values()].sort((a, b) => b.cost - a.cost);
  },

  total: ({ total, self }, { node, calls }) => calls?.reduce((sum, each, i) => (i % 2 ? sum + self[each] : sum), 0) ?? total[node],
  self: (costs, row) => (row.depth === 1 ? BOTTOM_UP.total(costs, row) : 0),
  startsExpanded: (_, row) => row.depth === 0,

  keysTo(costs, node) {
    const keys = ["up"];
    if (node === ROOT_NODE) return keys;
    let leaf = node;
    while (costs.self[leaf] === 0) [leaf] = costs.children(leaf);
    for (; leaf !== costs.tree.parent[node]; leaf = costs.tree.parent[leaf]) keys.push(`${keys.at(-1)}/${costs.tree.function[leaf]}`);
    return keys;
  },
};
