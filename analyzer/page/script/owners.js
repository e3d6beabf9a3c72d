// Processes and threads. Each event has an owner: a thread or, numbered after the threads, a
// process, for the events that have no thread. The last owner has those that have neither.
"use strict";

const LONGEST_COMMAND_IN_LANE = 18;

class Owners {
  /** @param {Data} data */
  constructor(data) {
    const { threads, processes } = data;
    this.data = data;
    this.count = threads.length + processes.length + 1;
    this.process = Int32Array.from([...threads.map(({ process }) => process), ...processes.keys(), -1]);
    /** @type {number[][]} by process */
    this.threads = processes.map(() => []);
    threads.forEach(({ process }, thread) => this.threads[process].push(thread));
  }

  /** @param {number} process */
  ofProcess(process) {
    return [...this.threads[process], this.data.threads.length + process];
  }

  /** @param {Pick<State, "processes" | "threads">} chosen */
  listed({ processes, threads }) {
    return [...processes.flatMap((process) => this.ofProcess(process)), ...threads];
  }

  /**
   * 1 for each of `owners`, or for all if there are none.
   * @param {number[]} owners
   */
  mask(owners) {
    const mask = new Float64Array(this.count).fill(Number(owners.length === 0));
    for (const owner of owners) mask[owner] = 1;
    return mask;
  }

  /**
   * The part of the state that selects these owners.
   * @param {Iterable<number>} owners
   */
  choose(owners) {
    const wanted = new Set(owners);
    const isWhole = this.threads.map((_, process) => this.ofProcess(process).every((owner) => wanted.has(owner)));
    return {
      processes: [...isWhole.keys()].filter((process) => isWhole[process]),
      threads: [...this.data.threads.keys()].filter((thread) => wanted.has(thread) && !isWhole[this.process[thread]]),
    };
  }

  /**
   * Adds owners to those that are chosen or, if all of them are there already, removes them.
   * @param {State} chosen
   * @param {number[]} owners
   */
  toggle(chosen, owners) {
    const wanted = new Set(this.listed(chosen));
    const action = owners.every((owner) => wanted.has(owner)) ? "delete" : "add";
    for (const owner of owners) wanted[action](owner);
    return this.choose(wanted);
  }

  /**
   * The command, with the run or rank that tells it from its twins.
   * @param {number} process
   * @param {number} longest a longer command keeps only its two ends, where compilers have their files
   */
  processName(process, longest = LONGEST_COMMAND_IN_LANE) {
    const { name, rank, input } = this.data.processes[process];
    const [program, ...words] = name.split(" ");
    const kept = words.length > 1 && [baseName(program), ...words].join(" ").length > longest ? ["…", baseName(words[words.length - 1])] : words;
    const command = name.length <= longest ? name : [baseName(program), ...kept].join(" ");
    const { inputs } = this.data;
    return [inputs.length > 1 && baseName(inputs[input].replace(/\/+$/, "")), rank >= 0 && `rank ${rank}`, command].filter(Boolean).join(": ");
  }

  /** @param {State} chosen */
  describe({ processes, threads }) {
    return [
      processes.length === 1 && `${this.processName(processes[0])} (PID ${this.data.processes[processes[0]].pid})`,
      processes.length > 1 && formatCount(processes.length, "process"),
      threads.length === 1 && this.data.threads[threads[0]].name,
      threads.length > 1 && formatCount(threads.length, "thread"),
    ].filter(Boolean).join(" and ");
  }
}

/**
 * @param {ArrayLike<number>} values
 * @param {number[]} indexes
 */
function sumAt(values, indexes) {
  return indexes.reduce((sum, index) => sum + values[index], 0);
}

/**
 * A sorted list with `item` added or, if it was there, removed.
 * @param {number[]} list
 * @param {number} item
 */
function toggled(list, item) {
  return list.includes(item) ? list.filter((each) => each !== item) : [...list, item].sort((a, b) => a - b);
}
