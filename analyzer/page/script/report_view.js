// A tab for one of cdbx-print's reports, such as `locks`: its sheets as they are, and the chosen row.
"use strict";

const MOST_SHEET_ROWS = 12;
const SHEET_CHARACTER_WIDTH = 7.4;
const WIDEST_SHEET_COLUMN = 300;

/** @typedef {SheetRow & {id: number, sheet: Sheet}} ReportRow */

/**
 * The frame that names a stack: its innermost in the program's own code, if it has one.
 * @param {Exploration} exploration
 * @param {number} stack
 */
function ownFrame(exploration, stack) {
  const frames = framesOf(exploration, stack);
  const { files } = exploration.data;
  const own = frames.filter((frame) => !exploration.isExternal(frame.function) && !/^\/usr\/(include|lib)\//.test(files[frame.file]?.path));
  return own.find(({ file }) => file >= 0) ?? own[0] ?? frames[0];
}

/**
 * @param {Exploration} exploration
 * @param {SheetColumn} column
 * @param {SheetCell} cell
 */
function formatCell(exploration, { type }, cell) {
  if (cell === null || typeof cell === "string") return cell ?? "";
  if (typeof cell === "object") {
    const frame = ownFrame(exploration, cell.stack);
    return frame ? exploration.data.functions[frame.function].label + describeLine(exploration.data, frame) : "";
  }
  if (type === "ns") return cell === 0 ? "0" : formatDuration(cell / NS_PER_US);
  if (type === "bytes") return formatBytes(cell);
  if (type === "percent") return formatPercent(cell, 100);
  if (type === "flag") return cell ? "yes" : "no";
  return type === "count" ? WHOLE_NUMBER.format(cell) : cell.toFixed(2);
}

/**
 * Figures carry their own units here.
 * @param {SheetColumn} column
 */
function headingOf({ heading }) {
  return heading.replace(/ \(?sec\.\)?$| \(%\)$/, "");
}

/**
 * Whether a column holds the whole stack of the place in the column before it.
 * @param {Sheet} sheet
 * @param {number} index
 */
function repeatsPlace({ columns, rows }, index) {
  return columns[index].type === "stack" && columns[index - 1]?.type === "text" && rows.some(({ cells }) => cells[index - 1] instanceof Object);
}

/**
 * Whether a column is a histogram, which text draws with #.
 * @param {Sheet} sheet
 * @param {number} index
 */
function isHistogram({ columns, rows }, index) {
  return columns[index].heading === "" && rows.some(({ cells }) => /^#+$/.test(String(cells[index])));
}

/** @param {Sheet} sheet */
function hasHistogram(sheet) {
  return sheet.columns.some((_, index) => isHistogram(sheet, index));
}

/**
 * The sheet with each run of a histogram's empty bins cut to its last, which has the gap's end.
 * @param {Sheet} sheet
 */
function withShortGaps(sheet) {
  const bars = sheet.columns.findIndex((_, index) => isHistogram(sheet, index));
  /** @param {SheetRow | undefined} row */
  const isEmpty = (row) => row?.cells[bars] === "";
  return { ...sheet, rows: sheet.rows.filter((row, index) => !isEmpty(row) || !isEmpty(sheet.rows[index + 1])) };
}

class ReportView {
  /**
   * @param {Exploration} exploration
   * @param {TextReport} report
   * @param {HTMLElement} panel
   */
  constructor(exploration, report, panel) {
    this.exploration = exploration;
    this.report = report;
    this.memo = new Memo();
    this.detail = new RowDetail(exploration, `Chosen row of ${report.title}`);
    this.scope = element("p", "note");
    let id = 0;
    const sheets = report.sheets.map(withShortGaps).sort((a, b) => Number(hasHistogram(b)) - Number(hasHistogram(a)));
    this.tables = sheets.map((sheet, index) => ({
      sheet,
      rows: sheet.rows.map((row) => ({ ...row, id: id++, sheet })),
      grid: this.makeGrid(sheet, `${report.name}-${index}`),
    }));
    this.rows = this.tables.flatMap(({ rows }) => rows);
    /** @param {ReportRow} row */
    const lengthUs = ({ example }) => (example ? example.toUs - example.fromUs : -1);
    /** Until a row is chosen: the first with a stack, or else that with the longest event. */
    this.usualRow =
      this.rows.find(({ cells }) => cells.some((cell) => cell instanceof Object)) ?? this.rows.toSorted((a, b) => lengthUs(b) - lengthUs(a))[0];
    const list = element(
      "div",
      "sheets",
      ...report.warnings.map((warning) => element("p", "warnings", "Warning: ", ...withCode(warning))),
      this.scope,
      ...this.tables.flatMap(({ sheet, grid }) => [element("h2", "", sheet.title), grid.frame]),
      ...report.notes.map((note) => element("p", "note", ...withCode(note))),
    );
    panel.append(list, this.detail.frame);
    this.detail.frame.hidden = this.rows.length === 0;
  }

  /**
   * @param {Sheet} sheet
   * @param {string} id
   * @returns {Grid<ReportRow>}
   */
  makeGrid({ title }, id) {
    const { exploration } = this;
    return new Grid(Object.assign(element("div", ""), { id, role: "grid", ariaLabel: title }), {
      choose: (/** @type {ReportRow} */ row) => exploration.update({ row: row.id }),
      open: (row) => this.detail.open(row),
      decorate: ({ example }, line) => line.classList.toggle("outside", Boolean(example) && !this.isSelected(example)),
    });
  }

  /** @param {SheetRow["example"]} example */
  isSelected(example) {
    const { range, weights } = this.exploration;
    return example !== undefined && weights[example.thread] > 0 && example.toUs >= range.fromUs && example.fromUs <= range.toUs;
  }

  /** @returns {Finder} */
  finder() {
    const rows = this.tables.flatMap(({ grid }) => grid.rows);
    const position = rows.findIndex(({ id }) => id === this.exploration.chosen.row);
    return { count: rows.length, noun: "row", position, choose: (index) => this.exploration.update({ row: rows[index].id }) };
  }

  /**
   * @param {Sheet} sheet
   * @param {string[][]} texts by row and column
   * @param {number} firstId
   * @returns {Column<ReportRow>[]}
   */
  columnsOf(sheet, texts, firstId) {
    // Text puts names last, where a long one disturbs nothing. Here they might be out of sight.
    const ordered = [...sheet.columns.entries()].sort(([, a], [, b]) => Number(b.key === "name") - Number(a.key === "name"));
    return ordered.flatMap(([index, column]) => {
      const longest = Math.max(...texts.map((row) => row[index].length));
      if (longest === 0 || repeatsPlace(sheet, index)) return [];
      const isBar = isHistogram(sheet, index);
      const title = headingOf(column) || (isBar ? "Distribution" : "Note");
      /** @type {Column<ReportRow>["fill"]} */
      const fill = ({ id }, cell) => {
        const text = texts[id - firstId][index];
        if (isBar) cell.style.setProperty("--share", formatPercent(text.length, longest));
        else fillMarked(this.exploration, (cell.title = text), cell);
      };
      const width = isBar ? WIDEST_SHEET_COLUMN : Math.min(Math.max(longest, title.length, 5) * SHEET_CHARACTER_WIDTH + 22, WIDEST_SHEET_COLUMN);
      return [{ title, width, className: isBar ? "bar" : ["text", "stack"].includes(column.type) ? "" : "number", fill }];
    });
  }

  /** The sheets were made when the page was written, so say how to get them for the selection. */
  showScope() {
    const { chosen, range, owners, data, selectsOwners } = this.exploration;
    const [numbers, option] = chosen.threads.length > 0
      ? [owners.listed(chosen).filter((owner) => owner < data.threads.length).sort((a, b) => a - b), "thread"]
      : [chosen.processes, "process"];
    const command = [
      "cdbx-print",
      chosen.range && `-time_select ${formatSeconds(range.fromUs)}-${formatSeconds(range.toUs)}`,
      selectsOwners && `-${option}_select ${listField(0).write(numbers)}`,
      `-${this.report.name}`,
      ...data.inputs,
    ].filter(Boolean).join(" ");
    this.scope.hidden = !chosen.range && !selectsOwners;
    this.scope.replaceChildren(
      "These figures are for the whole run; rows that point outside the selection are grey. For the selection alone: ",
      element("code", "", command),
    );
  }

  /** @param {boolean} isEntering */
  render(isEntering) {
    const { exploration } = this;
    const { chosen, tree } = exploration;
    const current = this.rows[chosen.row] ?? this.usualRow;
    const hasMoved = this.memo.isNew("row", [current]) || isEntering;
    this.showScope();
    for (const { sheet, rows, grid } of this.tables) {
      const texts = this.memo.get(grid.frame.id, [tree, chosen.frames], () =>
        rows.map(({ cells }) => cells.map((cell, index) => formatCell(exploration, sheet.columns[index], cell))),
      );
      const listed = rows.filter((_, index) => !exploration.isSearching || texts[index].some((text) => exploration.isMatch(text)));
      grid.frame.style.maxHeight = hasHistogram(sheet) ? "" : `${HEAD_HEIGHT + (MOST_SHEET_ROWS + 0.5) * ROW_HEIGHT}px`;
      grid.show(this.columnsOf(sheet, texts, rows[0].id), listed, { chosen: listed.indexOf(current), message: "Nothing matches the search." });
      if (!hasMoved || grid.chosen < 0 || chosen.row < 0) continue;
      grid.reveal();
      document.getElementById(`${grid.frame.id}-${grid.chosen}`)?.scrollIntoView({ block: "nearest" });
    }
    if (current && this.memo.isNew("detail", [current, tree, chosen.frames])) this.detail.show(current);
  }
}
