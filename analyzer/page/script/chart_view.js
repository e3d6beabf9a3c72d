// The stack of one thread over time. Each column of pixels shows one event that really happened.
"use strict";

const CHART_ROW_HEIGHT = 18;
const LONGEST_BRIDGED_GAP = 4;
const POINTER_REACH = 16;
const MOST_OFFERED_THREADS = 200;

class ChartView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.memo = new Memo();
    this.axis = new TimeAxis(exploration.wholeRun, 1);
    /** The event shown at each pixel, or -1. */
    this.eventAtPixel = new Int32Array();
    /** The last one chosen here. Several may have the state's moment. */
    this.clicked = { event: -1, metric: -1 };
    this.area = new ScrollingCanvas("chart", () => this.draw());
    this.picker = control("chart-thread", HTMLSelectElement);
    this.picker.onchange = () => exploration.update({ chartThread: Number(this.picker.value) });
    /** @type {Grid<FunctionRow & {node: number}>} */
    this.stack = new Grid(part("chart-stack"), {
      choose: (row) => exploration.update(exploration.choiceOf(row.node)),
      open: (row) => exploration.openCode(row.function),
    });
    this.bindPointer();
    this.bindKeyboard();
  }

  bindPointer() {
    const { exploration } = this;
    const { canvas, scroller } = this.area;
    canvas.onwheel = (event) => {
      event.preventDefault();
      if (event.shiftKey) scroller.scrollTop += event.deltaY || event.deltaX;
      else this.zoom(zoomOfWheel(event), this.axis.timeAt(event.offsetX));
    };
    bindDrag(canvas, (down) => {
      const { axis } = this;
      const { scrollTop } = scroller;
      return {
        drag: ({ clientX, clientY }) => {
          scroller.scrollTop = scrollTop + down.clientY - clientY;
          const fromUs = axis.fromUs + (down.clientX - clientX) * axis.usPerPixel;
          if (exploration.chosen.chartZoom) exploration.update({ chartZoom: rangeWithin(fromUs, axis.toUs - axis.fromUs, exploration.range) });
        },
        end: (hasDragged) => {
          const { event, node } = this.hit(down);
          if (!hasDragged && event >= 0) this.choose(event, exploration.choiceOf(node));
        },
      };
    });
    canvas.ondblclick = () => this.open();
    bindTooltip(canvas, (pointer) => {
      const { event, node } = this.hit(pointer);
      return event < 0 ? "" : exploration.data.functions[exploration.tree.function[node]].name;
    });
  }

  bindKeyboard() {
    const zoomIn = () => this.zoom(1 / ZOOM_STEP);
    const zoomOut = () => this.zoom(ZOOM_STEP);
    part("chart-in").onclick = zoomIn;
    part("chart-out").onclick = zoomOut;
    bindKeys(this.area.scroller, {
      "+": zoomIn,
      "=": zoomIn,
      "-": zoomOut,
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      ArrowUp: () => this.stack.choose(this.stack.chosen + 1),
      ArrowDown: () => this.stack.choose(this.stack.chosen - 1),
      Enter: () => this.open(),
    });
  }

  /** The selected threads that have a cost, the busiest first. */
  get threads() {
    const { data, costs, weights } = this.exploration;
    const { ofOwner } = costs.sums;
    return this.memo.get("threads", [costs], () =>
      [...data.threads.keys()].filter((thread) => weights[thread] && ofOwner[thread] > 0).sort((a, b) => ofOwner[b] - ofOwner[a]),
    );
  }

  get thread() {
    const { chartThread } = this.exploration.chosen;
    return this.threads.includes(chartThread) ? chartThread : (this.threads[0] ?? -1);
  }

  /** The thread's events. Of the live heap, those that added to a stack that still holds memory. */
  get events() {
    const { exploration, thread } = this;
    const { metric, series, costs, showsLiveHeap } = exploration;
    return this.memo.get("events", [costs, thread], () => {
      /** @type {number[]} */
      const events = [];
      eachEventIn(metric, series, exploration.countedRange(), (event, cost) => {
        if (series.owner[event] !== thread || cost <= 0) return;
        if (!showsLiveHeap || costs.sums.ofStack[exploration.shownStack(series.stack[event])] > 0) events.push(event);
      });
      return events;
    });
  }

  /** The event at the chosen moment, or the first after it; -1 if there is none. */
  get event() {
    const { series, chosen, showsLiveHeap, range } = this.exploration;
    const { event, metric } = this.clicked;
    const isCurrent = metric === chosen.metric && (showsLiveHeap || series.timeUs[event] === chosen.moment);
    if (isCurrent && this.events.includes(event)) return event;
    if (showsLiveHeap || chosen.moment < range.fromUs) return -1;
    return this.events.find((each) => series.timeUs[each] >= chosen.moment) ?? -1;
  }

  get visible() {
    const { chosen, range } = this.exploration;
    return chosen.chartZoom ?? range;
  }

  /**
   * Choosing an event moves the moment, unless that would change which memory is live.
   * @param {number} event
   * @param {Partial<State>} more
   */
  choose(event, more) {
    const { exploration } = this;
    const { series, chosen, showsLiveHeap } = exploration;
    this.clicked = { event, metric: chosen.metric };
    exploration.update({ moment: showsLiveHeap ? chosen.moment : series.timeUs[event], ...more }, false);
  }

  open() {
    if (this.exploration.chosen.function >= 0) this.exploration.openCode(this.exploration.chosen.function);
  }

  /** @param {number} event or -1 */
  nodeOf(event) {
    const { exploration } = this;
    return event < 0 ? ROOT_NODE : exploration.tree.nodeOfStack[exploration.shownStack(exploration.series.stack[event])];
  }

  /**
   * A sample may be a pixel wide, which nobody can aim at.
   * @param {number} x
   */
  eventNear(x) {
    for (let distance = 0; distance <= POINTER_REACH; distance++) {
      const event = Math.max(this.eventAtPixel[x - distance] ?? -1, this.eventAtPixel[x + distance] ?? -1);
      if (event >= 0) return event;
    }
    return -1;
  }

  /** @param {MouseEvent} pointer */
  hit({ clientX, clientY }) {
    const { left, top } = this.area.canvas.getBoundingClientRect();
    const event = this.eventNear(Math.floor(clientX - left));
    const nodes = this.exploration.tree.path(this.nodeOf(event));
    const depth = 1 + Math.floor((clientY - top + this.area.scroller.scrollTop - AXIS_HEIGHT) / CHART_ROW_HEIGHT);
    return { event, node: nodes[Math.min(Math.max(1, depth), nodes.length - 1)] };
  }

  /**
   * @param {number} factor
   * @param {number} [fixedUs] stays where it is; by default the chosen moment, or the middle
   */
  zoom(factor, fixedUs) {
    const { exploration, visible } = this;
    fixedUs ??= clamp(exploration.series.timeUs[this.event] ?? (visible.fromUs + visible.toUs) / 2, visible.fromUs, visible.toUs);
    exploration.update({ chartZoom: zoomedRange(visible, factor, fixedUs, exploration.range) });
  }

  /**
   * Goes to the next event or, if none in sight is chosen, to the first in sight.
   * @param {number} direction
   */
  step(direction) {
    const { events, event, exploration } = this;
    const { fromUs, toUs } = this.visible;
    const { timeUs } = exploration.series;
    /** @param {number} each */
    const isInSight = (each) => timeUs[each] >= fromUs && timeUs[each] <= toUs;
    const first = direction > 0 ? events.find((each) => timeUs[each] >= fromUs) : events.findLast((each) => timeUs[each] <= toUs);
    const next = isInSight(event) ? events[events.indexOf(event) + direction] : first;
    if (next === undefined) return;
    const lengthUs = toUs - fromUs;
    this.choose(next, isInSight(next) ? {} : { chartZoom: rangeWithin(timeUs[next] - lengthUs / 2, lengthUs, exploration.range) });
  }

  /** An event that measures time covers the time before it; any other covers one pixel. */
  placeEvents() {
    const { series, metric } = this.exploration;
    const pixels = new Int32Array(this.axis.width).fill(-1);
    // A thread that shares a CPU leaves small gaps between its samples, which would only be noise.
    const bridges = metric.isSampled && metric.unit === "ns";
    let filled = 0;
    for (const event of this.events) {
      const end = Math.ceil(this.axis.xOf(series.timeUs[event]));
      if (filled >= pixels.length) break;
      if (end <= filled) continue;
      const lengthUs = series.lengthUs[event] || Math.max(bridges ? series.value[event] / NS_PER_US : 0, metric.resolutionUs);
      const start = Math.min(Math.floor(this.axis.xOf(series.timeUs[event] - lengthUs)), end - 1);
      const isBridged = bridges && filled > 0 && start - filled <= LONGEST_BRIDGED_GAP * (end - start);
      pixels.fill(event, isBridged ? filled : Math.max(start, filled), end);
      filled = end;
    }
    this.eventAtPixel = pixels;
  }

  /** Calls that are next to each other make one box, but the innermost box of each wait is its own. */
  draw() {
    const { exploration, eventAtPixel } = this;
    const { tree, metric, series, function: chosen } = exploration;
    const { context, width, height } = surfaceOf(this.area.canvas);
    const painter = new FramePainter(exploration, context, null);
    const leaves = eventAtPixel.map((event) => this.nodeOf(event));
    const nodes = leaves.slice();
    const keepsApart = metric.lasts && metric.resolutionUs === 1;
    for (let depth = this.depthOf(nodes); depth > 0; depth--) {
      const y = AXIS_HEIGHT + (depth - 1) * CHART_ROW_HEIGHT - this.area.scroller.scrollTop;
      for (let x = 0, end = 0; x < nodes.length; x = end) {
        const node = nodes[x];
        while (nodes[end] === node && (!keepsApart || leaves[x] !== node || eventAtPixel[end] === eventAtPixel[x])) end++;
        if (tree.depth[node] !== depth) continue;
        if (y > 0 && y < height) painter.paint(node, { x, y, width: end - x, height: CHART_ROW_HEIGHT }, tree.function[node] === chosen);
        nodes.fill(tree.parent[node], x, end);
      }
    }
    context.fillStyle = themeValue("card");
    context.fillRect(0, 0, width, AXIS_HEIGHT);
    this.axis.draw(context);
    context.fillStyle = themeValue("text");
    if (this.event >= 0) context.fillRect(Math.ceil(this.axis.xOf(series.timeUs[this.event])) - 1, 0, 1, height);
  }

  /** @param {Int32Array} nodes */
  depthOf(nodes) {
    const { depth } = this.exploration.tree;
    return nodes.reduce((most, node) => Math.max(most, depth[node]), 0);
  }

  offerThreads() {
    const { data, owners } = this.exploration;
    const offered = new Set([...this.threads.slice(0, MOST_OFFERED_THREADS), this.thread].filter((thread) => thread >= 0));
    this.picker.replaceChildren(...[...offered].map((thread) => {
      const { name, process } = data.threads[thread];
      return new Option(data.processes.length > 1 ? `${name}, ${owners.processName(process)}` : name, String(thread));
    }));
    this.picker.value = String(this.thread);
  }

  showMoment() {
    const { exploration, event } = this;
    const { tree, node: chosen } = exploration;
    const rows = tree.path(this.nodeOf(event)).slice(1).reverse().map((node) => ({ node, function: tree.function[node] }));
    const exact = rows.findIndex(({ node }) => node === chosen);
    part("chart-moment").textContent = `Stack${event < 0 ? "" : ` at ${formatDuration(exploration.series.timeUs[event])}`}`;
    this.stack.show([nameColumn(exploration, "Innermost first")], rows, {
      chosen: exact >= 0 ? exact : rows.findIndex((row) => row.function === exploration.function),
      message: "Click the chart to see the stack at that moment.",
    });
    this.stack.reveal();
  }

  /** @param {boolean} isEntering */
  render(isEntering) {
    const { exploration, area, visible } = this;
    const { tree, node } = exploration;
    if (this.memo.isNew("offered", [this.threads, this.thread])) this.offerThreads();
    this.axis = new TimeAxis(visible, area.canvas.clientWidth);
    this.placeEvents();
    const deepest = this.depthOf(this.eventAtPixel.map((event) => this.nodeOf(event)));
    area.setContent(AXIS_HEIGHT + deepest * CHART_ROW_HEIGHT, this.thread < 0 ? exploration.emptyMessage : "");
    if ((this.memo.isNew("chosen", [node]) || isEntering) && node >= 0) {
      const top = (tree.depth[node] - 1) * CHART_ROW_HEIGHT;
      area.reveal(top, top + AXIS_HEIGHT + CHART_ROW_HEIGHT);
    }
    this.draw();
    part("chart-range").textContent = `${formatDuration(visible.toUs - visible.fromUs)} in view, up to ${formatCount(deepest, "frame")} deep`;
    this.showMoment();
  }
}
