// The scrolling list of lanes. There may be thousands, so only those in sight have elements.
"use strict";

/** @typedef {{frame: HTMLElement, canvas: HTMLCanvasElement, detail: HTMLElement, memo: Memo}} LaneParts */

class LaneList {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    const { data } = exploration;
    this.exploration = exploration;
    this.memo = new Memo();
    this.ownerLanes = new OwnerLanes(exploration);
    /** These follow the selection, so they stay in sight while the others scroll. */
    this.curves = [
      ...(data.metrics.some(({ name }) => name === "totalcpu") ? [cpuLane(exploration)] : []),
      ...(exploration.heapMetric >= 0 ? [heapLane(exploration)] : []),
    ];
    this.overall = [
      ...(data.power.length > 0 ? [powerLane(data)] : []),
      ...(data.samples.some(({ isRoutine }) => !isRoutine || data.processes.length === 1) ? [sampleLane(data)] : []),
      ...data.tracepoints.map(tracepointLane),
    ];
    /** @type {Map<Lane, LaneParts>} */
    this.parts = new Map();
    this.axis = new TimeAxis(exploration.wholeRun, 1);
    this.scroller = part("lanes-scroller");
    this.body = part("lanes");
    this.scroller.onscroll = () => this.drawInSight();
  }

  /** Every lane, with the top of each and then the bottom of the last. */
  get layout() {
    const ofOwners = this.ownerLanes.list();
    return this.memo.get("layout", [ofOwners], () => {
      const lanes = [...this.curves, ...this.overall, ...ofOwners];
      const tops = [0];
      lanes.forEach(({ height }, index) => tops.push(tops[index] + height + 1));
      return { lanes, tops };
    });
  }

  /** How many lanes stay at the top: the curves, unless they would leave no room for others. */
  get pinnedCount() {
    const room = this.scroller.clientHeight - AXIS_HEIGHT - this.layout.tops[this.curves.length];
    return room >= 2 * OWNER_LANE_HEIGHT ? this.curves.length : 0;
  }

  /**
   * The lane under the pointer, which the ruler may hide, and where in it the pointer is.
   * @param {MouseEvent} event
   */
  spotAt({ clientX, clientY }) {
    const { lanes, tops } = this.layout;
    const belowRuler = clientY - this.scroller.getBoundingClientRect().top - AXIS_HEIGHT;
    const y = belowRuler + (belowRuler < tops[this.pinnedCount] ? 0 : this.scroller.scrollTop);
    const index = countUpTo(tops, y) - 1;
    return { lane: /** @type {Lane | undefined} */ (lanes[index]), x: clientX - part("brush").getBoundingClientRect().left, y: y - tops[index] };
  }

  /**
   * A click selects these owners alone, or all again. With Ctrl, Cmd or Shift it adds or removes them.
   * @param {number[]} members
   * @param {MouseEvent} click
   */
  select(members, { ctrlKey, metaKey, shiftKey }) {
    const { owners, chosen } = this.exploration;
    const adds = ctrlKey || metaKey || shiftKey;
    const isAlone = owners.listed(chosen).length === members.length && this.isSelected(members);
    this.exploration.update(adds || isAlone ? owners.toggle(chosen, members) : owners.choose(members));
  }

  /** @param {number[]} members */
  isSelected(members) {
    const { selectsOwners, weights } = this.exploration;
    return selectsOwners && members.every((owner) => weights[owner] > 0);
  }

  /**
   * @param {Lane} lane
   * @returns {LaneParts}
   */
  makeParts({ title, tooltip, owners, opens, isNested, height }) {
    const { exploration } = this;
    const name = element(owners ? "button" : "span", "lane-name cut", title);
    name.title = (tooltip ?? title) + (owners ? "\nA click selects it alone. With Ctrl or Shift, it joins the selection." : "");
    if (owners) name.onclick = (click) => this.select(owners, click);
    const detail = element("small", "");
    const label = element("div", `lane-label ${isNested ? "nested" : ""}`, name, detail);
    if (opens !== undefined) {
      const twisty = Object.assign(element("button", "twisty"), { ariaLabel: `Threads of ${title}`, id: `open-${opens}` });
      twisty.ariaExpanded = String(exploration.chosen.opened.includes(opens));
      twisty.onclick = () => {
        exploration.update({ opened: toggled(exploration.chosen.opened, opens) });
        document.getElementById(twisty.id)?.focus();
      };
      label.prepend(twisty);
    }
    const canvas = element("canvas", "");
    canvas.style.height = `${height}px`;
    return { frame: element("div", "lane", label, canvas), canvas, detail, memo: new Memo() };
  }

  /** Elements that stay in sight are kept in place, so that they keep the keyboard's focus. */
  drawInSight() {
    const { exploration, axis, body } = this;
    const { lanes, tops } = this.layout;
    const { scrollTop, clientHeight } = this.scroller;
    const { pinnedCount } = this;
    const first = Math.max(pinnedCount, countUpTo(tops, scrollTop + tops[pinnedCount]) - 2);
    const inSight = [...lanes.slice(0, pinnedCount), ...lanes.slice(first, countUpTo(tops, scrollTop + clientHeight))];
    for (const [lane, { frame }] of this.parts) if (!inSight.includes(lane)) frame.remove();
    this.parts = new Map(inSight.map((lane) => [lane, this.parts.get(lane) ?? this.makeParts(lane)]));
    const look = [axis, exploration.weights, exploration.matches, ...canvasLook()];
    [...this.parts].forEach(([lane, { frame, canvas, detail, memo }], index) => {
      if (body.children[index] !== frame) body.insertBefore(frame, body.children[index] ?? null);
      frame.classList.toggle("pinned", index < pinnedCount);
      frame.style.top = `${index < pinnedCount ? AXIS_HEIGHT + tops[index] : tops[first + index - pinnedCount]}px`;
      detail.textContent = lane.detail();
      if (lane.owners) frame.querySelector(".lane-name")?.setAttribute("aria-pressed", String(this.isSelected(lane.owners)));
      if (memo.isNew("look", look)) lane.draw(surfaceOf(canvas), axis);
    });
  }

  /** Scrolls to the first selected lane, unless some selected lane is in sight. */
  revealSelection() {
    const { lanes, tops } = this.layout;
    const { scrollTop, clientHeight } = this.scroller;
    const [covered, room] = [tops[this.pinnedCount], clientHeight - AXIS_HEIGHT];
    const selected = [...lanes.keys()].filter((index) => {
      const { owners = [], isNested } = lanes[index];
      const isOpenProcess = !isNested && lanes[index + 1]?.isNested;
      return isOpenProcess ? this.isSelected(owners) : owners.some((owner) => this.isSelected([owner]));
    });
    /** @param {number} index */
    const isInSight = (index) => tops[index] >= scrollTop + covered && tops[index] + OWNER_LANE_HEIGHT / 2 < scrollTop + room;
    if (selected.length === 0 || selected.some(isInSight) || clientHeight <= FOLDED_HEIGHT) return;
    this.scroller.scrollTop = clamp(scrollTop, tops[selected[0] + 1] - room, tops[selected[0]] - covered);
  }

  /** Comes before an axis is made, since a scroll bar takes some of its width. */
  resize() {
    this.body.style.height = `${this.layout.tops.at(-1)}px`;
  }

  /** @param {TimeAxis} axis */
  render(axis) {
    const { exploration } = this;
    this.axis = axis;
    if (this.memo.isNew("selection", [exploration.weights, exploration.chosen.zoom])) this.revealSelection();
    this.drawInSight();
  }
}
