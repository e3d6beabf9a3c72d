// The flame graph, with the root on top. Only boxes that are wide enough to see are laid out.
"use strict";

const FLAME_ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.5;
const NARROWEST_FOUND_BOX = 4;

/** @typedef {{node: number, x: number, width: number}} FlameBox */

class FlameView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.memo = new Memo();
    /** @type {FlameBox[][]} by depth */
    this.rows = [];
    this.area = new ScrollingCanvas("flame", () => this.draw());
    part("flame-reset").onclick = () => exploration.update({ root: 0 });
    this.bindPointer();
    bindKeys(this.area.scroller, {
      ArrowDown: () => this.zoom(exploration.costs.children(exploration.root)[0]),
      ArrowUp: () => this.zoom(exploration.tree.parent[exploration.root]),
      ArrowLeft: () => this.zoom(this.sibling(-1)),
      ArrowRight: () => this.zoom(this.sibling(1)),
      Escape: () => exploration.update({ root: 0 }),
      Enter: () => exploration.openCode(exploration.subject),
    });
  }

  bindPointer() {
    const { exploration } = this;
    const { canvas } = this.area;
    /** @type {{node?: number, root: number}} a first click moves the graph, so a second means its box */
    let clicked = { root: 0 };
    canvas.onclick = (event) => {
      if (event.detail !== 2) {
        clicked = { node: this.nodeAt(event), root: exploration.chosen.root };
        this.zoom(clicked.node);
      } else if (clicked.node !== undefined) {
        exploration.update({ root: clicked.root }, false);
        exploration.openCode(exploration.tree.function[clicked.node]);
      }
    };
    bindTooltip(canvas, (event) => this.describe(this.nodeAt(event), "name", "\n"));
  }

  /** A match that is too narrow to see becomes the root. */
  finder() {
    const { exploration } = this;
    return callFinder(exploration, (node, root) => {
      const width = (this.area.canvas.clientWidth * exploration.costs.total[node]) / exploration.costs.total[root];
      return width >= NARROWEST_FOUND_BOX;
    });
  }

  /** @param {number} step */
  sibling(step) {
    const { costs, tree, root } = this.exploration;
    const siblings = costs.children(tree.parent[root]);
    return siblings[siblings.indexOf(root) + step];
  }

  /** @param {MouseEvent} event */
  nodeAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.area.scroller.scrollTop) / FLAME_ROW_HEIGHT)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.node;
  }

  /** @param {number | undefined} node */
  zoom(node) {
    const { exploration } = this;
    if (node !== undefined) exploration.update({ ...exploration.choiceOf(node), root: exploration.tree.stackOfNode[node] });
  }

  /**
   * @param {number | undefined} node
   * @param {"name" | "label"} naming
   * @param {string} separator
   */
  describe(node, naming, separator) {
    if (node === undefined) return "";
    const { exploration } = this;
    const index = exploration.tree.function[node];
    return [
      exploration.data.functions[index][naming],
      exploration.moduleName(index, node),
      `Total ${exploration.describeCost("total", node)}`,
      `Self ${exploration.describeCost("self", node)}`,
    ].filter(Boolean).join(separator);
  }

  /** @param {number} fullWidth */
  layOut(fullWidth) {
    const { costs, tree, root } = this.exploration;
    const scale = fullWidth / costs.total[root];
    const rows = tree.path(root).map((node) => [{ node, x: 0, width: fullWidth }]);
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
    const { comparison, node: chosen } = this.exploration;
    const { context, height } = surfaceOf(this.area.canvas);
    const painter = new FramePainter(this.exploration, context, comparison);
    const { scrollTop } = this.area.scroller;
    const first = Math.floor(scrollTop / FLAME_ROW_HEIGHT);
    this.rows.slice(first, first + height / FLAME_ROW_HEIGHT + 2).forEach((row, offset) => {
      const y = (first + offset) * FLAME_ROW_HEIGHT - scrollTop;
      for (const { node, x, width } of row) painter.paint(node, { x, y, width, height: FLAME_ROW_HEIGHT }, node === chosen);
    });
  }

  /** @param {boolean} isEntering */
  render(isEntering) {
    const { exploration, area } = this;
    const { tree, costs, root, node } = exploration;
    const width = area.canvas.clientWidth;
    this.rows = this.memo.get("rows", [costs, root, width], () => (costs.whole > 0 ? this.layOut(width) : []));
    area.setContent(this.rows.length * FLAME_ROW_HEIGHT, costs.whole > 0 ? "" : exploration.emptyMessage);
    if ((this.memo.isNew("chosen", [node, root]) || isEntering) && node >= 0) {
      const top = tree.depth[node] * FLAME_ROW_HEIGHT;
      area.reveal(top, top + 4 * FLAME_ROW_HEIGHT);
    }
    part("flame-status").textContent = costs.whole > 0 ? this.describe(node < 0 ? root : node, "label", " · ") : "";
    part("flame-legend").hidden = !exploration.comparison;
    part("flame-hint").hidden = Boolean(exploration.comparison);
    control("flame-reset", HTMLButtonElement).disabled = root === ROOT_NODE;
    this.draw();
  }
}
