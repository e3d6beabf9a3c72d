// The sortable list of functions, with the callers and callees of the chosen one.
"use strict";

class FunctionView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.memo = new Memo();
    /** @param {FunctionRow} row */
    const open = (row) => exploration.openCode(row.function);
    /** @param {FunctionRow} row */
    const follow = (row) => exploration.update({ function: row.function }, true);
    /** @type {Grid<FunctionRow>} */
    this.grid = new Grid(part("function-grid"), {
      open,
      choose: (row) => exploration.update({ function: row.function }),
      sort: (column) => exploration.update({ functionOrder: this.layout().order.after(column) }),
    });
    /** @type {Record<"callers" | "callees", Grid<FunctionRow>>} */
    this.neighbours = {
      callers: new Grid(part("caller-grid"), { open, follow }),
      callees: new Grid(part("callee-grid"), { open, follow }),
    };
  }

  finder() {
    return this.grid.finder("function");
  }

  layout() {
    const { exploration } = this;
    /** @type {Column<FunctionRow>[]} */
    const total = costColumns(exploration, "Total", (costs, row) => costs.functionTotal[row.function]);
    /** @type {Column<FunctionRow>[]} */
    const self = costColumns(exploration, "Self", (costs, row) => costs.functionSelf[row.function]);
    const columns = [...total, ...self, moduleColumn(exploration), nameColumn(exploration, "Function")];
    const usual = columns.indexOf(self[exploration.comparison ? self.length - 1 : 0]);
    return { columns, order: rowOrder(columns, exploration.chosen.functionOrder, usual) };
  }

  /** The functions that have a cost and match the search, dearest first. */
  listed() {
    const { costs, matches, isSearching } = this.exploration;
    const { functionTotal } = costs;
    return [...functionTotal.keys()]
      .filter((index) => functionTotal[index] > 0 && index !== TOTAL_FUNCTION && (!isSearching || matches[index]))
      .sort((a, b) => functionTotal[b] - functionTotal[a])
      .map((index) => ({ function: index }));
  }

  /**
   * @param {number} center
   * @param {"callers" | "callees"} side
   * @param {string} title
   */
  showNeighbours(center, side, title) {
    const { exploration } = this;
    const rows = [...exploration.costs.neighbours(center)[side]].sort(([, a], [, b]) => b - a).map(([index]) => ({ function: index }));
    /** @type {Column<FunctionRow>[]} */
    const columns = costColumns(exploration, "Total", (costs, row) => costs.neighbours(center)[side].get(row.function) ?? 0, true);
    if (this.memo.isNew(side, [center])) this.neighbours[side].frame.scrollTop = 0;
    this.neighbours[side].show([...columns, nameColumn(exploration, title)], rows, { message: "None in this selection." });
  }

  /** @param {boolean} isEntering */
  render(isEntering) {
    const { exploration, grid } = this;
    const { costs, chosen, matches, function: current } = exploration;
    const { columns, order } = this.layout();
    const rows = this.memo.get("rows", [costs, matches, chosen.functionOrder], () => order.sorted(this.listed()));
    const message = costs.whole > 0 ? "No function in this selection matches." : exploration.emptyMessage;
    grid.show(columns, rows, { chosen: rows.findIndex((row) => row.function === current), message });
    grid.markSorted(order);
    if (this.memo.isNew("order", [chosen.functionOrder]) && !isEntering) grid.frame.scrollTop = 0;
    else if (this.memo.isNew("chosen", [current, costs, matches]) || isEntering) grid.reveal();

    const center = exploration.tree.shownAs[exploration.subject];
    showName(part("function-name"), exploration.data.functions[center]);
    this.showNeighbours(center, "callers", "Called by");
    this.showNeighbours(center, "callees", "Calls");
  }
}
