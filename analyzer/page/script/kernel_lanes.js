// The timeline's lanes for what the kernel reports: package power and tracepoints.
"use strict";

const PIXELS_PER_HIT_BAR = 2;

/**
 * @param {Data} data
 * @returns {Lane}
 */
function powerLane({ power }) {
  const peak = power.reduce((most, { watts }) => Math.max(most, watts), 0);
  return {
    title: "Power",
    detail: () => `peak ${peak.toFixed(1)} W`,
    height: 26,
    draw: (surface, axis) =>
      drawArea(surface, Array.from({ length: axis.width }, (_, x) => itemAt(power, axis, x)?.watts ?? 0), peak, "span"),
    describe: (axis, x) => `${(itemAt(power, axis, x)?.watts ?? 0).toFixed(1)} W, for the whole machine`,
    pick: (axis, x) => choiceOfRange(itemAt(power, axis, x)),
  };
}

/**
 * A bar for the hits at each place. A single hit stays visible beside a burst.
 * @param {Tracepoint} tracepoint
 * @returns {Lane}
 */
function tracepointLane({ name, hits }) {
  /** @type {Map<number, number>} */
  const bars = new Map();
  return {
    title: name.slice(name.indexOf("/") + 1),
    tooltip: name,
    detail: () => formatCount(hits.reduce((sum, [, count]) => sum + count, 0), "hit"),
    height: 20,
    draw({ context, height }, axis) {
      bars.clear();
      for (const [timeUs, count] of hits) {
        if (timeUs < axis.fromUs || timeUs > axis.toUs) continue;
        const bar = Math.floor(Math.min(axis.xOf(timeUs), axis.width - 1) / PIXELS_PER_HIT_BAR);
        bars.set(bar, (bars.get(bar) ?? 0) + count);
      }
      const most = Math.max(...bars.values());
      context.fillStyle = themeValue("keyword");
      for (const [bar, count] of bars) {
        const length = 4 + (count / most) * (height - 7);
        context.fillRect(bar * PIXELS_PER_HIT_BAR, height - length, PIXELS_PER_HIT_BAR, length);
      }
    },
    describe: (_, x) => `${name}: ${formatCount(bars.get(Math.floor(x / PIXELS_PER_HIT_BAR)) ?? 0, "hit")}`,
  };
}
