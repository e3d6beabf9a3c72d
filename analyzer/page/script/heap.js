// The size of the live heap over time, for some owners.
"use strict";

class HeapCurve {
  /**
   * @param {Metric} metric
   * @param {Series} series
   * @param {Float64Array} weights by owner
   */
  constructor({ peaksUs = [], resolutionUs }, { timeUs, owner, value }, weights) {
    const peaks = peaksUs.filter((_, index) => weights[index] > 0);
    this.resolutionUs = resolutionUs;
    /** Besides the borders of slices, the times at which no rounding affects these owners. */
    this.exactTimes = (peaks[0] ?? []).filter((us) => peaks.every((times) => times.includes(us)));
    /** @type {number[]} */
    this.timeUs = [];
    /** @type {number[]} from each of those times on */
    this.bytes = [];
    let bytes = 0;
    for (let i = 0, last = -1; i < timeUs.length; i++) {
      if (weights[owner[i]] === 0) continue;
      if (last < 0 || timeUs[i] > this.timeUs[last]) this.timeUs[++last] = this.exactTime(timeUs[i]);
      this.bytes[last] = bytes += value[i] * weights[owner[i]];
    }
    const highest = this.bytes.reduce((best, each, index) => (each > this.bytes[best] ? index : best), 0);
    this.peakUs = this.timeUs[highest] ?? 0;
    this.peakBytes = this.bytes[highest] ?? 0;
    this.isPeakExact = resolutionUs === 1 || this.peakBytes === 0 || this.exactTimes.includes(this.peakUs);
  }

  /**
   * The first time from `us` on at which the heap is known exactly.
   * @param {number} us
   */
  exactTime(us) {
    const border = Math.ceil(us / this.resolutionUs) * this.resolutionUs;
    return this.exactTimes.reduce((first, each) => (each >= us && each < first ? each : first), border);
  }

  /**
   * The heap at its highest in a range, and when that was.
   * @param {TimeRange} range
   */
  highestIn({ fromUs, toUs }) {
    const [first, end] = [fromUs, toUs].map((us) => countUpTo(this.timeUs, us));
    let highest = { us: fromUs, bytes: this.bytes[first - 1] ?? 0 };
    for (let i = first; i < end; i++) if (this.bytes[i] > highest.bytes) highest = { us: this.timeUs[i], bytes: this.bytes[i] };
    return highest;
  }
}
