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
 * @property {number} [wants] the width for which the wide column makes others yield
 * @property {number} [yields] when room is short, the column with the greatest goes first
 */

/**
 * @template Row
 * @typedef {object} GridActions
 * @property {(row: Row) => void} [choose]
 * @property {(row: Row) => void} [follow] on a click or Enter, but not when the arrow keys choose
 * @property {(row: Row) => void} [open] on a double click or Enter
 * @property {(rows: Row[]) => void} [prepare] is told of the rows in sight before they are drawn
 * @property {(row: Row, element: HTMLElement) => void} [decorate]
 * @property {(column: number) => void} [sort]
 */

/** @template Row */
class Grid {
  /**
   * @param {HTMLElement} frame has an ID
   * @param {GridActions<Row>} actions
   */
  constructor(frame, actions) {
    this.actions = actions;
    /** @type {Column<Row>[]} */
    this.columns = [];
    /** @type {Column<Row>[]} those that there is no room for */
    this.dropped = [];
    /** @type {Row[]} */
    this.rows = [];
    this.chosen = -1;
    /** The index of the row that the body's first element shows. */
    this.first = 0;
    this.head = Object.assign(element("div", "grid-head"), { role: "row" });
    this.body = Object.assign(element("div", "grid-body"), { role: "rowgroup" });
    this.message = Object.assign(element("div", "empty"), { role: "gridcell" });
    this.messageRow = Object.assign(element("div", "", this.message), { role: "row" });
    this.frame = frame;
    frame.classList.add("grid");
    frame.tabIndex = 0;
    frame.append(this.head, this.body, this.messageRow);
    frame.onscroll = () => (this.hasSelectedText() ? this.extendRows() : this.drawRows());
    this.bindPointer();
    this.bindKeyboard();
  }

  hasSelectedText() {
    const selection = getSelection();
    return selection?.isCollapsed === false && this.body.contains(selection.anchorNode);
  }

  bindPointer() {
    /** @type {Row | undefined} a first click may move the rows, so a second means the same one */
    let clicked;
    this.frame.onclick = ({ clientY, detail, target }) => {
      if (detail === 2) return clicked && this.actions.open?.(clicked);
      const isOnRow = target instanceof HTMLElement && this.body.contains(target) && !target.matches(".twisty, input");
      const index = Math.floor((clientY - this.body.getBoundingClientRect().top) / ROW_HEIGHT);
      clicked = isOnRow && !this.hasSelectedText() ? this.rows[index] : undefined;
      if (!clicked) return;
      this.choose(index);
      this.actions.follow?.(clicked);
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
        else if (this.chosen >= 0) (this.actions.follow ?? this.actions.open)?.(this.rows[this.chosen]);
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
    this.messageRow.hidden = rows.length > 0;
    this.drawRows();
  }

  /** Drops columns until the wide one is in sight, and returns the width of those that are left. */
  fitColumns() {
    let width = this.columns.reduce((sum, column) => sum + (column.width || WIDE_COLUMN_LEAST), 0);
    const wanted = Math.max(0, ...this.columns.map(({ wants = 0 }) => wants - WIDE_COLUMN_LEAST));
    this.dropped = [];
    for (const column of this.columns.toSorted((a, b) => (b.yields ?? 0) - (a.yields ?? 0))) {
      if (!column.yields || width + wanted <= this.frame.clientWidth) break;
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
    const sorts = sort && column.sortKey;
    const label = cell.appendChild(element(sorts ? "button" : "span", "", column.title));
    label.title = column.title;
    if (sorts) label.onclick = () => sort(index);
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

  /** The indexes of the first row in sight, and of the one after the last. */
  rowsInSight() {
    const first = Math.min(Math.floor(this.frame.scrollTop / ROW_HEIGHT), this.rows.length);
    return [first, Math.min(first + Math.ceil(this.frame.clientHeight / ROW_HEIGHT) + 1, this.rows.length)];
  }

  drawRows() {
    const [first, end] = this.rowsInSight();
    this.actions.prepare?.(this.rows.slice(first, end));
    this.first = first;
    this.body.replaceChildren(...Array.from({ length: end - first }, (_, i) => this.makeRow(first + i)));
    if (this.chosen >= first && this.chosen < end) this.frame.setAttribute("aria-activedescendant", `${this.frame.id}-${this.chosen}`);
    else this.frame.removeAttribute("aria-activedescendant");
  }

  /** Adds rows and removes none, so that selected text stays selected while the grid scrolls. */
  extendRows() {
    const [first, end] = this.rowsInSight();
    while (this.first > first) this.body.prepend(this.makeRow(--this.first));
    for (let next = this.first + this.body.childElementCount; next < end; next++) this.body.append(this.makeRow(next));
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
  reveal(index = this.chosen) {
    if (index < 0) return;
    const top = index * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.frame;
    if (top < scrollTop || top + ROW_HEIGHT + HEAD_HEIGHT > scrollTop + clientHeight) {
      this.frame.scrollTop = top - clientHeight / 2;
      this.drawRows();
    }
  }

  /**
   * The rows as a search's matches, for a grid that lists only those.
   * @param {string} noun
   * @returns {Finder}
   */
  finder(noun) {
    return { count: this.rows.length, noun, position: this.chosen, choose: (position) => this.choose(position) };
  }

  /** @param {{index: number, isDescending: boolean}} order */
  markSorted({ index, isDescending }) {
    [...this.head.children].forEach((heading, column) => {
      heading.ariaSort = column !== index ? null : isDescending ? "descending" : "ascending";
    });
  }
}

/**
 * Numbers start with the greatest, and names with the first in the alphabet.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {number} order as in the state: a column from 1, negative if it is reversed
 * @param {number} usual the column for an order that names none
 */
function rowOrder(columns, order, usual) {
  const index = columns[Math.abs(order) - 1]?.sortKey ? Math.abs(order) - 1 : usual;
  const { sortKey = () => 0, className } = columns[index];
  const isDescending = className.includes("number") !== order < 0;
  const sign = isDescending ? -1 : 1;
  return {
    index,
    isDescending,
    /** @param {number} column that was clicked */
    after: (column) => (column === index && order >= 0 ? -1 : 1) * (column + 1),
    /** @param {Row[]} rows ties keep their order */
    sorted: (rows) =>
      rows.map((row) => ({ row, key: sortKey(row) }))
        .sort((a, b) => (a.key === b.key ? 0 : a.key < b.key ? -sign : sign))
        .map(({ row }) => row),
  };
}
