// The stack of one thread over time. Each column of pixels shows one event that really happened.
"use strict";

const TALLEST_CHART_ROW = 19;
const ZOOM_STEP = 2;
const LONGEST_BRIDGED_GAP = 4;
const POINTER_REACH = 16;

class ChartView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.limits = exploration.range;
    this.visible = exploration.range;
    this.axis = new TimeAxis(this.visible, 1);
    this.rowHeight = TALLEST_CHART_ROW;
    /** The events of the thread in the selection, and the one shown at each pixel, or -1. */
    this.events = new Int32Array();
    this.eventAtPixel = new Int32Array();
    /** @type {{costs?: Costs, thread?: number}} what `events` was made from */
    this.basis = {};
    this.moment = -1;
    this.canvas = control("chart-canvas", HTMLCanvasElement);
    this.threads = control("chart-thread", HTMLSelectElement);
    this.threads.onchange = () => this.render();
    /** @type {Grid<{function: number}>} */
    this.stack = new Grid("chart-stack", {
      choose: (row) => exploration.update({ function: row.function }),
      open: (row) => exploration.openCode(row.function),
    });
    this.bindPointer();
    this.bindKeyboard();
  }

  bindPointer() {
    const { canvas, exploration } = this;
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(ZOOM_STEP ** clamp(event.deltaY / 200, -1, 1), this.axis.timeAt(event.offsetX));
    };
    canvas.onpointerdown = (down) => {
      const start = this.axis;
      let isDragging = false;
      canvas.setPointerCapture(down.pointerId);
      canvas.onpointermove = ({ clientX }) => {
        isDragging ||= Math.abs(clientX - down.clientX) > DRAG_THRESHOLD;
        if (isDragging) this.look(start.fromUs + (down.clientX - clientX) * start.usPerPixel, start.toUs - start.fromUs);
      };
      canvas.onlostpointercapture = () => {
        canvas.onpointermove = null;
        const { event, index } = this.hit(down);
        if (isDragging) return;
        this.moment = event;
        exploration.update({ function: index });
      };
    };
    canvas.ondblclick = () => this.open();
    bindTooltip(canvas, (event) => exploration.data.functions[this.hit(event).index]?.name ?? "");
  }

  bindKeyboard() {
    const zoomIn = () => this.zoom(1 / ZOOM_STEP);
    const zoomOut = () => this.zoom(ZOOM_STEP);
    part("chart-in").onclick = zoomIn;
    part("chart-out").onclick = zoomOut;
    bindKeys(this.canvas, {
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

  open() {
    if (this.exploration.chosen.function >= 0) this.exploration.openCode(this.exploration.chosen.function);
  }

  /**
   * The functions of an event's stack, outermost first.
   * @param {number} event
   */
  functionsOf(event) {
    const { tree, series } = this.exploration;
    return event < 0 ? [] : tree.path(tree.nodeOfStack[series.stack[event]]).slice(1).map((node) => tree.function[node]);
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
    const { left, top } = this.canvas.getBoundingClientRect();
    const event = this.eventNear(Math.floor(clientX - left));
    const functions = this.functionsOf(event);
    const depth = clamp(Math.floor((clientY - top - AXIS_HEIGHT) / this.rowHeight), 0, functions.length - 1);
    return { event, index: functions[depth] ?? -1 };
  }

  /**
   * @param {number} fromUs
   * @param {number} lengthUs
   */
  look(fromUs, lengthUs) {
    this.visible = rangeWithin(fromUs, lengthUs, this.limits);
    this.render();
  }

  /**
   * @param {number} factor
   * @param {number} [fixedUs] stays where it is; by default the chosen moment, or the middle
   */
  zoom(factor, fixedUs) {
    const { fromUs, toUs } = this.visible;
    fixedUs ??= clamp(this.exploration.series.timeUs[this.moment] ?? (fromUs + toUs) / 2, fromUs, toUs);
    this.look(fixedUs - (fixedUs - fromUs) * factor, (toUs - fromUs) * factor);
  }

  /** @param {number} direction */
  step(direction) {
    this.moment = this.events[this.events.indexOf(this.moment) + direction] ?? this.moment;
    const { fromUs, toUs } = this.visible;
    const us = this.exploration.series.timeUs[this.moment] ?? fromUs;
    this.look(us < fromUs || us > toUs ? us - (toUs - fromUs) / 2 : fromUs, toUs - fromUs);
  }

  /** Offers the threads that have events in the selection, and keeps or picks the busiest. */
  listThreads() {
    const { data, metric, series, range, chosen } = this.exploration;
    const totals = new Float64Array(data.threads.length);
    eachEventIn(metric, series, range, (event, cost) => (totals[series.thread[event]] += cost));
    const active = [...totals.keys()].filter((thread) => totals[thread] > 0 && [-1, thread].includes(chosen.thread));
    const previous = this.threads.value ? Number(this.threads.value) : -1;
    const busiest = active.reduce((best, thread) => (totals[thread] > totals[best] ? thread : best), active[0]);
    this.threads.replaceChildren(...active.map((thread) => new Option(data.threads[thread].name, String(thread))));
    this.threads.value = String(active.includes(previous) ? previous : busiest);
  }

  followSelection() {
    const { costs, metric, series, range } = this.exploration;
    if (costs !== this.basis.costs) this.listThreads();
    if (range !== this.limits) this.limits = this.visible = range;
    const thread = Number(this.threads.value);
    if (costs === this.basis.costs && thread === this.basis.thread) return;
    this.basis = { costs, thread };
    this.moment = -1;
    /** @type {number[]} */
    const events = [];
    eachEventIn(metric, series, range, (event) => series.thread[event] === thread && events.push(event));
    this.events = Int32Array.from(this.threads.value ? events : []);
  }

  /** An event that measures time covers the time before it; any other covers one pixel. */
  placeEvents() {
    const { series, metric } = this.exploration;
    const pixels = new Int32Array(this.axis.width).fill(-1);
    for (let i = 0, filled = 0; i < this.events.length && filled < pixels.length; i++) {
      const event = this.events[i];
      const end = Math.ceil(this.axis.xOf(series.timeUs[event]));
      if (end <= filled) continue;
      const lengthUs = Math.max(metric.unit === "ns" ? series.value[event] / 1000 : 0, metric.resolutionUs);
      const start = Math.floor(this.axis.xOf(series.timeUs[event] - lengthUs));
      // A thread that shares a CPU leaves small gaps between samples, which would only be noise.
      pixels.fill(event, start - filled <= LONGEST_BRIDGED_GAP * (end - start) ? filled : Math.min(start, end - 1), end);
      filled = end;
    }
    this.eventAtPixel = pixels;
  }

  /**
   * @param {FramePainter} painter
   * @param {number} height
   */
  drawStacks(painter, height) {
    const { tree, series } = this.exploration;
    const nodes = this.eventAtPixel.map((event) => (event < 0 ? ROOT_NODE : tree.nodeOfStack[series.stack[event]]));
    const deepest = nodes.reduce((most, node) => Math.max(most, tree.depth[node]), 1);
    this.rowHeight = Math.min(TALLEST_CHART_ROW, (height - AXIS_HEIGHT) / deepest);
    for (let depth = deepest; depth > 0; depth--) {
      const y = AXIS_HEIGHT + (depth - 1) * this.rowHeight;
      for (let start = 0, end = 0; start < nodes.length; start = end) {
        const node = nodes[start];
        while (nodes[end] === node) end++;
        if (tree.depth[node] !== depth) continue;
        painter.paint(tree.function[node], start, y, end - start, this.rowHeight);
        nodes.fill(tree.parent[node], start, end);
      }
    }
    return deepest;
  }

  showMoment() {
    const { exploration } = this;
    const rows = this.functionsOf(this.moment).reverse().map((index) => ({ function: index }));
    const time = this.moment < 0 ? "" : ` at ${formatDuration(exploration.series.timeUs[this.moment])}`;
    const isStillChosen = rows[this.stack.chosen]?.function === exploration.chosen.function;
    part("chart-moment").textContent = `Stack${time}`;
    this.stack.show([nameColumn(exploration, "Innermost first")], rows, {
      chosen: isStillChosen ? this.stack.chosen : rows.findIndex((row) => row.function === exploration.chosen.function),
      message: "Click the chart to see the stack at that moment.",
    });
    if (!isStillChosen && this.stack.chosen >= 0) this.stack.reveal(this.stack.chosen);
  }

  render() {
    const { exploration } = this;
    const { chosen, matches } = exploration;
    this.followSelection();
    const { context, width, height } = surfaceOf(this.canvas);
    this.axis = new TimeAxis(this.visible, width);
    this.axis.draw(context);
    this.placeEvents();
    /** @param {number} index */
    const standsOut = (index) => index === chosen.function || matches[index];
    const painter = new FramePainter(exploration, context, chosen.function >= 0 || chosen.search ? standsOut : null);
    const deepest = this.drawStacks(painter, height);
    if (this.moment >= 0) {
      context.fillStyle = themeValue("text");
      context.fillRect(Math.ceil(this.axis.xOf(exploration.series.timeUs[this.moment])) - 1, 0, 1, height);
    }
    const { fromUs, toUs } = this.visible;
    part("chart-range").textContent = `${formatDuration(toUs - fromUs)} in view, up to ${formatCount(deepest, "frame")} deep`;
    this.showMoment();
  }
}
