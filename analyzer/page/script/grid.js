// A table or tree that makes elements only for the rows in sight.
"use strict";

const ROW_HEIGHT = 22;
const HEAD_HEIGHT = 26;
const WIDE_COLUMN_LEAST = 200;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {number} width in pixels; 0 takes the rest
 * @property {string} className
 * @property {(row: Row, cell: HTMLElement) => void} fill
 * @property {(row: Row) => number | string} [sortKey]
 * @property {number} [yields] when room is short, the column with the greatest goes first
 */

/**
 * @template Row
 * @typedef {object} GridActions
 * @property {(row: Row) => void} [choose]
 * @property {(row: Row) => void} [open]
 * @property {(row: Row, element: HTMLElement) => void} [decorate]
 * @property {(column: number) => void} [sort]
 */

/** @template Row */
class Grid {
  /**
   * @param {string} id
   * @param {GridActions<Row>} actions
   */
  constructor(id, actions) {
    this.actions = actions;
    /** @type {Column<Row>[]} */
    this.columns = [];
    /** @type {Column<Row>[]} those that there is no room for */
    this.dropped = [];
    /** @type {Row[]} */
    this.rows = [];
    this.chosen = -1;
    this.head = element("div", "grid-head");
    this.head.role = "row";
    this.body = element("div", "grid-body");
    this.message = element("p", "empty");
    this.frame = part(id);
    this.frame.classList.add("grid");
    this.frame.tabIndex = 0;
    this.frame.append(this.head, this.body, this.message);
    this.frame.onscroll = () => this.drawRows();
    this.bindPointer();
    this.bindKeyboard();
  }

  bindPointer() {
    // The first click redraws the rows, so the browser's own dblclick would have no target.
    this.body.onmousedown = (event) => {
      const index = Math.floor((event.clientY - this.body.getBoundingClientRect().top) / ROW_HEIGHT);
      const isOnTwisty = event.target instanceof HTMLElement && event.target.matches(".twisty");
      if (event.button !== 0 || isOnTwisty || index >= this.rows.length) return;
      this.frame.focus();
      if (event.detail !== 2) {
        this.choose(index);
      } else if (this.actions.open && this.chosen >= 0) {
        event.preventDefault();
        this.actions.open(this.rows[this.chosen]);
      }
    };
  }

  bindKeyboard() {
    const page = () => Math.floor(this.frame.clientHeight / ROW_HEIGHT) - 2;
    bindKeys(this.frame, {
      ArrowDown: () => this.choose(this.chosen + 1),
      ArrowUp: () => this.choose(this.chosen - 1),
      PageDown: () => this.choose(this.chosen + page()),
      PageUp: () => this.choose(this.chosen - page()),
      Home: () => this.choose(0),
      End: () => this.choose(this.rows.length - 1),
      Enter: ({ target }) => {
        if (target instanceof HTMLButtonElement) target.click();
        else if (this.chosen >= 0) this.actions.open?.(this.rows[this.chosen]);
      },
    });
  }

  /**
   * @param {Column<Row>[]} columns
   * @param {Row[]} rows
   * @param {{chosen?: number, message?: string, extraWidth?: number}} options
   */
  show(columns, rows, { chosen = -1, message = "", extraWidth = 0 } = {}) {
    // A heading that stays the same keeps the keyboard's focus.
    const [before, after] = [this.columns, columns].map((list) => list.map(({ title, width }) => title + width).join());
    if (before !== after) {
      this.head.replaceChildren(...columns.map((column, index) => this.makeHeading(column, index)));
    }
    this.columns = columns;
    const width = this.fitColumns() + extraWidth;
    this.rows = rows;
    this.chosen = chosen;
    this.frame.style.setProperty("--grid-width", `${width}px`);
    this.frame.ariaRowCount = String(rows.length + 1);
    this.body.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.message.textContent = message;
    this.message.hidden = rows.length > 0;
    this.drawRows();
  }

  /** Drops columns until the wide one is in sight, and returns the width of those that are left. */
  fitColumns() {
    let width = this.columns.reduce((sum, column) => sum + (column.width || WIDE_COLUMN_LEAST), 0);
    this.dropped = [];
    for (const column of this.columns.toSorted((a, b) => (b.yields ?? 0) - (a.yields ?? 0))) {
      if (!column.yields || width <= this.frame.clientWidth) break;
      this.dropped.push(column);
      width -= column.width;
    }
    this.columns.forEach((column, index) => this.head.children[index].toggleAttribute("hidden", this.dropped.includes(column)));
    return width;
  }

  /**
   * @param {Column<Row>} column
   * @param {string} role
   */
  makeCell(column, role) {
    const cell = element("div", `cell ${column.className} ${column.width ? "" : "wide"}`);
    cell.role = role;
    cell.hidden = this.dropped.includes(column);
    if (column.width) cell.style.width = `${column.width}px`;
    return cell;
  }

  /**
   * @param {Column<Row>} column
   * @param {number} index
   */
  makeHeading(column, index) {
    const cell = this.makeCell(column, "columnheader");
    const { sort } = this.actions;
    const label = cell.appendChild(element(sort ? "button" : "span", "", column.title));
    label.title = column.title;
    if (sort) label.onclick = () => sort(index);
    return cell;
  }

  /** @param {number} index */
  makeRow(index) {
    const row = element("div", "grid-row");
    row.role = "row";
    row.id = `${this.frame.id}-${index}`;
    row.ariaRowIndex = String(index + 2);
    row.ariaSelected = String(index === this.chosen);
    row.style.top = `${index * ROW_HEIGHT}px`;
    for (const column of this.columns) column.fill(this.rows[index], row.appendChild(this.makeCell(column, "gridcell")));
    this.actions.decorate?.(this.rows[index], row);
    return row;
  }

  drawRows() {
    const first = Math.floor(this.frame.scrollTop / ROW_HEIGHT);
    const end = Math.min(first + Math.ceil(this.frame.clientHeight / ROW_HEIGHT) + 1, this.rows.length);
    this.body.replaceChildren(...Array.from({ length: Math.max(0, end - first) }, (_, i) => this.makeRow(first + i)));
    this.frame.setAttribute("aria-activedescendant", this.chosen < 0 ? "" : `${this.frame.id}-${this.chosen}`);
  }

  /** @param {number} index */
  choose(index) {
    if (this.rows.length === 0) return;
    this.chosen = clamp(index, 0, this.rows.length - 1);
    const top = this.chosen * ROW_HEIGHT;
    this.frame.scrollTop = clamp(this.frame.scrollTop, top + ROW_HEIGHT + HEAD_HEIGHT - this.frame.clientHeight, top);
    this.drawRows();
    this.actions.choose?.(this.rows[this.chosen]);
  }

  /**
   * Brings a row that is out of sight to the middle.
   * @param {number} index
   */
  reveal(index) {
    const top = index * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.frame;
    if (top < scrollTop || top + ROW_HEIGHT + HEAD_HEIGHT > scrollTop + clientHeight) {
      this.frame.scrollTop = top - clientHeight / 2;
    }
    this.drawRows();
  }
}
