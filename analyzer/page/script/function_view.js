// The sortable list of functions, with the callers and callees of the chosen one.
"use strict";

const SELF_SHARE_COLUMN = 2;

class FunctionView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.order = { column: SELF_SHARE_COLUMN, isReversed: false };
    /** @param {CostRow} row */
    const open = (row) => exploration.openCode(row.function);
    /** @type {Grid<CostRow>} */
    this.grid = new Grid("function-grid", {
      open,
      choose: (row) => {
        exploration.chosen.function = row.function;
        this.showNeighbours(row.function);
      },
      sort: (column) => {
        this.order = { column, isReversed: column === this.order.column && !this.order.isReversed };
        this.render();
      },
    });
    /** @type {Grid<CostRow>} */
    this.callers = new Grid("caller-grid", { open });
    /** @type {Grid<CostRow>} */
    this.callees = new Grid("callee-grid", { open });
  }

  findNext() {
    this.grid.choose((this.grid.chosen + 1) % this.grid.rows.length);
  }

  /** @param {number} center a function, or -1 */
  showNeighbours(center) {
    const { exploration } = this;
    const { callers, callees } = exploration.costs.neighbours(center);
    /** @type {(grid: Grid<CostRow>, title: string, costs: Map<number, number>) => void} */
    const show = (grid, title, costs) => {
      const rows = [...costs].map(([index, total]) => ({ function: index, total, self: 0 }));
      rows.sort((a, b) => b.total - a.total);
      grid.show([...costColumns(exploration, "total", "Total", true), nameColumn(exploration, title)], rows, { message: "None." });
    };
    const heading = part("function-name");
    showName(heading, exploration.data.functions[center]);
    show(this.callers, "Called by", callers);
    show(this.callees, "Calls", callees);
  }

  /**
   * Costs start with the dearest, and names with the first in the alphabet.
   * @param {CostRow[]} rows
   * @param {Column<CostRow>} column
   * @returns {string} the direction, for aria-sort
   */
  sort(rows, { sortKey = () => 0, className }) {
    const isDescending = className.includes("number") !== this.order.isReversed;
    const sign = isDescending ? -1 : 1;
    rows.sort((a, b) => {
      const [left, right] = [sortKey(a), sortKey(b)];
      return left === right ? b.total - a.total : left < right ? -sign : sign;
    });
    return isDescending ? "descending" : "ascending";
  }

  render() {
    const { exploration } = this;
    const { costs, chosen, matches } = exploration;
    /** @type {CostRow[]} */
    const rows = [];
    costs.functionTotal.forEach((total, index) => {
      if (total > 0 && index !== TOTAL_FUNCTION && (!chosen.search || matches[index])) {
        rows.push({ function: index, total, self: costs.functionSelf[index] });
      }
    });
    const columns = [
      ...costColumns(exploration, "total", "Total"),
      ...costColumns(exploration, "self", "Self"),
      moduleColumn(exploration),
      nameColumn(exploration, "Function"),
    ];
    const direction = this.sort(rows, columns[this.order.column]);
    const index = Math.max(0, rows.findIndex((row) => row.function === chosen.function));
    const message = chosen.search ? "No function in this selection matches." : "Nothing was recorded in this selection.";
    this.grid.show(columns, rows, { chosen: rows.length > 0 ? index : -1, message });
    [...this.grid.head.children].forEach((heading, column) => {
      heading.ariaSort = column === this.order.column ? direction : null;
    });
    this.showNeighbours(rows[index]?.function ?? -1);
  }
}
