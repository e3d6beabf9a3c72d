// The selected events, summed by stack, node and function.
"use strict";

class Costs {
  /**
   * @param {Data} data
   * @param {CallTree} tree
   * @param {number} metric
   * @param {TimeRange} range
   * @param {number} thread or -1 for all
   */
  constructor(data, tree, metric, range, thread) {
    this.data = data;
    this.tree = tree;
    this.ofStack = new Float64Array(data.stackCount);
    this.self = new Float64Array(tree.count);
    this.functionSelf = new Float64Array(data.functions.length);
    this.functionTotal = new Float64Array(data.functions.length);
    this.addEvents(data.metrics[metric], data.series[metric], range, thread);
    this.total = this.self.slice();
    this.sumUp();
    this.whole = this.total[ROOT_NODE];
  }

  /**
   * @param {Metric} metric
   * @param {Series} series
   * @param {TimeRange} range
   * @param {number} thread
   */
  addEvents(metric, series, range, thread) {
    const { ofStack, self } = this;
    const { nodeOfStack } = this.tree;
    eachEventIn(metric, series, range, (event, cost) => {
      if (thread < 0 || series.thread[event] === thread) ofStack[series.stack[event]] += cost;
    });
    for (let stack = 0; stack < ofStack.length; stack++) self[nodeOfStack[stack]] += ofStack[stack];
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
   * A function's total, shared out among its callers and among its callees. In a recursion the
   * innermost call gets the cost, so that each side adds up.
   * @param {number} center
   */
  neighbours(center) {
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
    const groups = Int32Array.from({ length: frameCount }, (_, frame) => groupOfFrame(frame));
    const below = this.ofStack.slice();
    for (let stack = stackCount - 1; stack > 0; stack--) below[stacks.parent[stack]] += below[stack];

    const result = { self: new Float64Array(count), total: new Float64Array(count) };
    const nearestGrouped = new Int32Array(stackCount);
    for (let stack = 1; stack < stackCount; stack++) {
      const group = groups[stacks.frame[stack]];
      let outer = nearestGrouped[stacks.parent[stack]];
      nearestGrouped[stack] = group < 0 ? outer : stack;
      if (group < 0 || below[stack] === 0) continue;
      while (outer > 0 && groups[stacks.frame[outer]] !== group) outer = nearestGrouped[stacks.parent[outer]];
      result.self[group] += this.ofStack[stack];
      if (outer === 0) result.total[group] += below[stack];
    }
    return result;
  }
}
