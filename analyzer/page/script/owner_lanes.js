// The timeline's lanes for processes and threads, and their order.
"use strict";

const MOST_SPAN_ROWS = 4;
const SPAN_ROW_HEIGHT = 16;
const OWNER_LANE_HEIGHT = 22;
const WAIT_HEIGHT = 6;
const NARROWEST_BAR = 3;

/** @typedef {TimeRange & {name: string, members: Interval[]}} Bar */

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
 * A bar for each interval in sight, but one for each crowd that is too dense to tell apart.
 * @param {Interval[]} intervals in order of their starts
 * @param {TimeAxis} axis
 * @param {string} noun
 */
function barsOf(intervals, axis, noun) {
  const narrowUs = NARROWEST_BAR * axis.usPerPixel;
  /** @type {Bar[]} */
  const bars = [];
  /** @type {Bar | undefined} */
  let crowd;
  for (const interval of intervals.filter(({ fromUs, toUs }) => toUs >= axis.fromUs && fromUs <= axis.toUs)) {
    const isNarrow = interval.toUs - interval.fromUs < narrowUs;
    if (isNarrow && crowd && interval.fromUs - crowd.toUs < narrowUs) {
      crowd.toUs = Math.max(crowd.toUs, interval.toUs);
      crowd.members.push(interval);
    } else {
      bars.push({ ...interval, members: [interval] });
      crowd = isNarrow ? bars.at(-1) : undefined;
    }
  }
  for (const bar of bars) if (bar.members.length > 1) bar.name = formatCount(bar.members.length, `short ${noun}`);
  return bars;
}

/**
 * A crowd is striped, so that it does not pass for one long interval.
 * @param {Exploration} exploration
 * @param {Surface} surface
 * @param {TimeAxis} axis
 * @param {Bar[]} bars
 * @param {{y: number, height: number, color: string}} row
 */
function drawBars(exploration, { context, width }, axis, bars, { y, height, color }) {
  const [fill, text, accent, onAccent] = [color, "text", "accent", "on-accent"].map(themeValue);
  for (const { fromUs, toUs, name, members } of bars) {
    const x = Math.max(0, axis.xOf(fromUs));
    const length = Math.max(1, Math.min(width, axis.xOf(toUs)) - x - 1);
    const isMatch = members.some((member) => exploration.isMatch(member.name));
    context.fillStyle = isMatch ? accent : fill;
    if (members.length === 1) context.fillRect(x, y, length, height - 1);
    else for (let stripe = 0; stripe < length; stripe += 3) context.fillRect(Math.round(x) + stripe, y, 1, height - 1);
    context.fillStyle = isMatch ? onAccent : text;
    if (height < SPAN_ROW_HEIGHT) continue;
    if (members.length === 1) drawLabel(context, name, x, y + height / 2, length);
    else if (context.measureText(name).width + 8 < length) drawCaption(context, name, x + 4, y + height / 2);
  }
}

/**
 * The part of the state that selects an interval of a thread, and brings it into sight.
 * @param {Exploration} exploration
 * @param {TimeRange & {thread: number}} interval
 * @returns {Partial<State>}
 */
function locate({ chosen, wholeRun, owners }, interval) {
  const { fromUs, toUs, thread } = interval;
  const process = owners.process[thread];
  const place = { ...owners.choose([thread]), opened: chosen.opened.includes(process) ? chosen.opened : toggled(chosen.opened, process) };
  if (fromUs === toUs) return { ...place, range: null, moment: toUs, zoom: null };
  const isShort = (toUs - fromUs) * 50 < wholeRun.toUs;
  return { ...place, ...choiceOfRange(interval), zoom: isShort ? zoomedRange(interval, 5, (fromUs + toUs) / 2, wholeRun) : null };
}

/** Makes lanes for processes and threads, and keeps them. */
class OwnerLanes {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    const { threads, spans, waits } = exploration.data;
    this.exploration = exploration;
    this.memo = new Memo();
    /** @type {{spans: Interval[], waits: Interval[]}[]} by thread */
    this.intervals = threads.map(() => ({ spans: [], waits: [] }));
    for (const span of spans) this.intervals[span.thread].spans.push(span);
    for (const wait of waits) this.intervals[wait.thread].waits.push(wait);
  }

  /**
   * CPU use over its lifetime, with lock waits along the top and spans underneath.
   * @param {number[]} members its owners
   * @param {TimeRange} life
   * @param {boolean} hasSpans
   * @returns {Omit<Lane, "title">}
   */
  makeLane(members, life, hasSpans) {
    const { exploration } = this;
    const { data, owners } = exploration;
    const memo = new Memo();
    /** @param {"spans" | "waits"} kind */
    const gather = (kind) => members.flatMap((owner) => this.intervals[owner]?.[kind] ?? []);
    const rows = [gather("waits").sort((a, b) => a.fromUs - b.fromUs), ...stackSpans(hasSpans ? gather("spans") : [])];
    /** @param {TimeAxis} axis */
    const usage = (axis) => memo.get("usage", [axis], () => new Usage(data, axis, owners.mask(members)));
    /** @param {TimeAxis} axis */
    const bars = (axis) => memo.get("bars", [axis], () => rows.map((row, index) => barsOf(row, axis, index ? "span" : "wait")));
    /** @type {(axis: TimeAxis, x: number, y: number) => Bar | undefined} */
    const barAt = (axis, x, y) => {
      if (y >= OWNER_LANE_HEIGHT) return itemAt(bars(axis)[1 + Math.floor((y - OWNER_LANE_HEIGHT) / SPAN_ROW_HEIGHT)] ?? [], axis, x);
      return y < 2 * WAIT_HEIGHT ? itemAt(bars(axis)[0], axis, x) : undefined;
    };
    return {
      owners: members,
      detail: () => formatCost(exploration.metric, sumAt(exploration.costs.sums.ofOwner, members)),
      height: OWNER_LANE_HEIGHT + (rows.length - 1) * SPAN_ROW_HEIGHT,
      draw(surface, axis) {
        const { slices } = usage(axis);
        surface.context.fillStyle = themeValue("lifetime");
        surface.context.fillRect(axis.xOf(life.fromUs), 3, Math.max(1, (life.toUs - life.fromUs) / axis.usPerPixel), OWNER_LANE_HEIGHT - 3);
        drawArea({ ...surface, height: OWNER_LANE_HEIGHT }, slices, clamp(Math.round(Math.max(...slices)), 1, members.length), "thread");
        bars(axis).forEach((row, index) => {
          const spanRow = { y: OWNER_LANE_HEIGHT + (index - 1) * SPAN_ROW_HEIGHT + 1, height: SPAN_ROW_HEIGHT, color: "span" };
          drawBars(exploration, surface, axis, row, index ? spanRow : { y: 1, height: WAIT_HEIGHT, color: "wait" });
        });
      },
      describe: (axis, x, y) => describeItem(barAt(axis, x, y)) || `${formatPercent(usage(axis).at(x), 1)} of a core`,
      pick(axis, x, y) {
        const bar = barAt(axis, x, y);
        return bar && { ...choiceOfRange(bar), ...owners.choose(bar.members.map(({ thread }) => thread)) };
      },
    };
  }

  /**
   * @param {number} thread
   * @returns {Lane}
   */
  threadLane(thread) {
    const { threads, processes } = this.exploration.data;
    const { name, tid } = threads[thread];
    return this.memo.get(`thread ${thread}`, [], () => ({
      ...this.makeLane([thread], threads[thread], true),
      title: name,
      tooltip: `${name}, kernel ID ${tid}`,
      isNested: processes.length > 1,
    }));
  }

  /**
   * @param {number} process
   * @param {boolean} isOpen its threads then have its spans
   * @returns {Lane}
   */
  processLane(process, isOpen) {
    const { data, owners } = this.exploration;
    const { pid } = data.processes[process];
    return this.memo.get(`process ${process}`, [isOpen], () => {
      const lane = this.makeLane(owners.ofProcess(process), data.processes[process], !isOpen);
      return {
        ...lane,
        title: owners.processName(process),
        tooltip: `Process ${process + 1}, PID ${pid}: ${owners.processName(process, Infinity)}`,
        detail: () => `PID ${pid} · ${lane.detail()}`,
        opens: owners.threads[process].length > 1 ? process : undefined,
      };
    });
  }

  /**
   * Each owner's cost in the time that is in sight. The selection plays no part, so that lanes stay
   * where they are under the pointer. The live heap may sum to nothing, so allocation stands for it.
   */
  get costsInSight() {
    const { data, chosen, owners, showsLiveHeap } = this.exploration;
    const metric = showsLiveHeap ? Math.max(0, data.metrics.findIndex(({ name }) => name === "heapallocbytes")) : chosen.metric;
    const range = chosen.zoom ?? { fromUs: 0, toUs: Infinity };
    return this.memo.get("costs", [metric, chosen.zoom], () => sumEvents(data, metric, range, new Float64Array(owners.count)).ofOwner);
  }

  /** The dearest process first, each followed by its threads if it is open or the only one. */
  list() {
    const { data, owners, chosen } = this.exploration;
    const costs = this.costsInSight;
    /** @param {number} thread */
    const drawn = (thread) => this.intervals[thread].spans.length + this.intervals[thread].waits.length;
    /** @param {number} process */
    const threadLanes = (process) =>
      owners.threads[process].toSorted((a, b) => costs[b] - costs[a] || drawn(b) - drawn(a)).map((thread) => this.threadLane(thread));
    return this.memo.get("list", [costs, chosen.opened], () => {
      if (data.processes.length === 1) return threadLanes(0);
      const totals = data.processes.map((_, process) => sumAt(costs, owners.ofProcess(process)));
      const opened = new Set(chosen.opened.filter((process) => owners.threads[process].length > 1));
      return [...totals.keys()].sort((a, b) => totals[b] - totals[a]).flatMap((process) => [
        this.processLane(process, opened.has(process)),
        ...(opened.has(process) ? threadLanes(process) : []),
      ]);
    });
  }
}
