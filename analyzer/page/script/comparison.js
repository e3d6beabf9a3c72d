// Two experiments or groups side by side: the mean run of each, and whether they really differ.
"use strict";

// As in analyzer/reports/sides.c.
const SIGNIFICANT_ERRORS = 3;

/**
 * @typedef {{mean: Costs, runs: Costs[]}} Side
 * @typedef {{base: number, other: number, change: number, isSignificant: boolean}} Difference
 */

class Comparison {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.metric = exploration.metric;
    this.base = Comparison.readSide(exploration, 0);
    this.other = Comparison.readSide(exploration, 1);
    const [base, other] = [this.base.mean.sums, this.other.mean.sums];
    const { data, owners, tree } = exploration;
    /** The two added up, so that a view has whatever either has. */
    this.both = new Costs(data, tree, {
      ...other,
      ofStack: base.ofStack.map((cost, stack) => cost + other.ofStack[stack]),
      ofOwner: base.ofOwner.map((cost, owner) => (data.processes[owners.process[owner]]?.input ? other.ofOwner[owner] : cost)),
    });
  }

  /**
   * @param {Exploration} exploration
   * @param {number} input
   * @returns {Side}
   */
  static readSide(exploration, input) {
    const { data, owners, weights } = exploration;
    const runs = [...new Set(data.processes.filter((process) => process.input === input).map(({ run }) => run))];
    /** @param {number[]} wanted runs, of which the result is the mean */
    const sum = (wanted) =>
      exploration.sum(weights.map((weight, owner) => {
        const process = data.processes[owners.process[owner]];
        return process?.input === input && wanted.includes(process.run) ? weight / wanted.length : 0;
      }));
    const mean = sum(runs);
    return { mean, runs: runs.length > 1 ? runs.map((run) => sum([run])) : [mean] };
  }

  /**
   * A lone run is taken to vary as those of the other side do, and no run less than its samples.
   * @param {Side} side
   * @param {Side} opposite
   * @param {(costs: Costs) => number} measure
   * @param {boolean} isExact
   */
  static varianceOfMean(side, opposite, measure, isExact) {
    const { mean, runs } = side.runs.length > 1 ? side : opposite;
    const spread = runs.reduce((sum, run) => sum + (measure(run) - measure(mean)) ** 2, 0) / Math.max(1, runs.length - 1);
    const eventWeight = (side.mean.whole * side.runs.length) / Math.max(1, side.mean.sums.eventCount);
    return Math.max(spread, isExact ? 0 : measure(side.mean) * eventWeight) / side.runs.length;
  }

  /**
   * @param {(costs: Costs) => number} measure
   * @param {boolean} isTotal samples divide a total, but it is itself read from a clock or a counter
   * @returns {Difference}
   */
  difference(measure, isTotal) {
    const [base, other] = [measure(this.base.mean), measure(this.other.mean)];
    const { name, isSampled, unit } = this.metric;
    const isExact = (!isSampled && unit !== "ns") || (isTotal && !name.startsWith("heap"));
    const variance =
      Comparison.varianceOfMean(this.base, this.other, measure, isExact) +
      Comparison.varianceOfMean(this.other, this.base, measure, isExact);
    return { base, other, change: other - base, isSignificant: Math.abs(other - base) > SIGNIFICANT_ERRORS * Math.sqrt(variance) };
  }
}
