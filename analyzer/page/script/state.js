// Everything that the reader has chosen, and how an address spells it. An address may have been
// typed or meant for another report, so whatever does not fit this one is left at its default.
"use strict";

/**
 * @typedef {object} State
 * @property {number} metric
 * @property {TimeRange | null} range
 * @property {number} moment in microseconds, or -1
 * @property {number[]} processes with `threads`, whose events count; all do if both are empty
 * @property {number[]} threads
 * @property {boolean} showsExternal
 * @property {string} frames
 * @property {boolean} compares
 * @property {string} search
 * @property {string} tab
 * @property {number} function or -1
 * @property {number} call a stack that ends in `function`, or 0 for its dearest
 * @property {number} line of `function`, or 0 for its dearest
 * @property {number} root the stack at the top of the call tree and the flame graph
 * @property {string} direction of the call tree
 * @property {string} listing what the Source tab shows
 * @property {number} functionOrder a column from 1, negative if it is reversed; 0 for the usual
 * @property {number} processOrder
 * @property {number} row of the open tab, if its rows are not functions; or -1
 * @property {TimeRange | null} zoom of the timeline
 * @property {number[]} opened the processes whose threads are listed
 * @property {number} laneHeight in pixels, or 0 for the usual
 * @property {number} chartThread or -1 for the busiest
 * @property {TimeRange | null} chartZoom
 * @property {string} theme "light", "dark", or "" for the system's
 */

/**
 * @template Value
 * @typedef {{initial: Value, write(value: Value): string, read(text: string): Value | undefined}} Field
 */

/**
 * @template Value
 * @param {Value} initial
 * @param {[string, Value][]} spellings
 * @returns {Field<Value>}
 */
function choiceField(initial, spellings) {
  return {
    initial,
    write: (value) => spellings.find(([, each]) => each === value)?.[0] ?? "",
    read: (text) => new Map(spellings).get(text),
  };
}

/**
 * @param {string[]} words
 * @param {string} initial
 */
function wordField(words, initial = words[0]) {
  return choiceField(initial, words.map((word) => [word, word]));
}

/** @param {boolean} initial */
function switchField(initial) {
  return choiceField(initial, [["on", true], ["off", false]]);
}

/**
 * @param {number} initial
 * @param {number} end the first number that is too large
 * @param {number} lowest
 * @returns {Field<number>}
 */
function numberField(initial, end, lowest = 0) {
  return {
    initial,
    write: String,
    read: (text) => (/^-?\d+$/.test(text) && Number(text) >= lowest && Number(text) < end ? Number(text) : undefined),
  };
}

/**
 * Such as "1-4,9". They count from 1, as in cdbx-print.
 * @param {number} count
 * @returns {Field<number[]>}
 */
function listField(count) {
  return {
    initial: [],
    write: (indexes) =>
      indexes.map((index, i) => {
        if (indexes[i - 1] !== index - 1) return `${i ? "," : ""}${index + 1}`;
        return indexes[i + 1] === index + 1 ? "" : `-${index + 1}`;
      }).join(""),
    read(text) {
      const isListed = new Uint8Array(count);
      for (const item of text.split(",")) {
        const [, first, last = first] = /^([1-9]\d*)(?:-(\d+))?$/.exec(item) ?? [];
        if (first) isListed.fill(1, Number(first) - 1, Number(last));
      }
      return [...isListed.keys()].filter((index) => isListed[index]);
    },
  };
}

/**
 * @param {number} durationUs
 * @returns {Field<number>}
 */
function timeField(durationUs) {
  return {
    initial: -1,
    write: formatSeconds,
    read: (text) => (/^(\d+\.?\d*|\.\d+)$/.test(text) ? Math.min(Math.round(Number(text) * US_PER_S), durationUs) : undefined),
  };
}

/**
 * @param {number} durationUs
 * @returns {Field<TimeRange | null>}
 */
function rangeField(durationUs) {
  return {
    initial: null,
    write: (range) => (range ? `${formatSeconds(range.fromUs)}-${formatSeconds(range.toUs)}` : ""),
    read(text) {
      const [fromUs, toUs] = text.split("-").map(timeField(durationUs).read);
      return fromUs !== undefined && toUs !== undefined && fromUs < toUs ? { fromUs, toUs } : undefined;
    },
  };
}

class StateSyntax {
  /**
   * @param {Data} data
   * @param {string[]} tabs
   */
  constructor(data, tabs) {
    const most = 2 ** 24;
    /** @type {{[Key in keyof State]: Field<State[Key]>}} */
    const fields = {
      tab: wordField(tabs),
      metric: choiceField(0, data.metrics.map(({ name }, index) => [name, index])),
      range: rangeField(data.durationUs),
      moment: timeField(data.durationUs),
      processes: listField(data.processes.length),
      threads: listField(data.threads.length),
      showsExternal: switchField(!data.hidesExternal),
      frames: wordField(data.mixedCount ? ["python", "mixed", "native"] : ["mixed"], data.firstFrames),
      compares: data.inputs.length === 2 ? switchField(data.isComparing) : choiceField(false, []),
      search: { initial: "", write: String, read: String },
      function: numberField(-1, data.functions.length),
      call: numberField(0, data.stackCount),
      line: numberField(0, most),
      root: numberField(0, data.stackCount),
      direction: wordField(["down", "up"]),
      listing: wordField(["source", "assembly", "both"]),
      functionOrder: numberField(0, most, -most),
      processOrder: numberField(0, most, -most),
      row: numberField(-1, most),
      zoom: rangeField(data.durationUs),
      opened: listField(data.processes.length),
      laneHeight: numberField(0, most),
      chartThread: numberField(-1, data.threads.length),
      chartZoom: rangeField(data.durationUs),
      theme: wordField(["", "light", "dark"]),
    };
    this.fields = /** @type {[keyof State, Field<unknown>][]} */ (Object.entries(fields));
  }

  /** @param {State} state */
  write(state) {
    const changed = this.fields.filter(([key, field]) => field.write(state[key]) !== field.write(field.initial));
    return String(new URLSearchParams(changed.map(([key, field]) => [key, field.write(state[key])]))).replaceAll("%2C", ",");
  }

  /** @param {string} text */
  read(text) {
    const given = new URLSearchParams(text);
    const values = this.fields.map(([key, field]) => {
      const spelled = given.get(key);
      return [key, (spelled === null ? undefined : field.read(spelled)) ?? field.initial];
    });
    return /** @type {State} */ (Object.fromEntries(values));
  }
}
