// The flame graph, with the root on top. Only boxes that are wide enough to see are laid out.
"use strict";

const FLAME_ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.5;

/** @typedef {{node: number, x: number, width: number}} FlameBox */

class FlameView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.tree = exploration.tree;
    this.zoomed = ROOT_NODE;
    /** @type {FlameBox[][]} by depth */
    this.rows = [];
    this.canvas = control("flame-canvas", HTMLCanvasElement);
    this.scroller = part("flame-scroller");
    this.scroller.onscroll = () => this.draw();
    this.canvas.onclick = (event) => this.zoom(this.nodeAt(event));
    this.canvas.ondblclick = (event) => this.open(this.nodeAt(event));
    part("flame-reset").onclick = () => this.zoom(ROOT_NODE);
    bindTooltip(this.canvas, (event) => this.describe(this.nodeAt(event), "name", "\n"));
    bindKeys(this.scroller, {
      ArrowDown: () => this.zoom(exploration.costs.children(this.zoomed)[0]),
      ArrowUp: () => this.zoom(this.tree.parent[this.zoomed]),
      ArrowLeft: () => this.zoom(this.sibling(-1)),
      ArrowRight: () => this.zoom(this.sibling(1)),
      Escape: () => this.zoom(ROOT_NODE),
      Enter: () => this.open(this.zoomed),
    });
  }

  /** @param {number} step */
  sibling(step) {
    const siblings = this.exploration.costs.children(this.tree.parent[this.zoomed]);
    return siblings[siblings.indexOf(this.zoomed) + step];
  }

  /** @param {MouseEvent} event */
  nodeAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.scroller.scrollTop) / FLAME_ROW_HEIGHT)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.node;
  }

  /** @param {number | undefined} node */
  zoom(node) {
    if (node === undefined) return;
    this.zoomed = node;
    this.exploration.update({ function: this.tree.function[node] });
    const top = this.tree.depth[node] * FLAME_ROW_HEIGHT;
    this.scroller.scrollTop = clamp(this.scroller.scrollTop, top + FLAME_ROW_HEIGHT - this.scroller.clientHeight, top);
  }

  /** @param {number | undefined} node */
  open(node) {
    if (node !== undefined) this.exploration.openCode(this.tree.function[node]);
  }

  /**
   * @param {number | undefined} node
   * @param {"name" | "label"} naming
   * @param {string} separator
   */
  describe(node, naming, separator) {
    if (node === undefined) return "";
    const { exploration } = this;
    const index = this.tree.function[node];
    return [
      exploration.data.functions[index][naming],
      exploration.moduleName(index, node),
      `Total ${exploration.describeCost(exploration.costs.total[node])}`,
      `Self ${exploration.describeCost(exploration.costs.self[node])}`,
    ].filter(Boolean).join(separator);
  }

  /** @param {number} fullWidth */
  layOut(fullWidth) {
    const { costs } = this.exploration;
    const scale = fullWidth / costs.total[this.zoomed];
    const rows = this.tree.path(this.zoomed).map((node) => [{ node, x: 0, width: fullWidth }]);
    for (let row = rows[rows.length - 1]; ; rows.push(row)) {
      row = row.flatMap((parent) => {
        let end = parent.x;
        return costs.children(parent.node).flatMap((node) => {
          const width = costs.total[node] * scale;
          end += width;
          return width >= NARROWEST_BOX ? [{ node, x: end - width, width }] : [];
        });
      });
      if (row.length === 0) return rows;
    }
  }

  draw() {
    const { exploration } = this;
    const { context, height } = surfaceOf(this.canvas);
    const painter = new FramePainter(exploration, context, exploration.chosen.search ? (index) => exploration.matches[index] : null);
    const { scrollTop } = this.scroller;
    const first = Math.floor(scrollTop / FLAME_ROW_HEIGHT);
    this.rows.slice(first, first + height / FLAME_ROW_HEIGHT + 2).forEach((row, offset) => {
      const y = (first + offset) * FLAME_ROW_HEIGHT - scrollTop;
      for (const { node, x, width } of row) painter.paint(this.tree.function[node], x, y, width, FLAME_ROW_HEIGHT);
    });
  }

  render() {
    const { tree, costs } = this.exploration;
    if (tree !== this.tree || costs.total[this.zoomed] === 0) this.zoomed = ROOT_NODE;
    this.tree = tree;
    this.rows = costs.whole > 0 ? this.layOut(this.canvas.clientWidth) : [];
    const overflow = this.rows.length * FLAME_ROW_HEIGHT - this.scroller.clientHeight;
    part("flame-spacer").style.height = `${Math.max(0, overflow)}px`;
    part("flame-status").textContent = this.describe(this.zoomed, "label", " · ");
    control("flame-reset", HTMLButtonElement).disabled = this.zoomed === ROOT_NODE;
    this.draw();
  }
}
