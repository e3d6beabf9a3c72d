// Unpacks what html.c embedded: a description in JSON, then columns of numbers.
// Times are microseconds since the experiment opened. Other numbers index these tables; -1 is none.
"use strict";

/**
 * @typedef {{fromUs: number, toUs: number}} TimeRange
 * @typedef {{name: string, title: string, unit: "ns" | "count" | "bytes", count: number,
 *            scale: number, resolutionUs: number, lasts: boolean, isSigned: boolean,
 *            isSampled: boolean, peaksUs?: number[][]}} Metric only the live heap has `peaksUs`: by
 *          owner, the times of its own peak, its process's and its experiment's
 * @typedef {[address: number, size: number, text: string, file: number, line: number]} Instruction
 * @typedef {{name: string, label: string, object: number, file: number, line: number,
 *            instructions?: string}} FunctionInfo `label` is the name, abbreviated if it is long;
 *          `instructions` is an array of Instruction in JSON
 * @typedef {TimeRange & {thread: number, name: string}} Interval
 * @typedef {{name: string, hits: [timeUs: number, count: number][]}} Tracepoint
 * @typedef {{title: string, evidence: string, remedy: string, function: number, file: number,
 *            line: number, address: number, phase?: TimeRange & {process: number}}} Finding
 * @typedef {TimeRange & {name: string, pid: number, rank: number, input: number, run: number,
 *            fate: string}} ProcessInfo
 *
 * @typedef {string | number | {stack: number} | null} SheetCell
 * @typedef {{key: string, heading: string, type: string}} SheetColumn
 * @typedef {{cells: SheetCell[], example?: TimeRange & {thread: number, stack: number}}} SheetRow
 * @typedef {{title: string, columns: SheetColumn[], rows: SheetRow[]}} Sheet
 * @typedef {{name: string, title: string, sheets: Sheet[], notes: string[], warnings: string[]}} TextReport
 *
 * @typedef {object} Description
 * @property {string} command
 * @property {string[]} facts
 * @property {string[]} warnings
 * @property {number} cpuCount
 * @property {number} durationUs
 * @property {boolean} hidesExternal
 * @property {string[]} inputs the experiments and groups that were named
 * @property {boolean} isComparing
 * @property {Metric[]} metrics the main one first
 * @property {{name: string, isExternal: boolean}[]} objects
 * @property {FunctionInfo[]} functions
 * @property {{path: string, lines?: string[], problem?: string}[]} files
 * @property {ProcessInfo[]} processes
 * @property {(TimeRange & {name: string, tid: number, process: number})[]} threads
 * @property {(TimeRange & {name: string, isRoutine: boolean})[]} samples
 * @property {Interval[]} spans
 * @property {Interval[]} waits
 * @property {TextReport[]} reports
 * @property {(TimeRange & {watts: number})[]} power
 * @property {Tracepoint[]} tracepoints
 * @property {Finding[]} advice
 * @property {number} frameCount
 * @property {number} stackCount
 * @property {string} firstFrames "python", "mixed" or "native"
 * @property {number} mixedCount of the stacks that a choice of frames changes; 0 without Python
 *
 * @typedef {Record<"function" | "file" | "line", Int32Array> & {address: Float64Array}} Frames
 * @typedef {Record<"parent" | "frame", Int32Array>} Stacks
 * @typedef {Record<"timeUs" | "value" | "lengthUs", Float64Array> & Record<"owner" | "stack", Int32Array>} Series
 *          in order of their ends; `lengthUs` is empty unless the metric `lasts`
 * @typedef {Description & {frames: Frames, stacks: Stacks, series: Series[],
 *           shownStacks: Record<string, Int32Array | undefined>}} Data `shownStacks` is by choice of frames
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
   * @template {Float64Array | Int32Array} Numbers
   * @param {Numbers} numbers
   */
  fill(numbers) {
    const { bytes } = this;
    let { position } = this;
    for (let i = 0; i < numbers.length; i++) {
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
  indexes(count) {
    return this.fill(new Int32Array(count));
  }

  /** @param {number} count */
  amounts(count) {
    return this.fill(new Float64Array(count));
  }

  /** @param {number} count */
  frames(count) {
    const [functions, file, line] = [0, 1, 2].map(() => this.indexes(count));
    for (let i = 0; i < count; i++) file[i]--;
    return { function: functions, file, line, address: this.amounts(count) };
  }

  /** @param {number} count */
  stacks(count) {
    const parent = this.indexes(count);
    for (let i = 0; i < count; i++) parent[i] = i - parent[i];
    return { parent, frame: this.indexes(count) };
  }

  /** @param {Metric} metric */
  series({ count, scale, lasts, isSigned }) {
    const [timeUs, owner, stack, value] = [this.amounts(count), this.indexes(count), this.indexes(count), this.amounts(count)];
    for (let i = 0; i < count; i++) {
      timeUs[i] += i > 0 ? timeUs[i - 1] : 0;
      if (isSigned) value[i] = value[i] % 2 ? -(value[i] + 1) / 2 : value[i] / 2;
      value[i] /= scale;
    }
    return { timeUs, owner, stack, value, lengthUs: this.amounts(lasts ? count : 0) };
  }
}

/** @param {string} base64 */
function decodeBase64(base64) {
  // Browsers have had this since 2025, and it is several times faster.
  const { fromBase64 } = /** @type {{fromBase64?: (text: string) => Uint8Array<ArrayBuffer>}} */ (Uint8Array);
  if (fromBase64) return fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** @param {string} base64 */
async function unpack(base64) {
  const stream = new Blob([decodeBase64(base64)]).stream().pipeThrough(new DecompressionStream("deflate"));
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
    shownStacks: { python: reader.indexes(description.mixedCount), native: reader.indexes(description.mixedCount) },
    series: description.metrics.map((metric) => reader.series(metric)),
  };
}

/**
 * How many of some sorted times are at or before `us`.
 * @param {ArrayLike<number>} timeUs
 * @param {number} us
 */
function countUpTo(timeUs, us) {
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
 * The index of the first event that ends in a range, and of the one after the last. As in
 * `time_select`, a range leaves out its first instant.
 * @param {Series} series
 * @param {TimeRange} range
 */
function eventsEndingIn({ timeUs }, { fromUs, toUs }) {
  return [fromUs > 0 ? countUpTo(timeUs, fromUs) : 0, countUpTo(timeUs, toUs)];
}

/**
 * Calls `visit` with each event that has any part in a range, and with its cost there. As in
 * `time_select`, a time is shared out but a count is not.
 * @param {Metric} metric
 * @param {Series} series
 * @param {TimeRange} range
 * @param {(event: number, cost: number) => void} visit
 */
function eachEventIn({ lasts, unit }, series, range, visit) {
  const { timeUs, lengthUs, value } = series;
  const { fromUs, toUs } = range;
  const [first, end] = eventsEndingIn(series, range);
  for (let i = first; i < (lasts ? timeUs.length : end); i++) {
    if (!lasts || lengthUs[i] === 0) {
      if (i < end) visit(i, value[i]);
      continue;
    }
    const overlapUs = Math.min(timeUs[i], toUs) - Math.max(timeUs[i] - lengthUs[i], fromUs);
    if (overlapUs > 0) visit(i, unit === "ns" && overlapUs < lengthUs[i] ? Math.min(value[i], overlapUs * NS_PER_US) : value[i]);
  }
}
