// The timeline, where the reader selects a range of time and a thread.
"use strict";

const KEY_STEPS = 20;

class Timeline {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.brush = part("brush");
    this.visible = exploration.wholeRun;
    const { lanes, laneOfThread } = makeLanes(exploration.data);
    this.laneOfThread = laneOfThread;
    this.lanes = lanes.map((lane) => this.addLane(lane));
    this.axis = new TimeAxis(this.visible, 1);
    /** @type {Usage | undefined} */
    this.usage = undefined;
    this.bounds = ["from", "to"].map((id) => control(id, HTMLInputElement));
    this.bindPointer();
    this.bindControls();
    new ResizeObserver(() => this.draw()).observe(this.brush);
  }

  /** @param {Lane} lane */
  addLane(lane) {
    const { thread } = lane;
    const label = element(thread === undefined ? "div" : "button", "lane-label");
    label.append(element("span", "cut", lane.title), element("small", "", lane.detail));
    if (thread !== undefined) {
      label.title = `Show only ${lane.title}`;
      label.onclick = () => this.exploration.update({ thread: this.exploration.chosen.thread === thread ? -1 : thread });
    }
    const canvas = element("canvas", "");
    canvas.style.height = `${lane.height}px`;
    part("lanes").append(element("div", "lane", label, canvas));
    return { lane, label, canvas };
  }

  /** @param {MouseEvent} event */
  spotAt({ clientX, clientY }) {
    const found = this.lanes.find(({ canvas }) => clientY < canvas.getBoundingClientRect().bottom) ?? this.lanes[0];
    const { left, top } = found.canvas.getBoundingClientRect();
    return { lane: found.lane, x: clientX - left, y: clientY - top };
  }

  /** @param {TimeRange | undefined} range */
  select(range) {
    this.exploration.update({ range: range && range.toUs > range.fromUs ? { fromUs: range.fromUs, toUs: range.toUs } : null });
  }

  bindPointer() {
    const { brush } = this;
    brush.onpointerdown = (down) => {
      if (down.button !== 0) return;
      const start = this.spotAt(down);
      /** @type {TimeRange | undefined} */
      let dragged;
      brush.setPointerCapture(down.pointerId);
      brush.onpointermove = (move) => {
        const { x } = this.spotAt(move);
        if (!dragged && Math.abs(x - start.x) < DRAG_THRESHOLD) return;
        dragged = { fromUs: this.axis.timeAt(Math.min(x, start.x)), toUs: this.axis.timeAt(Math.max(x, start.x)) };
        this.drawRange(dragged);
      };
      brush.onlostpointercapture = () => {
        brush.onpointermove = null;
        this.select(dragged ?? start.lane.pick?.(this.axis, start.x, start.y));
      };
    };
    bindTooltip(brush, (event) => {
      const { lane, x, y } = this.spotAt(event);
      return `${formatDuration(this.axis.timeAt(x))}\n${this.usage ? lane.describe(this.axis, x, y, this.usage) : ""}`;
    });
  }

  bindControls() {
    const { exploration } = this;
    for (const input of this.bounds) {
      input.onchange = () => {
        const [fromUs, toUs] = this.bounds.map(({ value }) => clamp(Math.round(Number(value) * US_PER_S), 0, exploration.data.durationUs));
        this.select({ fromUs, toUs: toUs > fromUs ? toUs : exploration.data.durationUs });
      };
    }
    part("zoom").onclick = () => this.look(exploration.range);
    part("clear").onclick = () => {
      exploration.update({ range: null, thread: -1 });
      this.look(exploration.wholeRun);
    };
    bindKeys(this.brush, {
      ArrowLeft: ({ shiftKey }) => this.nudge(-1, shiftKey),
      ArrowRight: ({ shiftKey }) => this.nudge(1, shiftKey),
      Enter: () => this.look(exploration.range),
      Escape: () => part("clear").click(),
    });
  }

  /**
   * @param {number} direction
   * @param {boolean} resizes
   */
  nudge(direction, resizes) {
    const stepUs = (this.visible.toUs - this.visible.fromUs) / KEY_STEPS;
    const { range } = this.exploration.chosen;
    const fromUs = range ? range.fromUs + (resizes ? 0 : direction * stepUs) : this.visible.fromUs;
    const lengthUs = range ? range.toUs - range.fromUs + (resizes ? direction * stepUs : 0) : stepUs;
    this.select(rangeWithin(fromUs, lengthUs, this.exploration.wholeRun));
  }

  /** @param {TimeRange} range */
  look(range) {
    this.visible = range;
    this.draw();
  }

  /** @param {TimeRange | null} range */
  drawRange(range) {
    const box = part("brush-range");
    box.hidden = !range;
    if (!range) return;
    const [left, right] = [range.fromUs, range.toUs].map((us) => clamp(this.axis.xOf(us), -1, this.axis.width + 1));
    box.style.left = `${left}px`;
    box.style.width = `${right - left}px`;
    part("brush-length").textContent = formatDuration(range.toUs - range.fromUs);
  }

  /** Draws the lanes, which depend on the zoom and the theme but not on the selection. */
  draw() {
    this.axis = new TimeAxis(this.visible, this.brush.clientWidth);
    this.usage = new Usage(this.exploration.data, this.laneOfThread, this.axis);
    for (const { lane, canvas } of this.lanes) lane.draw(surfaceOf(canvas), this.axis, this.usage);
    this.render();
  }

  render() {
    const { chosen, range, metric, costs, data, wholeRun } = this.exploration;
    this.drawRange(chosen.range);
    [range.fromUs, range.toUs].forEach((us, index) => (this.bounds[index].value = String(us / US_PER_S)));
    for (const { lane, label } of this.lanes) {
      if (lane.thread !== undefined) label.ariaPressed = String(lane.thread === chosen.thread);
    }
    const length = formatDuration(range.toUs - range.fromUs);
    part("selection").textContent = [
      chosen.range ? `${length} selected` : `Drag to select part of ${length}`,
      data.threads[chosen.thread]?.name,
      `${metric.title}: ${formatCost(metric, costs.whole)}`,
      chosen.range && metric.resolutionUs > 1 && `times are rounded to ${formatDuration(metric.resolutionUs)}`,
    ].filter(Boolean).join(" · ");
    control("zoom", HTMLButtonElement).disabled = !chosen.range || range === this.visible;
    control("clear", HTMLButtonElement).disabled = !chosen.range && chosen.thread < 0 && this.visible === wholeRun;
  }
}
