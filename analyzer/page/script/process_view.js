// Every process and thread with its cost in the range, to sort, search and select.
"use strict";

const LONGEST_LISTED_COMMAND = 70;

/**
 * @typedef {object} OwnerRow
 * @property {number} id an owner
 * @property {number[]} owners
 * @property {number} process
 * @property {boolean} isThread
 * @property {TimeRange} life
 * @property {string} name
 * @property {number} number as cdbx-print counts processes and threads
 * @property {number} kernelId
 */

class ProcessView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    const { data, owners } = exploration;
    this.exploration = exploration;
    this.memo = new Memo();
    this.hasProcesses = data.processes.length > 1;
    /** @type {OwnerRow[]} */
    this.threads = data.threads.map((life, id) => (
      { id, owners: [id], process: life.process, isThread: true, life, name: life.name, number: id + 1, kernelId: life.tid }
    ));
    /** @type {OwnerRow[]} */
    this.processes = data.processes.map((life, process) => ({
      id: data.threads.length + process,
      owners: owners.ofProcess(process),
      process,
      isThread: false,
      life,
      name: owners.processName(process, Infinity),
      number: process + 1,
      kernelId: life.pid,
    }));
    /** @type {Grid<OwnerRow>} */
    this.grid = new Grid(part("process-grid"), {
      choose: (row) => exploration.update({ row: row.id }),
      open: (row) => exploration.update({ ...owners.choose(row.owners), tab: "tree" }),
      sort: (column) => exploration.update({ processOrder: this.layout().order.after(column) }),
      decorate: (row, line) => {
        line.ariaLevel = String(1 + Number(row.isThread && this.hasProcesses));
        if (this.opens(row)) line.ariaExpanded = String(exploration.chosen.opened.includes(row.process));
      },
    });
    /** @type {(action: (row: OwnerRow) => void) => () => void} */
    const onChosen = (action) => () => this.grid.chosen >= 0 && action(this.grid.rows[this.grid.chosen]);
    const toggleOpen = onChosen((row) => this.toggleOpen(row));
    bindKeys(this.grid.frame, { " ": onChosen((row) => this.toggle(row)), ArrowLeft: toggleOpen, ArrowRight: toggleOpen });
    part("process-listed").onclick = () => exploration.update(owners.choose(this.listed().flatMap((row) => row.owners)));
    part("process-none").onclick = () => exploration.update(owners.choose([]));
  }

  finder() {
    return this.grid.finder("row");
  }

  /** @param {OwnerRow} row */
  opens(row) {
    return !row.isThread && this.exploration.owners.threads[row.process].length > 1;
  }

  /** @param {OwnerRow} row */
  toggle(row) {
    const { exploration } = this;
    exploration.update({ ...exploration.owners.toggle(exploration.chosen, row.owners), row: row.id });
    this.grid.frame.focus();
  }

  /** @param {OwnerRow} row */
  toggleOpen(row) {
    if (this.opens(row)) this.exploration.update({ opened: toggled(this.exploration.chosen.opened, row.process) });
  }

  /** The top-level rows that match the search: by name or ID, or by the name of one of their threads. */
  listed() {
    const { exploration } = this;
    const rows = this.hasProcesses ? this.processes : this.threads;
    /** @param {OwnerRow | undefined} row */
    const isMatch = (row) => row && (exploration.isMatch(row.name) || exploration.isMatch(String(row.kernelId)));
    /** @param {OwnerRow} row */
    const hasNamedThread = (row) => row.owners.some((owner) => exploration.isMatch(this.threads[owner]?.name.replace(/^Thread \d+/, "") ?? ""));
    return exploration.isSearching ? rows.filter((row) => isMatch(row) || hasNamedThread(row)) : rows;
  }

  /** @returns {Column<OwnerRow>} */
  checkColumn() {
    const { weights, selectsOwners } = this.exploration;
    /** @type {Column<OwnerRow>["fill"]} */
    const fill = (row, cell) => {
      const count = selectsOwners ? sumAt(weights, row.owners) : 0;
      cell.append(Object.assign(element("input", ""), {
        type: "checkbox",
        tabIndex: -1,
        ariaLabel: `Select ${row.name}`,
        checked: count === row.owners.length,
        indeterminate: count > 0 && count < row.owners.length,
        onclick: () => this.toggle(row),
      }));
    };
    return { title: "Select", width: 64, className: "", fill };
  }

  layout() {
    const { exploration, hasProcesses } = this;
    const { data, owners, metric, costs, chosen } = exploration;
    const { ofOwner } = costs.sums;
    /** @type {(title: string, yields: number, value: (row: OwnerRow) => number, format: (value: number) => string) => Column<OwnerRow>} */
    const figure = (title, yields, sortKey, format) => (
      { title, width: 84, className: "number", yields, sortKey, fill: (row, cell) => cell.append(format(sortKey(row))) }
    );
    /** @type {Column<OwnerRow>["fill"]} */
    const fill = (row, cell) => {
      const twisty = Object.assign(element("span", "twisty"), { onclick: () => this.toggleOpen(row) });
      if (row.isThread) twisty.style.marginLeft = `${TREE_INDENT}px`;
      if (hasProcesses) cell.append(twisty);
      cell.title = row.name;
      const short = row.isThread ? row.name : owners.processName(row.process, LONGEST_LISTED_COMMAND);
      fillMarked(exploration, exploration.isMatch(row.name) && !exploration.isMatch(short) ? row.name : short, cell);
    };
    /** @type {Column<OwnerRow>["fill"]} */
    const fillFate = (row, cell) => cell.append((cell.title = row.isThread ? "" : data.processes[row.process].fate));
    /** @type {Column<OwnerRow>[]} */
    const columns = [
      this.checkColumn(),
      ...shareColumns(metric, ofOwner.reduce((sum, cost) => sum + Math.max(cost, 0), 0), "Total", (/** @type {OwnerRow} */ row) => sumAt(ofOwner, row.owners), false),
      figure("Number", 4, (row) => row.number, String),
      figure(hasProcesses ? "PID" : "Kernel ID", 2, (row) => row.kernelId, String),
      figure("Start", 5, ({ life }) => life.fromUs, formatDuration),
      figure("Lifetime", 3, ({ life }) => life.toUs - life.fromUs, formatDuration),
      ...(hasProcesses ? [{ title: "Outcome", width: 120, className: "quiet", yields: 6, fill: fillFate }] : []),
      { title: hasProcesses ? "Command" : "Thread", width: 0, className: "", fill, sortKey: (row) => row.name },
    ];
    return { columns, order: rowOrder(columns, chosen.processOrder, 1) };
  }

  /** @param {boolean} isEntering */
  render(isEntering) {
    const { exploration, grid } = this;
    const { chosen, owners, costs, metric } = exploration;
    const { columns, order } = this.layout();
    const listed = this.listed();
    const opened = new Set(chosen.opened);
    const rows = order.sorted(listed).flatMap((row) => {
      const isOpen = this.opens(row) && opened.has(row.process);
      return [row, ...order.sorted(isOpen ? owners.threads[row.process].map((thread) => this.threads[thread]) : [])];
    });
    grid.show(columns, rows, { chosen: rows.findIndex(({ id }) => id === chosen.row), message: "Nothing matches the search." });
    grid.markSorted(order);
    if (this.memo.isNew("search", [chosen.search]) || isEntering) grid.reveal();
    const total = sumAt(costs.sums.ofOwner, listed.flatMap((row) => row.owners));
    part("process-total").textContent = `${formatCount(listed.length, this.hasProcesses ? "process" : "thread")}: ${formatCost(metric, total)}`;
    part("process-command").textContent = rows[grid.chosen]?.name ?? "";
    part("process-command").hidden = !this.hasProcesses || grid.chosen < 0;
    control("process-listed", HTMLButtonElement).disabled = !exploration.isSearching || listed.length === 0;
    control("process-none", HTMLButtonElement).disabled = !exploration.selectsOwners;
  }
}
