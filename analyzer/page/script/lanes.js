// The timeline's lanes for the whole run: CPU use, the heap and sample points.
"use strict";

const SCHEDULER_SLICE_US = 20_000;
const FEWEST_SLICES = 100;
const PEAK_REACH = 5; // in pixels

/**
 * @typedef {object} Lane
 * @property {string} title
 * @property {string} [tooltip]
 * @property {() => string} detail
 * @property {number} height
 * @property {number[]} [owners] what a click on the title selects
 * @property {number} [opens] the process whose threads it can list
 * @property {boolean} [isNested]
 * @property {(surface: Surface, axis: TimeAxis) => void} draw
 * @property {(axis: TimeAxis, x: number, y: number) => string} describe
 * @property {(axis: TimeAxis, x: number, y: number) => Partial<State> | undefined} [pick] on a click
 * @property {Partial<State>} [onDrag] what a drag across it chooses besides the range
 */

/** How many CPUs some owners kept busy, in each slice of the visible time. */
class Usage {
  /**
   * @param {Data} data
   * @param {TimeAxis} axis
   * @param {Float64Array} weights by owner
   */
  constructor(data, axis, weights) {
    const metric = data.metrics.findIndex(({ name }) => name === "totalcpu");
    // In slices shorter than the scheduler's time slice, a thread that shares a CPU would flicker.
    const mostSlices = Math.max(FEWEST_SLICES, (axis.toUs - axis.fromUs) / SCHEDULER_SLICE_US);
    this.slices = new Float64Array(Math.max(1, Math.floor(Math.min(axis.width / 3, mostSlices))));
    this.sliceWidth = axis.width / this.slices.length;
    if (metric >= 0) this.spread(data.series[metric], data.metrics[metric].resolutionUs, axis, weights);
  }

  /**
   * Spreads each sample over the time since its thread's last one, unless the thread slept meanwhile.
   * @param {Series} series
   * @param {number} resolutionUs
   * @param {TimeAxis} axis
   * @param {Float64Array} weights
   */
  spread({ timeUs, owner, value }, resolutionUs, axis, weights) {
    const { slices } = this;
    const { fromUs } = axis;
    const slicesPerUs = 1 / (this.sliceWidth * axis.usPerPixel);
    const lastUs = new Float64Array(weights.length);
    for (let i = 0; i < timeUs.length; i++) {
      if (weights[owner[i]] === 0) continue;
      const busyUs = value[i] / NS_PER_US;
      const gapUs = timeUs[i] - lastUs[owner[i]];
      lastUs[owner[i]] = timeUs[i];
      const lengthUs = Math.max(resolutionUs, gapUs < 4 * busyUs ? gapUs : 0, busyUs);
      const end = (timeUs[i] - fromUs) * slicesPerUs;
      const start = end - lengthUs * slicesPerUs;
      for (let slice = Math.max(0, Math.floor(start)); slice < end && slice < slices.length; slice++) {
        slices[slice] += ((Math.min(end, slice + 1) - Math.max(start, slice)) * busyUs) / lengthUs;
      }
    }
  }

  /** @param {number} x */
  at(x) {
    return this.slices[Math.floor(x / this.sliceWidth)] ?? 0;
  }
}

/**
 * @param {Surface} surface
 * @param {ArrayLike<number>} values spread evenly over the width
 * @param {number} top the value that fills the lane
 * @param {string} color
 */
function drawArea({ context, width, height }, values, top, color) {
  const step = width / values.length;
  context.fillStyle = themeValue(color);
  context.beginPath();
  context.moveTo(0, height);
  for (let i = 0; i < values.length; i++) {
    const y = height - Math.min(1, values[i] / top) * (height - 3);
    context.lineTo(i * step, y);
    context.lineTo((i + 1) * step, y);
  }
  context.lineTo(width, height);
  context.fill();
}

/**
 * Writes text on a plain ground, so that it can be read over a curve.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 */
function drawCaption(context, text, x, y) {
  context.fillStyle = themeValue("card");
  context.fillRect(x - 2, y - 7, context.measureText(text).width + 4, 13);
  context.fillStyle = themeValue("muted");
  context.fillText(text, x, y);
}

/**
 * @template {TimeRange} Item
 * @param {Item[]} items
 * @param {TimeAxis} axis
 * @param {number} x
 */
function itemAt(items, axis, x) {
  /** @type {(reach: number) => (item: Item) => boolean} */
  const isWithin = (reach) => ({ fromUs, toUs }) => x >= axis.xOf(fromUs) - reach && x <= axis.xOf(toUs) + reach;
  return items.findLast(isWithin(0)) ?? items.findLast(isWithin(2));
}

/** @param {(TimeRange & {name: string}) | undefined} item */
function describeItem(item) {
  return item ? `${item.name}: ${formatDuration(item.toUs - item.fromUs)}` : "";
}

/**
 * The part of the state that selects an item's time. One that is too short for that gets the
 * microsecond that it ended in.
 * @param {TimeRange | undefined} item
 */
function choiceOfRange(item) {
  return item && { range: { fromUs: Math.max(0, Math.min(item.fromUs, item.toUs - 1)), toUs: Math.max(1, item.toUs) }, moment: -1 };
}

/**
 * With some processes or threads selected, their use stands out from the rest.
 * @param {Exploration} exploration
 * @returns {Lane}
 */
function cpuLane(exploration) {
  const { data, owners } = exploration;
  const memo = new Memo();
  /** @param {TimeAxis} axis */
  const all = (axis) => memo.get("all", [axis], () => new Usage(data, axis, owners.mask([])));
  /** @param {TimeAxis} axis */
  const selected = (axis) => memo.get("selected", [axis, exploration.weights], () => new Usage(data, axis, exploration.weights));
  /** @type {(usage: Usage, x: number) => string} */
  const percent = (usage, x) => formatPercent(Math.min(data.cpuCount, usage.at(x)), data.cpuCount);
  return {
    title: "CPU use",
    detail: () => `% of ${formatCount(data.cpuCount, "core")}`,
    height: 46,
    draw(surface, axis) {
      const { context, width, height } = surface;
      const middle = Math.round((height + 3) / 2);
      context.fillStyle = themeValue("border");
      context.fillRect(0, middle, width, 1);
      drawArea(surface, all(axis).slices, data.cpuCount, exploration.selectsOwners ? "border" : "cpu");
      if (exploration.selectsOwners) drawArea(surface, selected(axis).slices, data.cpuCount, "cpu");
      drawCaption(context, "100%", 4, 8);
      drawCaption(context, "50%", 4, middle);
    },
    describe: (axis, x) => `${percent(all(axis), x)} of all cores${exploration.selectsOwners ? `; ${percent(selected(axis), x)} selected` : ""}`,
  };
}

/**
 * The live heap of the selected owners.
 * @param {Exploration} exploration
 * @returns {Lane}
 */
function heapLane(exploration) {
  const heap = () => exploration.heapOf(exploration.weights);
  /** @type {(axis: TimeAxis, x: number) => {us: number, bytes: number}} */
  const highestAt = (axis, x) => heap().highestIn({ fromUs: axis.timeAt(x), toUs: axis.timeAt(x + 1) });
  /** @type {(axis: TimeAxis, x: number) => boolean} */
  const isOnPeak = (axis, x) => Math.abs(axis.xOf(heap().peakUs) - x) <= PEAK_REACH;
  const peakText = () => `peak ${heap().isPeakExact ? "" : "about "}${formatBytes(heap().peakBytes)}`;
  return {
    title: "Heap size",
    detail: peakText,
    height: 36,
    draw(surface, axis) {
      const { context, width, height } = surface;
      const { peakUs, peakBytes } = heap();
      drawArea(surface, Array.from({ length: width }, (_, x) => highestAt(axis, x).bytes), peakBytes || 1, "heap");
      if (peakBytes === 0 || peakUs < axis.fromUs || peakUs > axis.toUs) return;
      const x = Math.min(axis.xOf(peakUs), width - 1);
      const caption = `peak at ${formatDuration(peakUs)}`;
      const room = context.measureText(caption).width + 8;
      context.fillStyle = themeValue("text");
      context.fillRect(x, 0, 1, height);
      context.fill(new Path2D(`M${x - 4} 0h9l-4.5 6z`));
      drawCaption(context, caption, x + room < width ? x + 8 : x - room, 9);
    },
    describe: (axis, x) =>
      `${isOnPeak(axis, x) ? peakText() : `${formatBytes(highestAt(axis, x).bytes)} live`}\nClick to see what held it, or drag to see what grew`,
    pick: (axis, x) => ({ metric: exploration.heapMetric, range: null, moment: isOnPeak(axis, x) ? -1 : highestAt(axis, x).us }),
    onDrag: { metric: exploration.heapMetric },
  };
}

/**
 * Each sample is a mark at the end of the stretch that it stands for. A label is to the left of its
 * mark, and a click on either selects that sample.
 * @param {Data} data
 * @returns {Lane}
 */
function sampleLane({ samples }) {
  /** @type {{left: number, right: number, sample: Data["samples"][number]}[]} */
  let labels = [];
  /** @type {(axis: TimeAxis, x: number) => Data["samples"][number] | undefined} */
  const sampleAt = (axis, x) =>
    labels.find(({ left, right }) => x >= left && x <= right)?.sample ??
    samples.filter((sample) => x >= axis.xOf(sample.fromUs) && x <= axis.xOf(sample.toUs)).sort((a, b) => a.toUs - b.toUs)[0];
  return {
    title: "Samples",
    detail: () => "click to select",
    height: 20,
    draw({ context, height }, axis) {
      const [muted, accent] = [themeValue("muted"), themeValue("accent")];
      labels = [];
      for (const sample of samples.filter(({ toUs }) => toUs >= axis.fromUs && toUs <= axis.toUs).sort((a, b) => a.toUs - b.toUs)) {
        const x = Math.min(axis.xOf(sample.toUs), axis.width - 2);
        context.fillStyle = sample.isRoutine ? muted : accent;
        context.fillRect(x, sample.isRoutine ? height - 4 : 0, sample.isRoutine ? 1 : 2, height);
        if (sample.isRoutine) continue;
        const left = Math.max(labels.at(-1)?.right ?? 0, x - context.measureText(sample.name).width - 9);
        drawLabel(context, sample.name, left, height / 2, x - left);
        labels.push({ left, right: x + 3, sample });
      }
    },
    describe: (axis, x) => describeItem(sampleAt(axis, x)),
    pick: (axis, x) => choiceOfRange(sampleAt(axis, x)),
  };
}
