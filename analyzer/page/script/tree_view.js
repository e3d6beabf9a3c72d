// The call tree, top-down or bottom-up.
"use strict";

const TREE_INDENT = 14;
const MOST_INDENTED_SHARE = 0.16; // of the tree's width
const MOST_REVEALED = 100;

class TreeView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.memo = new Memo();
    /** @type {Map<string, boolean>} the rows that have been expanded or collapsed */
    this.toggled = new Map();
    /** The chosen row. Bottom-up, several may show the chosen node. */
    this.chosen = { key: "", node: -1 };
    this.indent = { fromDepth: 0, step: TREE_INDENT };
    /** @type {Grid<TreeRow>} */
    this.grid = new Grid(part("tree-grid"), {
      choose: (row) => this.choose(row),
      open: (row) => exploration.openCode(row.function),
      prepare: (rows) => this.fitIndent(rows),
      decorate: (row, line) => {
        line.ariaLevel = String(row.depth + 1);
        if (row.hasChildren) line.ariaExpanded = String(row.isExpanded);
      },
    });
    part("tree-hot").onclick = () => this.expandHotPath();
    part("tree-root").onclick = () => this.makeRoot();
    part("tree-whole").onclick = () => exploration.update({ root: 0 });
    bindKeys(this.grid.frame, {
      ArrowRight: () => this.stepIn(),
      ArrowLeft: () => this.stepOut(),
      "*": () => this.expandHotPath(),
      r: () => this.makeRoot(),
      Escape: () => exploration.update({ root: 0 }),
    });
  }

  get shape() {
    return this.exploration.chosen.direction === "up" ? BOTTOM_UP : TOP_DOWN;
  }

  /** @param {TreeRow} row */
  choose({ key, node }) {
    this.chosen = { key, node };
    // The way to it must stay open when the search that revealed it is cleared.
    const { rows, chosen } = this.grid;
    for (let index = chosen - 1, depth = rows[chosen]?.depth; index >= 0; index--) {
      if (rows[index].depth >= depth) continue;
      depth = rows[index].depth;
      this.toggled.set(rows[index].key, true);
    }
    this.exploration.update(this.exploration.choiceOf(node));
  }

  /** @param {TreeRow} row */
  toggle(row) {
    this.toggled.set(row.key, !row.isExpanded);
    this.render(false);
  }

  stepIn() {
    const row = this.grid.rows[this.grid.chosen];
    if (row?.hasChildren && !row.isExpanded) this.toggle(row);
    else this.grid.choose(this.grid.chosen + 1);
  }

  stepOut() {
    const { rows, chosen } = this.grid;
    if (rows[chosen]?.isExpanded) this.toggle(rows[chosen]);
    else this.grid.choose(rows.findLastIndex((row, index) => index < chosen && row.depth < rows[chosen].depth));
  }

  makeRoot() {
    const { node, tree } = this.exploration;
    if (node >= 0) this.exploration.update({ root: tree.stackOfNode[node] });
  }

  /** Goes from the chosen row through each dearest child, for as long as that beats its parent's own cost. */
  expandHotPath() {
    const { costs, root } = this.exploration;
    const { shape, grid } = this;
    let row = grid.rows[Math.max(0, grid.chosen)];
    if (!row) return;
    for (let [next] = shape.children(costs, row, root); next; [next] = shape.children(costs, row, root)) {
      if (shape === TOP_DOWN && shape.total(costs, next) <= shape.self(costs, row)) break;
      this.toggled.set(row.key, true);
      row = next;
    }
    this.choose(row);
    grid.reveal();
    grid.frame.focus();
  }

  /**
   * Indents from the shallowest row in sight, and by less if they differ much, so that a name is as
   * easy to read at any depth.
   * @param {TreeRow[]} rows
   */
  fitIndent(rows) {
    const depths = rows.map(({ depth }) => depth);
    const fromDepth = Math.min(...depths);
    const room = MOST_INDENTED_SHARE * this.grid.frame.clientWidth;
    this.indent = { fromDepth, step: Math.min(TREE_INDENT, room / (Math.max(...depths) - fromDepth)) };
  }

  /** The keys of the rows above the dearest matches of the search. */
  revealedKeys() {
    const { costs, matchingNodes } = this.exploration;
    return new Set(matchingNodes.slice(0, MOST_REVEALED).flatMap((node) => this.shape.keysTo(costs, node).slice(0, -1)));
  }

  /** Expands the way to a node that was chosen elsewhere, and returns whether it did. */
  followChoice() {
    const { costs, tree, node } = this.exploration;
    if (this.memo.isNew("tree", [tree])) this.toggled.clear();
    if (!this.memo.isNew("shape", [tree, this.shape]) && node === this.chosen.node) return false;
    const keys = node < 0 ? [] : this.shape.keysTo(costs, node);
    this.chosen = { key: keys.pop() ?? "", node };
    for (const key of keys) this.toggled.set(key, true);
    return true;
  }

  /** @param {Set<string>} revealed */
  visibleRows(revealed) {
    const { costs, root } = this.exploration;
    const rows = [];
    const waiting = costs.whole > 0 ? [this.shape.root(costs, root)] : [];
    for (let row = waiting.pop(); row; row = waiting.pop()) {
      rows.push(row);
      const isWanted = this.toggled.get(row.key) ?? (revealed.has(row.key) || this.shape.startsExpanded(costs, row, root));
      row.isExpanded = row.hasChildren && isWanted;
      if (row.isExpanded) for (const child of this.shape.children(costs, row, root).reverse()) waiting.push(child);
    }
    return rows;
  }

  /** @returns {Column<TreeRow>[]} */
  columns() {
    const { exploration, shape } = this;
    /** @type {Column<TreeRow>["fill"]} */
    const fill = (row, cell) => {
      const twisty = cell.appendChild(element("span", "twisty"));
      twisty.style.marginLeft = `${(row.depth - this.indent.fromDepth) * this.indent.step}px`;
      twisty.onclick = () => this.toggle(row);
      fillName(exploration, row.function, cell);
    };
    return [
      ...costColumns(exploration, "Total", shape.total),
      ...costColumns(exploration, "Self", shape.self),
      moduleColumn(exploration),
      { ...nameColumn(exploration, "Function"), fill },
    ];
  }

  /** @param {boolean} isEntering */
  render(isEntering) {
    const { exploration, grid } = this;
    const { chosen, root, node } = exploration;
    showSegments("direction", chosen.direction, (direction) => exploration.update({ direction }));
    control("tree-root", HTMLButtonElement).disabled = node < 0 || node === root;
    part("tree-whole").hidden = root === ROOT_NODE;

    const hasMoved = this.followChoice();
    const revealed = this.revealedKeys();
    if (this.memo.isNew("search", [chosen.search])) for (const key of revealed) if (!this.toggled.get(key)) this.toggled.delete(key);
    const rows = this.visibleRows(revealed);
    const isReshaped = this.memo.isNew("root", [root, this.shape]);
    if (isReshaped) grid.frame.scrollTop = 0;
    grid.show(this.columns(), rows, { chosen: rows.findIndex((row) => row.key === this.chosen.key), message: exploration.emptyMessage });
    if (this.memo.isNew("rows", [exploration.costs, chosen.search]) || hasMoved || isReshaped || isEntering) grid.reveal();
  }
}
