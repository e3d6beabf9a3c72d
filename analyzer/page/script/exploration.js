// The one state, and what follows from it. Views read it, draw it, and change it only by update().
"use strict";

/**
 * @typedef {object} Finder what a search has found in a view
 * @property {number} count
 * @property {string} noun
 * @property {number} position of the match that is chosen, or -1
 * @property {(position: number) => void} choose
 *
 * @typedef {object} View
 * @property {(isEntering: boolean) => void} render `isEntering` unless it was in sight just before
 * @property {() => Finder} [finder] without it, the search finds calls
 */

/** Changes to these alone are too small for Back to undo one by one. */
const MINOR_KEYS = new Set([
  "search", "function", "call", "line", "row", "opened", "laneHeight", "chartZoom", "theme", "functionOrder", "processOrder",
]);

/** @type {[(keyof State)[], Partial<State>][]} a change to any of the keys drops these choices */
const DEPENDENT_CHOICES = [
  [["function"], { call: 0, line: 0 }],
  [["metric"], { line: 0 }],
  [["metric", "range", "processes", "threads"], { chartThread: -1 }],
  [["range"], { chartZoom: null }],
  [["tab"], { row: -1 }],
];

class Exploration {
  /**
   * @param {Data} data
   * @param {string[]} tabs
   * @param {(hasMoved: boolean) => void} onChange `hasMoved` after Back or Forward
   */
  constructor(data, tabs, onChange) {
    this.data = data;
    this.onChange = onChange;
    this.owners = new Owners(data);
    /** @type {TimeRange} */
    this.wholeRun = { fromUs: 0, toUs: data.durationUs };
    this.heapMetric = data.metrics.findIndex(({ peaksUs }) => peaksUs);
    this.advised = new Set(data.advice.map((finding) => finding.function));
    this.hasLongNames = data.functions.some(({ name, label }) => name !== label);
    this.memo = new Memo();
    this.syntax = new StateSyntax(data, tabs);
    this.address = openAddress(() => this.followAddress());
    /** @type {Readonly<State>} */
    this.chosen = this.syntax.read(this.address.read());
  }

  /**
   * @param {Partial<State>} changes
   * @param {boolean} isStep whether Back undoes this change alone
   */
  update(changes, isStep = Object.keys(changes).some((key) => !MINOR_KEYS.has(key))) {
    const dropped = DEPENDENT_CHOICES.filter(([keys]) => keys.some((key) => key in changes && changes[key] !== this.chosen[key]));
    this.chosen = Object.assign({}, this.chosen, ...dropped.map(([, choices]) => choices), changes);
    this.address.write(this.syntax.write(this.chosen), isStep);
    this.onChange(false);
  }

  /** The theme is a preference and not a step, so Back leaves it alone. */
  followAddress() {
    const state = this.syntax.read(this.address.read());
    this.chosen = { ...state, theme: this.chosen.theme || state.theme };
    this.address.write(this.syntax.write(this.chosen), false);
    this.onChange(true);
  }

  get metric() {
    return this.data.metrics[this.chosen.metric];
  }

  get series() {
    return this.data.series[this.chosen.metric];
  }

  get showsLiveHeap() {
    return this.chosen.metric === this.heapMetric;
  }

  /** The chosen range, widened to where the metric's figures are exact. */
  get range() {
    const { range } = this.chosen;
    const sliceUs = this.metric.resolutionUs;
    return this.memo.get("range", [range, sliceUs], () => {
      if (!range) return this.wholeRun;
      const toUs = Math.min(Math.ceil(range.toUs / sliceUs) * sliceUs, this.data.durationUs);
      return { fromUs: Math.floor(range.fromUs / sliceUs) * sliceUs, toUs };
    });
  }

  /** 1 for each selected owner, and otherwise 0. */
  get weights() {
    const { chosen, owners } = this;
    return this.memo.get("weights", [chosen.processes, chosen.threads], () => owners.mask(owners.listed(chosen)));
  }

  get selectsOwners() {
    return this.chosen.processes.length + this.chosen.threads.length > 0;
  }

  /** @param {Float64Array} weights */
  heapOf(weights) {
    const make = () => new HeapCurve(this.data.metrics[this.heapMetric], this.data.series[this.heapMetric], weights);
    return weights === this.weights ? this.memo.get("heap", [weights], make) : make();
  }

  /**
   * The times whose events count. Without a range, the live heap is that at a moment: the chosen
   * one, or its peak.
   * @param {Float64Array} weights
   * @returns {TimeRange}
   */
  countedRange(weights = this.weights) {
    const { range, chosen } = this;
    if (!this.showsLiveHeap || chosen.range) return range.toUs < this.data.durationUs ? range : { ...range, toUs: Infinity };
    const heap = this.heapOf(weights);
    return { fromUs: 0, toUs: chosen.moment < 0 ? heap.peakUs : heap.exactTime(chosen.moment) };
  }

  /** @returns {CallTree} */
  get tree() {
    const { showsExternal, compares } = this.chosen;
    return this.memo.get("tree", [showsExternal, compares], () => new CallTree(this.data, showsExternal, compares));
  }

  /**
   * @param {Float64Array} weights by owner
   * @returns {Costs}
   */
  sum(weights) {
    const { data, chosen } = this;
    const sums = sumEvents(data, chosen.metric, this.countedRange(weights), weights);
    return new Costs(data, this.tree, withFrames(sums, data.shownStacks[chosen.frames]));
  }

  get costBasis() {
    const { metric, frames, moment, range } = this.chosen;
    return [metric, frames, this.range, this.weights, this.tree, this.showsLiveHeap && !range && moment];
  }

  /** @returns {Comparison | null} */
  get comparison() {
    return this.chosen.compares ? this.memo.get("comparison", this.costBasis, () => new Comparison(this)) : null;
  }

  /** @returns {Costs} */
  get costs() {
    return this.comparison?.both ?? this.memo.get("costs", this.costBasis, () => this.sum(this.weights));
  }

  /** @param {number} stack of an event or a report, which the choice of frames may change */
  shownStack(stack) {
    return this.data.shownStacks[this.chosen.frames]?.[stack] ?? stack;
  }

  /**
   * The nodes with a cost that a stack in the state may mean, since it may date from other frames.
   * @param {number} stack
   */
  nodesOf(stack) {
    const { tree, costs } = this;
    return [stack, this.shownStack(stack)].map((each) => tree.nodeOfStack[each]).filter((node) => costs.total[node] > 0);
  }

  get root() {
    return this.nodesOf(this.chosen.root)[0] ?? ROOT_NODE;
  }

  /** The chosen function as the call tree has it, or -1. */
  get function() {
    return this.tree.shownAs[this.chosen.function] ?? -1;
  }

  /** The chosen function's node: the chosen call if that has a cost, or else its dearest; or -1. */
  get node() {
    const { tree, costs, chosen, function: wanted } = this;
    return this.memo.get("node", [costs, wanted, chosen.call], () => {
      let dearest = this.nodesOf(chosen.call).find((node) => tree.function[node] === wanted) ?? -1;
      if (dearest >= 0 || wanted < 0) return dearest;
      for (let node = 0; node < tree.count; node++) {
        if (tree.function[node] === wanted && costs.total[node] > (costs.total[dearest] ?? 0)) dearest = node;
      }
      return dearest;
    });
  }

  /** For the views that must show some function: the chosen one, or that with most cost of its own. */
  get subject() {
    const { functionSelf } = this.costs;
    /** @param {number} index */
    const cost = (index) => (this.data.functions[index].object > 0 ? functionSelf[index] : 0);
    if (this.chosen.function >= 0) return this.chosen.function;
    return functionSelf.reduce((best, _, index) => (cost(index) > cost(best) ? index : best), TOTAL_FUNCTION);
  }

  /**
   * The part of the state that chooses a node.
   * @param {number} node
   */
  choiceOf(node) {
    return { function: this.tree.function[node], call: this.tree.stackOfNode[node] };
  }

  /**
   * @param {number} index of a function
   * @param {Partial<State>} more
   */
  openCode(index, more = {}) {
    this.update({ function: index, line: 0, tab: "code", ...more });
    part("code").querySelector(/** @type {"div"} */ (".grid:not([hidden])"))?.focus();
  }

  /** @param {string} text */
  isMatch(text) {
    const wanted = this.chosen.search.trim().toLowerCase();
    return wanted !== "" && text.toLowerCase().includes(wanted);
  }

  get isSearching() {
    return this.chosen.search.trim() !== "";
  }

  /** Whether each function matches the search, by its whole name or as it is shown. */
  get matches() {
    const match = () => this.data.functions.map(({ name, label }) => this.isMatch(name) || this.isMatch(label));
    return this.memo.get("matches", [this.chosen.search], match);
  }

  /** Those that have a cost, dearest first. */
  get matchingNodes() {
    const { tree, costs, matches } = this;
    return this.memo.get("matchingNodes", [costs, matches], () => {
      const found = [];
      for (let node = 0; node < tree.count; node++) if (matches[tree.function[node]] && costs.total[node] > 0) found.push(node);
      return found.sort((a, b) => costs.total[b] - costs.total[a]);
    });
  }

  /**
   * @param {number} index of a function
   * @param {number} node where it stands in the call tree, if that is known
   */
  moduleName(index, node = -1) {
    const folded = this.tree.foldedObjects.get(node);
    return folded ? formatCount(folded.size, "module") : this.data.objects[this.data.functions[index].object].name;
  }

  /** @param {number} index of a function */
  isExternal(index) {
    return index === EXTERNAL_FUNCTION || this.data.objects[this.data.functions[index].object].isExternal;
  }

  /**
   * @param {"total" | "self"} kind
   * @param {number} node
   */
  describeCost(kind, node) {
    const { metric, costs, comparison } = this;
    if (!comparison) return `${formatCost(metric, costs[kind][node])} (${formatPercent(costs[kind][node], costs.whole)})`;
    const difference = comparison.difference((side) => side[kind][node], node === ROOT_NODE);
    return `${formatCost(metric, difference.base)} → ${formatCost(metric, difference.other)} (${formatChange(metric, difference)})`;
  }

  /** Why a view is empty. */
  get emptyMessage() {
    if (this.showsLiveHeap) return this.chosen.range ? "No stack's memory grew in this range." : "No traced memory was live then.";
    return `${this.metric.title} is zero ${this.chosen.range || this.selectsOwners ? "in this selection" : "for the whole run"}.`;
  }
}
