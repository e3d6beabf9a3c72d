// The lanes of the timeline: what each one draws, and what it says about a moment.
"use strict";

const MOST_THREAD_LANES = 48;
const MOST_SPAN_ROWS = 4;
const SPAN_ROW_HEIGHT = 16;
const THREAD_LANE_HEIGHT = 22;
const WAIT_HEIGHT = 6;
const SCHEDULER_SLICE_US = 20_000;
const FEWEST_SLICES = 100;

/**
 * @typedef {object} Lane
 * @property {string} title
 * @property {string} detail
 * @property {number} height
 * @property {number} [thread] what a click on the title selects
 * @property {(surface: Surface, axis: TimeAxis, usage: Usage) => void} draw
 * @property {(axis: TimeAxis, x: number, y: number, usage: Usage) => string} describe
 * @property {(axis: TimeAxis, x: number, y: number) => TimeRange | undefined} [pick] on a click
 */

/** How many CPUs were busy in each slice of the visible time, in all and for each lane of threads. */
class Usage {
  /**
   * @param {Data} data
   * @param {Int32Array} laneOfThread
   * @param {TimeAxis} axis
   */
  constructor(data, laneOfThread, axis) {
    const metric = data.metrics.findIndex(({ name }) => name === "totalcpu");
    // In slices shorter than the scheduler's time slice, a thread that shares a CPU would flicker.
    const mostSlices = Math.max(FEWEST_SLICES, (axis.toUs - axis.fromUs) / SCHEDULER_SLICE_US);
    const count = Math.max(1, Math.floor(Math.min(axis.width / 3, mostSlices)));
    this.sliceWidth = axis.width / count;
    this.lanes = Array.from({ length: MOST_THREAD_LANES + 1 }, () => new Float64Array(count));
    if (metric >= 0) this.spread(data.series[metric], data.metrics[metric].resolutionUs, laneOfThread, axis);
    this.all = this.lanes[0].map((_, slice) => this.lanes.reduce((sum, lane) => sum + lane[slice], 0));
  }

  /**
   * Spreads each sample over the time since its thread's last one, unless the thread slept meanwhile.
   * @param {Series} series
   * @param {number} resolutionUs
   * @param {Int32Array} laneOfThread
   * @param {TimeAxis} axis
   */
  spread({ timeUs, thread, value }, resolutionUs, laneOfThread, axis) {
    const sliceUs = this.sliceWidth * axis.usPerPixel;
    const lastUs = new Float64Array(laneOfThread.length + 1);
    for (let i = 0; i < timeUs.length; i++) {
      const busyUs = value[i] / 1000;
      const gapUs = timeUs[i] - lastUs[thread[i] + 1];
      lastUs[thread[i] + 1] = timeUs[i];
      const lengthUs = resolutionUs > 1 ? resolutionUs : Math.max(1, gapUs < 4 * busyUs ? gapUs : 0, busyUs);
      const slices = this.lanes[thread[i] < 0 ? MOST_THREAD_LANES : laneOfThread[thread[i]]];
      const end = (timeUs[i] - axis.fromUs) / sliceUs;
      const start = end - lengthUs / sliceUs;
      for (let slice = Math.max(0, Math.floor(start)); slice < end && slice < slices.length; slice++) {
        slices[slice] += ((Math.min(end, slice + 1) - Math.max(start, slice)) * busyUs) / lengthUs;
      }
    }
  }

  /**
   * @param {Float64Array} slices
   * @param {number} x
   */
  at(slices, x) {
    return slices[Math.floor(x / this.sliceWidth)] ?? 0;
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
 * @template {TimeRange} Item
 * @param {Item[]} items
 * @param {TimeAxis} axis
 * @param {number} x
 */
function itemAt(items, axis, x) {
  return items.findLast(({ fromUs, toUs }) => x >= axis.xOf(fromUs) - 1 && x <= axis.xOf(toUs) + 1);
}

/** @param {(TimeRange & {name: string}) | undefined} item */
function describeItem(item) {
  return item ? `${item.name}: ${formatDuration(item.toUs - item.fromUs)}` : "";
}

/**
 * @param {Surface} surface
 * @param {TimeAxis} axis
 * @param {Interval[]} intervals
 * @param {{y: number, height: number, color: string}} bar
 */
function drawIntervals({ context, width }, axis, intervals, { y, height, color }) {
  const [fill, text] = [themeValue(color), themeValue("text")];
  for (const { fromUs, toUs, name } of intervals) {
    const x = Math.max(0, axis.xOf(fromUs));
    const length = Math.min(width, axis.xOf(toUs)) - x;
    if (length < 0) continue;
    context.fillStyle = fill;
    context.fillRect(x, y, Math.max(1, length - 1), height - 1);
    context.fillStyle = text;
    if (height >= SPAN_ROW_HEIGHT) drawLabel(context, name, x, y + height / 2, length);
  }
}

/**
 * @param {Data} data
 * @returns {Lane}
 */
function cpuLane({ cpuCount }) {
  return {
    title: "CPU use",
    detail: `% of ${formatCount(cpuCount, "core")}`,
    height: 62,
    draw(surface, _, usage) {
      const { context, width, height } = surface;
      /** @param {number} share */
      const yOf = (share) => Math.round(height - share * (height - 3));
      context.fillStyle = themeValue("border");
      context.fillRect(0, yOf(0.5), width, 1);
      drawArea(surface, usage.all, cpuCount, "cpu");
      [context.fillStyle, context.strokeStyle, context.lineWidth] = [themeValue("muted"), themeValue("card"), 3];
      context.lineJoin = "round";
      for (const [label, y] of /** @type {const} */ ([["100%", yOf(1) + 6], ["50%", yOf(0.5)]])) {
        context.strokeText(label, 4, y);
        context.fillText(label, 4, y);
      }
    },
    describe: (_, x, __, usage) => `${formatPercent(Math.min(cpuCount, usage.at(usage.all, x)), cpuCount)} of all cores`,
  };
}

/**
 * @param {Data} data
 * @returns {Lane}
 */
function heapLane({ heap, durationUs }) {
  const peak = Math.max(...heap, 1);
  /** @type {(axis: TimeAxis, x: number) => number} */
  const bytesAt = (axis, x) => {
    const [first, last] = [x, x + 1].map((edge) => Math.floor((axis.timeAt(edge) / durationUs) * heap.length));
    return Math.max(0, ...heap.slice(first, last + 1));
  };
  return {
    title: "Heap size",
    detail: `peak ${formatBytes(peak)}`,
    height: 34,
    draw: (surface, axis) => drawArea(surface, Array.from({ length: axis.width }, (_, x) => bytesAt(axis, x)), peak, "heap"),
    describe: (axis, x) => `${formatBytes(bytesAt(axis, x))} live`,
  };
}

/**
 * Each sample is a mark at the end of the stretch that it stands for.
 * @param {Data} data
 * @returns {Lane}
 */
function sampleLane({ samples }) {
  return {
    title: "Samples",
    detail: "click to select",
    height: 20,
    draw({ context, height }, axis) {
      const [muted, accent] = [themeValue("muted"), themeValue("accent")];
      let labelEnd = axis.width;
      for (const { toUs, name, isRoutine } of samples.toReversed()) {
        const x = Math.min(axis.xOf(toUs), axis.width - 2);
        if (toUs < axis.fromUs || toUs > axis.toUs) continue;
        context.fillStyle = isRoutine ? muted : accent;
        context.fillRect(x, isRoutine ? height - 4 : 0, isRoutine ? 1 : 2, height);
        if (isRoutine) continue;
        drawLabel(context, name, x + 1, height / 2, labelEnd - x);
        labelEnd = x;
      }
    },
    describe: (axis, x) => describeItem(itemAt(samples, axis, x)),
    pick: (axis, x) => itemAt(samples, axis, x),
  };
}

/**
 * Spans that overlap go on rows of their own.
 * @param {Interval[]} spans
 */
function stackSpans(spans) {
  /** @type {Interval[][]} */
  const rows = [];
  for (const span of spans.toSorted((a, b) => a.fromUs - b.fromUs || b.toUs - a.toUs)) {
    const free = rows.findIndex((row) => row[row.length - 1].toUs <= span.fromUs);
    (rows[free >= 0 ? free : Math.min(rows.length, MOST_SPAN_ROWS - 1)] ??= []).push(span);
  }
  return rows;
}

/**
 * CPU use, with lock waits along the top and spans underneath.
 * @param {Data} data
 * @param {number[]} threads
 * @param {number} index among the lanes of threads
 * @returns {Lane}
 */
function threadLane(data, threads, index) {
  const members = new Set(threads);
  const waits = data.waits.filter(({ thread }) => members.has(thread));
  const spanRows = stackSpans(data.spans.filter(({ thread }) => members.has(thread)));
  /** @type {NonNullable<Lane["pick"]>} */
  const pick = (axis, x, y) => itemAt(spanRows[Math.floor((y - THREAD_LANE_HEIGHT) / SPAN_ROW_HEIGHT)] ?? waits, axis, x);
  return {
    title: threads.length === 1 ? data.threads[threads[0]].name : formatCount(threads.length, "other thread"),
    detail: waits.length > 0 ? formatCount(waits.length, "wait") : "",
    height: THREAD_LANE_HEIGHT + spanRows.length * SPAN_ROW_HEIGHT,
    thread: threads.length === 1 ? threads[0] : undefined,
    draw(surface, axis, usage) {
      drawArea({ ...surface, height: THREAD_LANE_HEIGHT }, usage.lanes[index], Math.min(threads.length, data.cpuCount), "thread");
      drawIntervals(surface, axis, waits, { y: 1, height: WAIT_HEIGHT, color: "wait" });
      spanRows.forEach((spans, row) => {
        const y = THREAD_LANE_HEIGHT + row * SPAN_ROW_HEIGHT + 1;
        drawIntervals(surface, axis, spans, { y, height: SPAN_ROW_HEIGHT, color: "span" });
      });
    },
    describe: (axis, x, y, usage) =>
      describeItem(/** @type {Interval | undefined} */ (pick(axis, x, y))) ||
      `${formatPercent(usage.at(usage.lanes[index], x), 1)} of a core`,
    pick,
  };
}

/**
 * The threads of each lane: one for each of the busiest, by rank and process but with those that did
 * nothing last, and then all the rest.
 * @param {Data} data
 */
function groupThreads({ threads, series: [series], spans, waits }) {
  const totals = new Float64Array(threads.length);
  for (let i = 0; i < series.thread.length; i++) totals[series.thread[i]] += series.value[i];
  const ranked = [...totals.keys()].sort((a, b) => totals[b] - totals[a]);
  const isIdle = totals.map((total) => Number(total === 0));
  for (const { thread } of [...spans, ...waits]) isIdle[thread] = 0;
  /** @type {(a: number, b: number) => number} */
  const compare = (a, b) =>
    isIdle[a] - isIdle[b] || threads[a].rank - threads[b].rank || threads[a].process - threads[b].process || a - b;
  const groups = ranked.slice(0, MOST_THREAD_LANES).sort(compare).map((thread) => [thread]);
  return ranked.length > MOST_THREAD_LANES ? [...groups, ranked.slice(MOST_THREAD_LANES)] : groups;
}

/** @param {Data} data */
function makeLanes(data) {
  const groups = groupThreads(data);
  const laneOfThread = new Int32Array(data.threads.length);
  groups.forEach((threads, lane) => threads.forEach((thread) => (laneOfThread[thread] = lane)));
  /** @type {Lane} */
  const ruler = { title: "", detail: "", height: AXIS_HEIGHT, draw: ({ context }, axis) => axis.draw(context), describe: () => "" };
  const lanes = [
    ruler,
    ...(data.metrics.some(({ name }) => name === "totalcpu") ? [cpuLane(data)] : []),
    ...(data.heap.length > 0 ? [heapLane(data)] : []),
    ...(data.power.length > 0 ? [powerLane(data)] : []),
    ...(data.samples.length > 0 ? [sampleLane(data)] : []),
    ...groups.map((threads, index) => threadLane(data, threads, index)),
    ...data.tracepoints.map(tracepointLane),
  ];
  return { lanes, laneOfThread };
}
