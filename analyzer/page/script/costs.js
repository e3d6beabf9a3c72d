// The selected events, summed by stack, node and function.
"use strict";

/**
 * @typedef {object} Sums
 * @property {Float64Array} ofStack
 * @property {Float64Array} ofOwner of every owner, selected or not
 * @property {number} shrunk the sum for the stacks whose live heap fell, which `ofStack` leaves out
 * @property {number} eventCount
 */

/**
 * Each event's cost in a range, for the events from `first` on; 0 for one that is outside.
 * @param {Metric} metric
 * @param {Series} series
 * @param {TimeRange} range
 */
function costsIn(metric, series, range) {
  const [first, end] = eventsEndingIn(series, range);
  if (!metric.lasts) return { first, costs: series.value.subarray(first, end) };
  const costs = new Float64Array(metric.count - first);
  eachEventIn(metric, series, range, (event, cost) => (costs[event - first] = cost));
  return { first, costs };
}

/**
 * This loop is most of the time that a selection takes, so it makes no calls.
 * @param {Data} data
 * @param {number} metric
 * @param {TimeRange} range
 * @param {Float64Array} weights by owner
 * @returns {Sums}
 */
function sumEvents({ metrics, series, stackCount }, metric, range, weights) {
  const { first, costs } = costsIn(metrics[metric], series[metric], range);
  const owners = series[metric].owner.subarray(first);
  const stacks = series[metric].stack.subarray(first);
  const ofStack = new Float64Array(stackCount);
  const ofOwner = new Float64Array(weights.length);
  let eventCount = 0;
  for (let i = 0; i < costs.length; i++) {
    const weighted = costs[i] * weights[owners[i]];
    ofOwner[owners[i]] += costs[i];
    if (weighted === 0) continue;
    ofStack[stacks[i]] += weighted;
    eventCount++;
  }
  const sums = { ofStack, ofOwner, shrunk: 0, eventCount };
  for (let each = 0; metrics[metric].isSigned && each < stackCount; each++) {
    sums.shrunk -= Math.min(ofStack[each], 0);
    ofStack[each] = Math.max(ofStack[each], 0);
  }
  return sums;
}

/**
 * Moves each cost to the stack that a choice of frames shows.
 * @param {Sums} sums
 * @param {Int32Array | undefined} shown
 */
function withFrames(sums, shown) {
  if (!shown?.length) return sums;
  const ofStack = new Float64Array(sums.ofStack.length);
  shown.forEach((to, from) => (ofStack[to] += sums.ofStack[from]));
  return { ...sums, ofStack };
}

/**
 * @param {CallTree} tree
 * @param {Float64Array} ofStack
 */
function sumByNode({ count, nodeOfStack }, ofStack) {
  const sums = new Float64Array(count);
  for (let stack = 0; stack < ofStack.length; stack++) if (ofStack[stack] !== 0) sums[nodeOfStack[stack]] += ofStack[stack];
  return sums;
}

class Costs {
  /**
   * @param {Data} data
   * @param {CallTree} tree
   * @param {Sums} sums
   */
  constructor(data, tree, sums) {
    this.data = data;
    this.tree = tree;
    this.sums = sums;
    this.memo = new Memo();
    this.self = sumByNode(tree, sums.ofStack);
    this.total = this.self.slice();
    this.functionSelf = new Float64Array(data.functions.length);
    this.functionTotal = new Float64Array(data.functions.length);
    this.sumUp();
    this.whole = this.total[ROOT_NODE];
  }

  sumUp() {
    const { tree, total, self, functionSelf, functionTotal } = this;
    for (let node = tree.count - 1; node >= 0; node--) {
      if (total[node] === 0) continue;
      if (node !== ROOT_NODE) total[tree.parent[node]] += total[node];
      functionSelf[tree.function[node]] += self[node];
      if (tree.isOutermost[node]) functionTotal[tree.function[node]] += total[node];
    }
  }

  /**
   * The children that have a cost, dearest first.
   * @param {number} node
   */
  children(node) {
    const found = [];
    for (let child = this.tree.firstChild[node]; child !== ROOT_NODE; child = this.tree.nextSibling[child]) {
      if (this.total[child] > 0) found.push(child);
    }
    return found.sort((a, b) => this.total[b] - this.total[a]);
  }

  /**
   * The node at the end of the chain of dearest calls from `node`.
   * @param {number} node
   */
  hotPathEnd(node) {
    for (let [next] = this.children(node); this.total[next] > this.self[node]; [next] = this.children(node)) node = next;
    return node;
  }

  /**
   * A function's total, shared out among its callers and among its callees. In a recursion the
   * innermost call gets the cost, so that each side adds up.
   * @param {number} center
   */
  neighbours(center) {
    return this.memo.get("neighbours", [center], () => this.findNeighbours(center));
  }

  /** @param {number} center */
  findNeighbours(center) {
    const { tree, self } = this;
    /** @type {Map<number, number>[]} */
    const [callers, callees] = [new Map(), new Map()];
    const innermost = new Int32Array(tree.count).fill(-1);
    const calledFromIt = new Int32Array(tree.count);
    for (let node = 0; node < tree.count; node++) {
      const parent = tree.parent[node];
      const call = (innermost[node] = tree.function[node] === center ? node : innermost[parent]);
      calledFromIt[node] = parent === call ? tree.function[node] : calledFromIt[parent];
      if (call < 0 || self[node] === 0) continue;
      const caller = tree.function[tree.parent[call]];
      if (call !== ROOT_NODE) callers.set(caller, (callers.get(caller) ?? 0) + self[node]);
      if (call !== node) callees.set(calledFromIt[node], (callees.get(calledFromIt[node]) ?? 0) + self[node]);
    }
    return { callers, callees };
  }

  /**
   * Costs by line or by instruction.
   * @param {number} count of groups
   * @param {(frame: number) => number} groupOfFrame -1 for a frame in none
   */
  group(count, groupOfFrame) {
    const { stacks, stackCount, frameCount } = this.data;
    const groups = new Int32Array(frameCount);
    for (let frame = 0; frame < frameCount; frame++) groups[frame] = groupOfFrame(frame);
    const below = this.memo.get("below", [], () => {
      const sums = this.sums.ofStack.slice();
      for (let stack = stackCount - 1; stack > 0; stack--) sums[stacks.parent[stack]] += sums[stack];
      return sums;
    });

    const result = { self: new Float64Array(count), total: new Float64Array(count) };
    const nearestGrouped = new Int32Array(stackCount);
    for (let stack = 1; stack < stackCount; stack++) {
      const group = groups[stacks.frame[stack]];
      let outer = nearestGrouped[stacks.parent[stack]];
      nearestGrouped[stack] = group < 0 ? outer : stack;
      if (group < 0 || below[stack] === 0) continue;
      while (outer > 0 && groups[stacks.frame[outer]] !== group) outer = nearestGrouped[stacks.parent[outer]];
      result.self[group] += this.sums.ofStack[stack];
      if (outer === 0) result.total[group] += below[stack];
    }
    return result;
  }
}
