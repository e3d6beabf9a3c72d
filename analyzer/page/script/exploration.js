// What the reader has chosen, and what follows from it. Views read it and call update().
"use strict";

/**
 * @typedef {object} Choices
 * @property {number} metric
 * @property {TimeRange | null} range
 * @property {number} thread -1 for all
 * @property {boolean} showsExternal
 * @property {string} frames
 * @property {string} search
 * @property {number} function
 * @property {string} tab
 *
 * @typedef {{render(): void, findNext?(): void}} View
 */

class Exploration {
  /**
   * @param {Data} data
   * @param {() => void} onChange
   */
  constructor(data, onChange) {
    this.data = data;
    this.onChange = onChange;
    /** @type {TimeRange} */
    this.wholeRun = { fromUs: 0, toUs: data.durationUs };
    /** @type {Choices} */
    this.chosen = {
      metric: 0,
      range: null,
      thread: -1,
      showsExternal: !data.hidesExternal,
      frames: data.firstFrames,
      search: "",
      function: -1,
      tab: "tree",
    };
    this.advised = new Set(data.advice.map((finding) => finding.function));
    this.mixedStacks = data.series.map((series) => series.stack);
    this.chooseFrames();
    this.tree = new CallTree(data, this.chosen.showsExternal);
    this.costs = this.sum();
    this.matches = this.search();
  }

  get metric() {
    return this.data.metrics[this.chosen.metric];
  }

  get series() {
    return this.data.series[this.chosen.metric];
  }

  get range() {
    return this.chosen.range ?? this.wholeRun;
  }

  /** @param {Partial<Choices>} changes */
  update(changes) {
    Object.assign(this.chosen, changes);
    if ("frames" in changes) this.chooseFrames();
    if ("showsExternal" in changes) this.tree = new CallTree(this.data, this.chosen.showsExternal);
    if (["metric", "range", "thread", "showsExternal", "frames"].some((key) => key in changes)) this.costs = this.sum();
    if ("search" in changes) this.matches = this.search();
    this.onChange();
  }

  /** @param {number} chosen a function */
  openCode(chosen) {
    this.update({ function: chosen, tab: "code" });
    part("code").querySelector(/** @type {"div"} */ (".grid:not([hidden])"))?.focus();
  }

  /** Gives each event the stack that the choice of frames shows. */
  chooseFrames() {
    const shown = this.data.shownStacks[this.chosen.frames];
    this.data.series.forEach((series, i) => {
      series.stack = shown ? this.mixedStacks[i].map((stack) => shown[stack]) : this.mixedStacks[i];
    });
  }

  /** @returns {Costs} */
  sum() {
    return new Costs(this.data, this.tree, this.chosen.metric, this.range, this.chosen.thread);
  }

  /** Whether each function matches the search. */
  search() {
    const wanted = this.chosen.search.toLowerCase();
    return this.data.functions.map(({ name }) => wanted !== "" && name.toLowerCase().includes(wanted));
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

  /** @param {number} cost */
  describeCost(cost) {
    return `${formatCost(this.metric, cost)} (${formatPercent(cost, this.costs.whole)})`;
  }
}
