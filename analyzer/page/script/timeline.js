// The timeline, where the reader selects a range of time, a moment, processes and threads.
"use strict";

const KEY_STEPS = 20;
const FOLDED_HEIGHT = 68; // the ruler and CPU use
const HEIGHT_STEP = 23;

class Timeline {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.memo = new Memo();
    this.brush = part("brush");
    this.lanes = new LaneList(exploration);
    this.bounds = ["from", "to"].map((id) => control(id, HTMLInputElement));
    this.bindPointer();
    this.bindControls();
    this.bindHeight();
  }

  get visible() {
    return this.exploration.chosen.zoom ?? this.exploration.wholeRun;
  }

  get axis() {
    const { visible } = this;
    const width = this.brush.clientWidth;
    return this.memo.get("axis", [visible.fromUs, visible.toUs, width], () => new TimeAxis(visible, width));
  }

  bindPointer() {
    const { brush, exploration, lanes } = this;
    bindDrag(brush, (down) => {
      const { axis } = this;
      const { lane, x, y } = lanes.spotAt(down);
      let range = { fromUs: 0, toUs: 0 };
      return {
        drag: (move) => {
          const ends = [x, lanes.spotAt(move).x].map((each) => axis.timeAt(each));
          range = { fromUs: Math.min(...ends), toUs: Math.max(...ends) };
          this.drawRange(range);
        },
        end: (hasDragged) => {
          if (hasDragged && range.toUs > range.fromUs) exploration.update({ ...lane?.onDrag, range, moment: -1 });
          else exploration.update(lane?.pick?.(axis, x, y) ?? { moment: axis.timeAt(x) });
        },
      };
    });
    brush.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(zoomOfWheel(event), this.axis.timeAt(lanes.spotAt(event).x), false);
    };
    bindTooltip(brush, (event) => {
      const { lane, x, y } = lanes.spotAt(event);
      return `${formatDuration(this.axis.timeAt(x))}\n${lane?.describe(this.axis, x, y) ?? ""}`;
    });
  }

  bindControls() {
    const { exploration } = this;
    const zoomToRange = () => exploration.update({ zoom: exploration.chosen.range && exploration.range });
    const clear = () => exploration.update({ range: null, moment: -1, processes: [], threads: [], zoom: null });
    for (const input of this.bounds) input.onchange = () => this.takeBounds();
    part("zoom").onclick = zoomToRange;
    part("zoom-out").onclick = () => exploration.update({ zoom: null });
    part("clear").onclick = clear;
    bindKeys(this.brush, {
      ArrowLeft: ({ shiftKey }) => this.nudge(-1, shiftKey),
      ArrowRight: ({ shiftKey }) => this.nudge(1, shiftKey),
      "+": () => this.zoom(1 / ZOOM_STEP),
      "=": () => this.zoom(1 / ZOOM_STEP),
      "-": () => this.zoom(ZOOM_STEP),
      Enter: zoomToRange,
      Escape: clear,
    });
  }

  bindHeight() {
    const { exploration } = this;
    const { scroller } = this.lanes;
    const divider = part("divider");
    /** @param {number} height */
    const resize = (height) => exploration.update({ laneHeight: Math.round(clamp(height, FOLDED_HEIGHT, 0.7 * innerHeight)) });
    bindDrag(divider, (down) => {
      const height = scroller.clientHeight;
      return { drag: ({ clientY }) => resize(height + clientY - down.clientY), end() {} };
    });
    bindKeys(divider, {
      ArrowUp: () => resize(scroller.clientHeight - HEIGHT_STEP),
      ArrowDown: () => resize(scroller.clientHeight + HEIGHT_STEP),
    });
    part("fold").onclick = () => exploration.update({ laneHeight: exploration.chosen.laneHeight === FOLDED_HEIGHT ? 0 : FOLDED_HEIGHT });
  }

  /** Bad input stays as it was typed, beside the reason. An empty field means that end of the run. */
  takeBounds() {
    const { durationUs } = this.exploration.data;
    const [fromUs, toUs] = this.bounds.map(({ value }, index) => (value.trim() ? timeField(durationUs).read(value.trim()) : index * durationUs));
    if (fromUs === undefined || toUs === undefined) {
      this.showProblem(Number(fromUs !== undefined), "A time is a number of seconds, such as 0.25.");
    } else if (fromUs >= durationUs) {
      this.showProblem(0, `The run ends at ${formatSeconds(durationUs)} s.`);
    } else if (fromUs >= toUs) {
      this.showProblem(0, "The range must start before it ends.");
    } else {
      this.exploration.update({ range: { fromUs, toUs } });
    }
  }

  /**
   * @param {number} culprit the index of the field, or -1
   * @param {string} text
   */
  showProblem(culprit, text) {
    this.bounds.forEach((input, index) => (input.ariaInvalid = String(index === culprit)));
    part("range-problem").textContent = text;
  }

  /**
   * @param {number} direction
   * @param {boolean} resizes
   */
  nudge(direction, resizes) {
    const { exploration, visible } = this;
    const stepUs = (visible.toUs - visible.fromUs) / KEY_STEPS;
    const { range } = exploration.chosen;
    const fromUs = range ? range.fromUs + (resizes ? 0 : direction * stepUs) : visible.fromUs;
    const lengthUs = range ? range.toUs - range.fromUs + (resizes ? direction * stepUs : 0) : stepUs;
    exploration.update({ range: rangeWithin(fromUs, lengthUs, exploration.wholeRun) }, !range);
  }

  /**
   * @param {number} factor
   * @param {number} [fixedUs] stays where it is; by default the middle of the selection
   */
  zoom(factor, fixedUs, isStep = true) {
    const { exploration, visible } = this;
    const { fromUs, toUs } = exploration.chosen.range ?? visible;
    fixedUs ??= clamp((fromUs + toUs) / 2, visible.fromUs, visible.toUs);
    exploration.update({ zoom: zoomedRange(visible, factor, fixedUs, exploration.wholeRun) }, isStep);
  }

  /** @param {TimeRange | null} range */
  drawRange(range) {
    const { axis } = this;
    const box = part("brush-range");
    box.hidden = !range;
    if (!range) return;
    const [left, right] = [range.fromUs, range.toUs].map((us) => clamp(axis.xOf(us), -1, axis.width + 1));
    box.style.left = `${left}px`;
    box.style.width = `${right - left}px`;
    part("brush-length").textContent = formatDuration(range.toUs - range.fromUs);
  }

  /** The selection's total, in the words that suit its metric. */
  describeTotal() {
    const { exploration } = this;
    const { metric, costs, chosen, comparison, showsLiveHeap } = exploration;
    const total = comparison
      ? [comparison.base, comparison.other].map(({ mean }) => formatCost(metric, mean.whole)).join(" → ")
      : formatCost(metric, costs.whole);
    if (!showsLiveHeap) return `${metric.title}: ${total}`;
    if (chosen.range) return `Grew: ${total}${comparison ? "" : `; other stacks shrank by ${formatBytes(costs.sums.shrunk)}`}`;
    const time = formatDuration(exploration.countedRange().toUs);
    if (chosen.moment >= 0) return `Live at ${time}: ${total}`;
    return comparison ? `Live at each peak: ${total}` : `Live at the peak (${time}): ${total}`;
  }

  showSelection() {
    const { chosen, range, metric, owners } = this.exploration;
    const length = formatDuration(range.toUs - range.fromUs);
    const isWidened = chosen.range && (range.fromUs !== chosen.range.fromUs || range.toUs !== chosen.range.toUs);
    part("total").textContent = this.describeTotal();
    part("selected").textContent = [
      chosen.range ? `${length} selected` : `Drag to select part of ${length}`,
      isWidened && `widened to whole slices of ${formatDuration(metric.resolutionUs)}`,
      owners.describe(chosen),
    ].filter(Boolean).join(" · ");
    if (!this.memo.isNew("bounds", [range])) return;
    [range.fromUs, range.toUs].forEach((us, index) => (this.bounds[index].value = formatSeconds(us)));
    this.showProblem(-1, "");
  }

  render() {
    const { exploration, lanes } = this;
    const { chosen, range, showsLiveHeap, selectsOwners } = exploration;
    this.showSelection();
    lanes.scroller.style.maxHeight = chosen.laneHeight ? `min(${chosen.laneHeight}px, 70vh)` : "";
    lanes.resize();
    const { axis } = this;
    lanes.render(axis);
    if (this.memo.isNew("ruler", [axis, ...canvasLook()])) axis.draw(surfaceOf(control("ruler", HTMLCanvasElement)).context);
    this.drawRange(chosen.range && range);
    const momentUs = showsLiveHeap && !chosen.range && chosen.moment >= 0 ? exploration.countedRange().toUs : chosen.moment;
    part("moment").hidden = momentUs < axis.fromUs;
    part("moment").style.left = `${axis.xOf(momentUs)}px`;

    part("fold").ariaExpanded = String(chosen.laneHeight !== FOLDED_HEIGHT);
    part("divider").ariaValueNow = String(Math.round((100 * lanes.scroller.clientHeight) / innerHeight));
    control("zoom", HTMLButtonElement).disabled = !chosen.range || (range.fromUs === axis.fromUs && range.toUs === axis.toUs);
    control("zoom-out", HTMLButtonElement).disabled = !chosen.zoom;
    control("clear", HTMLButtonElement).disabled = !chosen.range && chosen.moment < 0 && !selectsOwners && !chosen.zoom;
  }
}
