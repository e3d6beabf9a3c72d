// The call tree, top-down or bottom-up.
"use strict";

const TREE_INDENT = 14;
const MOST_REVEALED = 100;

class TreeView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.shape = TOP_DOWN;
    /** @type {Map<string, boolean>} the rows that the reader has expanded or collapsed */
    this.toggled = new Map();
    this.chosenKey = "";
    this.shown = { tree: exploration.tree, search: "" };
    /** @type {Grid<TreeRow>} */
    this.grid = new Grid("tree-grid", {
      choose: (row) => {
        this.chosenKey = row.key;
        exploration.chosen.function = row.function;
      },
      open: (row) => exploration.openCode(row.function),
      decorate: (row, line) => {
        line.ariaLevel = String(row.depth + 1);
        if (row.hasChildren) line.ariaExpanded = String(row.isExpanded);
      },
    });
    bindKeys(this.grid.frame, { ArrowRight: () => this.stepIn(), ArrowLeft: () => this.stepOut() });
    bindSegments("direction", (direction) => {
      this.shape = direction === "up" ? BOTTOM_UP : TOP_DOWN;
      this.shown.search = "";
      this.grid.frame.scrollTo(0, 0);
      this.render();
    });
  }

  /** @param {TreeRow} row */
  toggle(row) {
    this.toggled.set(row.key, !row.isExpanded);
    this.render();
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

  findNext() {
    const { rows, chosen } = this.grid;
    const matching = rows.flatMap((row, index) => (this.exploration.matches[row.function] ? [index] : []));
    if (matching.length === 0) return;
    const next = matching.find((index) => index > chosen) ?? matching[0];
    this.grid.reveal(next);
    this.grid.choose(next);
    const { frame } = this.grid;
    frame.scrollLeft = rows[next].depth * TREE_INDENT - frame.clientWidth / 4;
  }

  /** The keys of the rows above the dearest matches of the search. */
  revealedKeys() {
    const { costs, tree, matches, chosen } = this.exploration;
    const found = [];
    for (let node = 0; chosen.search && node < tree.count; node++) {
      if (matches[tree.function[node]] && costs.total[node] > 0) found.push(node);
    }
    const more = found.length > MOST_REVEALED ? `; the ${MOST_REVEALED} dearest are revealed` : "";
    part("tree-matches").textContent = chosen.search ? formatCount(found.length, "match") + more : "";
    const dearest = found.sort((a, b) => costs.total[b] - costs.total[a]).slice(0, MOST_REVEALED);
    return new Set(dearest.flatMap((node) => this.shape.keysAbove(costs, node)));
  }

  /** @param {Set<string>} revealed */
  visibleRows(revealed) {
    const { costs } = this.exploration;
    const rows = [];
    const waiting = costs.whole > 0 ? [this.shape.root(costs)] : [];
    for (let row = waiting.pop(); row; row = waiting.pop()) {
      rows.push(row);
      const isWanted = this.toggled.get(row.key) ?? (revealed.has(row.key) || this.shape.startsExpanded(costs, row));
      row.isExpanded = row.hasChildren && isWanted;
      if (row.isExpanded) for (const child of this.shape.children(costs, row).reverse()) waiting.push(child);
    }
    return rows;
  }

  /** @returns {Column<TreeRow>[]} */
  columns() {
    const { exploration } = this;
    /** @type {Column<TreeRow>["fill"]} */
    const fill = (row, cell) => {
      const twisty = cell.appendChild(element("span", "twisty"));
      twisty.style.marginLeft = `${row.depth * TREE_INDENT}px`;
      twisty.onmousedown = () => this.toggle(row);
      fillName(exploration, row.function, cell);
    };
    return [
      ...costColumns(exploration, "total", "Total"),
      ...costColumns(exploration, "self", "Self"),
      moduleColumn(exploration),
      { ...nameColumn(exploration, "Function"), fill },
    ];
  }

  render() {
    const { tree, chosen } = this.exploration;
    const isNewSearch = chosen.search !== this.shown.search;
    if (tree !== this.shown.tree) this.toggled.clear();
    this.shown = { tree, search: chosen.search };
    const revealed = this.revealedKeys();
    if (isNewSearch) for (const key of revealed) this.toggled.delete(key);

    const rows = this.visibleRows(revealed);
    this.grid.show(this.columns(), rows, {
      chosen: isNewSearch && chosen.search ? -1 : rows.findIndex((row) => row.key === this.chosenKey),
      message: "Nothing was recorded in this selection.",
      extraWidth: rows.reduce((deepest, row) => Math.max(deepest, row.depth), 0) * TREE_INDENT,
    });
    if (isNewSearch) this.findNext();
  }
}
