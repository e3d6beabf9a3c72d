// Unpacks what html.c embedded: a description in JSON, then columns of numbers.
// Times are microseconds since the experiment opened. Other numbers index these tables; -1 is none.
"use strict";

/**
 * @typedef {{fromUs: number, toUs: number}} TimeRange
 * @typedef {{name: string, title: string, unit: "ns" | "count" | "bytes", count: number,
 *            scale: number, resolutionUs: number, lasts: boolean}} Metric
 * @typedef {[address: number, size: number, text: string, file: number, line: number]} Instruction
 * @typedef {{name: string, label: string, object: number, file: number, line: number,
 *            instructions?: Instruction[]}} FunctionInfo `label` is the name, abbreviated if it is long
 * @typedef {TimeRange & {thread: number, name: string}} Interval
 * @typedef {{name: string, hits: [timeUs: number, count: number][]}} Tracepoint
 * @typedef {{title: string, evidence: string, remedy: string, function: number, file: number,
 *            line: number, address: number}} Finding
 *
 * @typedef {object} Description
 * @property {string} command
 * @property {string[]} facts
 * @property {string[]} warnings
 * @property {number} cpuCount
 * @property {number} durationUs
 * @property {boolean} hidesExternal
 * @property {Metric[]} metrics the main one first
 * @property {{name: string, isExternal: boolean}[]} objects
 * @property {FunctionInfo[]} functions
 * @property {{path: string, lines?: string[], problem?: string}[]} files
 * @property {(TimeRange & {name: string, rank: number, process: number})[]} threads
 * @property {(TimeRange & {name: string, isRoutine: boolean})[]} samples
 * @property {Interval[]} spans
 * @property {Interval[]} waits
 * @property {number[]} heap the peak of live bytes in each of equal slices of the run
 * @property {(TimeRange & {watts: number})[]} power
 * @property {Tracepoint[]} tracepoints
 * @property {Finding[]} advice
 * @property {number} frameCount
 * @property {number} stackCount
 * @property {string} firstFrames "python", "mixed" or "native"
 * @property {number} mixedCount of the stacks that a choice of frames changes; 0 without Python
 *
 * @typedef {Record<"function" | "file" | "line" | "address", Float64Array>} Frames
 * @typedef {Record<"parent" | "frame", Float64Array>} Stacks
 * @typedef {Record<"timeUs" | "thread" | "stack" | "value" | "lengthUs", Float64Array>} Series in order of
 *          their ends; `lengthUs` is empty unless the metric `lasts`
 * @typedef {Description & {frames: Frames, stacks: Stacks, series: Series[],
 *           shownStacks: Record<string, Float64Array>}} Data `shownStacks` is by choice of frames
 */

// As in analyzer/model/stacks.h.
const TOTAL_FUNCTION = 0;
const EXTERNAL_FUNCTION = 3;

class ColumnReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.position = 0;
  }

  /**
   * Reads unsigned LEB128 numbers, which may be too large for JavaScript's shifts.
   * @param {number} count
   */
  column(count) {
    const { bytes } = this;
    const numbers = new Float64Array(count);
    let { position } = this;
    for (let i = 0; i < count; i++) {
      let byte = bytes[position++];
      let value = byte & 0x7f;
      for (let factor = 0x80; byte >= 0x80; factor *= 0x80) {
        byte = bytes[position++];
        value += (byte & 0x7f) * factor;
      }
      numbers[i] = value;
    }
    this.position = position;
    return numbers;
  }

  /** @param {number} count */
  frames(count) {
    const [functions, file, line, address] = [0, 1, 2, 3].map(() => this.column(count));
    for (let i = 0; i < count; i++) file[i]--;
    return { function: functions, file, line, address };
  }

  /** @param {number} count */
  stacks(count) {
    const parent = this.column(count);
    for (let i = 0; i < count; i++) parent[i] = i - parent[i];
    return { parent, frame: this.column(count) };
  }

  /** @param {Metric} metric */
  series({ count, scale, lasts }) {
    const [timeUs, thread, stack, value] = [0, 1, 2, 3].map(() => this.column(count));
    for (let i = 0; i < count; i++) {
      timeUs[i] += i > 0 ? timeUs[i - 1] : 0;
      thread[i]--;
      value[i] /= scale;
    }
    return { timeUs, thread, stack, value, lengthUs: this.column(lasts ? count : 0) };
  }
}

/** @param {string} base64 */
async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @returns {Promise<Data>} */
async function loadData() {
  const bytes = await unpack(part("data").textContent ?? "");
  const end = bytes.indexOf(0);
  /** @type {Description} */
  const description = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  const reader = new ColumnReader(bytes.subarray(end + 1));
  return {
    ...description,
    frames: reader.frames(description.frameCount),
    stacks: reader.stacks(description.stackCount),
    shownStacks: { python: reader.column(description.mixedCount), native: reader.column(description.mixedCount) },
    series: description.metrics.map((metric) => reader.series(metric)),
  };
}

/**
 * How many events happened at or before a time.
 * @param {Series} series
 * @param {number} us
 */
function eventsUpTo({ timeUs }, us) {
  let low = 0;
  let high = timeUs.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (timeUs[middle] <= us) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The indexes of the events in a range, which like `time_select` leaves out its first instant.
 * @param {Series} series
 * @param {TimeRange} range
 */
function eventsIn(series, { fromUs, toUs }) {
  return [fromUs > 0 ? eventsUpTo(series, fromUs) : 0, eventsUpTo(series, toUs)];
}

/**
 * Calls `visit` with each event that has any part in a range, and with its cost there. As in
 * `time_select`, a time is shared out and a count is not.
 * @param {Metric} metric
 * @param {Series} series
 * @param {TimeRange} range
 * @param {(event: number, cost: number) => void} visit
 */
function eachEventIn(metric, series, range, visit) {
  const { timeUs, lengthUs, value } = series;
  const [first, end] = eventsIn(series, range);
  for (let i = first; i < (metric.lasts ? timeUs.length : end); i++) {
    if (!metric.lasts || lengthUs[i] === 0) {
      if (i < end) visit(i, value[i]);
      continue;
    }
    const overlapUs = Math.min(timeUs[i], range.toUs) - Math.max(timeUs[i] - lengthUs[i], range.fromUs);
    if (overlapUs > 0) visit(i, metric.unit === "ns" ? value[i] * (overlapUs / lengthUs[i]) : value[i]);
  }
}
