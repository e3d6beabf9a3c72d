// The columns and names that several views share.
"use strict";

const LONG_NAME_WIDTH = 400;

/**
 * @typedef {{function: number, node?: number}} FunctionRow
 * @typedef {{function: number, file: number, line: number}} Place
 */

/**
 * A share with its bar, and the cost itself.
 * @template Row
 * @param {Metric} metric
 * @param {number} whole
 * @param {"Total" | "Self"} title
 * @param {(row: Row) => number} cost
 * @param {boolean} isCompact narrower, and blank for zero
 * @returns {Column<Row>[]}
 */
function shareColumns(metric, whole, title, cost, isCompact) {
  /** @type {(format: (cost: number) => string) => Column<Row>["fill"]} */
  const filler = (format) => (row, cell) => {
    cell.style.setProperty("--share", formatPercent(Math.max(0, cost(row)), whole));
    cell.append(isCompact && cost(row) === 0 ? "" : format(cost(row)));
    cell.classList.toggle("quiet", cost(row) === 0);
  };
  const heading = `${title}${metric.name === "totalcpu" && !isCompact ? " CPU" : ""}`;
  const width = isCompact ? 66 : 100;
  return [
    { title: `${heading} %`, width, className: "number share", fill: filler((value) => formatPercent(value, whole)), sortKey: cost },
    {
      title: `${heading} ${metric.unit === "ns" ? "ms" : metric.unit}`,
      width: width + (isCompact ? 30 : 10),
      className: "number",
      fill: filler((value) => formatCost(metric, value)),
      sortKey: cost,
      yields: title === "Self" ? 2 : 1,
    },
  ];
}

/**
 * The cost on each side, and its change.
 * @template {FunctionRow} Row
 * @param {Comparison} comparison
 * @param {"Total" | "Self"} title
 * @param {(costs: Costs, row: Row) => number} measure
 * @returns {Column<Row>[]}
 */
function comparedColumns(comparison, title, measure) {
  const { metric, base, other } = comparison;
  /** @type {(name: string, side: Side) => Column<Row>} */
  const sideColumn = (name, { mean }) => ({
    title: `${title} ${name}`,
    width: 96,
    className: "number",
    fill: (row, cell) => cell.append(formatCost(metric, measure(mean, row))),
    sortKey: (row) => measure(mean, row),
    yields: title === "Self" ? 2 : 1,
  });
  /** @type {Column<Row>["fill"]} */
  const fill = (row, cell) => {
    const difference = comparison.difference((costs) => measure(costs, row), row.function === TOTAL_FUNCTION);
    cell.classList.add(!difference.isSignificant ? "quiet" : difference.change > 0 ? "worse" : "better");
    cell.append(formatChange(metric, difference));
  };
  /** @param {Row} row */
  const sortKey = (row) => Math.abs(measure(other.mean, row) - measure(base.mean, row));
  return [sideColumn("base", base), sideColumn("new", other), { title: `${title} change`, width: 110, className: "number", fill, sortKey }];
}

/**
 * @template {FunctionRow} Row
 * @param {Exploration} exploration
 * @param {"Total" | "Self"} title
 * @param {(costs: Costs, row: Row) => number} measure
 * @returns {Column<Row>[]}
 */
function costColumns({ metric, costs, comparison }, title, measure, isCompact = false) {
  if (comparison) return comparedColumns(comparison, title, measure);
  return shareColumns(metric, costs.whole, title, (row) => measure(costs, row), isCompact);
}

/**
 * @param {Exploration} exploration
 * @returns {Column<FunctionRow>}
 */
function moduleColumn(exploration) {
  return {
    title: "Module",
    width: 130,
    yields: 3,
    className: "quiet",
    fill: (row, cell) => cell.append((cell.title = exploration.moduleName(row.function, row.node))),
    sortKey: (row) => exploration.moduleName(row.function),
  };
}

/**
 * @param {HTMLElement} heading
 * @param {FunctionInfo | undefined} info
 */
function showName(heading, info) {
  heading.textContent = info?.label ?? "";
  heading.title = info?.name ?? "";
}

/** @param {string} title */
function adviceFlag(title) {
  return Object.assign(element("span", "flag", "!"), { title });
}

/**
 * Adds text, with what matches the search marked.
 * @param {Exploration} exploration
 * @param {string} text
 * @param {HTMLElement} cell
 */
function fillMarked(exploration, text, cell) {
  if (!exploration.isMatch(text)) return cell.append(text);
  const wanted = exploration.chosen.search.trim().toLowerCase();
  const start = text.toLowerCase().indexOf(wanted);
  const end = start + wanted.length;
  cell.append(text.slice(0, start), element("mark", "", text.slice(start, end)), text.slice(end));
}

/**
 * Adds a function's name: the whole of it if only that matches the search.
 * @param {Exploration} exploration
 * @param {number} index
 * @param {HTMLElement} cell
 */
function fillName(exploration, index, cell) {
  const { name, label } = exploration.data.functions[index];
  cell.title = name;
  cell.classList.toggle("external", exploration.isExternal(index));
  fillMarked(exploration, exploration.matches[index] && !exploration.isMatch(label) ? name : label, cell);
  if (exploration.advised.has(index)) cell.append(adviceFlag("There is advice about this function"));
}

/**
 * @param {Exploration} exploration
 * @param {string} title
 * @returns {Column<{function: number}>}
 */
function nameColumn(exploration, title) {
  return {
    title,
    width: 0,
    wants: exploration.hasLongNames ? LONG_NAME_WIDTH : 0,
    className: "",
    fill: (row, cell) => fillName(exploration, row.function, cell),
    sortKey: (row) => exploration.data.functions[row.function].name,
  };
}

/**
 * The frames of a stack, innermost first, as the switches show them.
 * @param {Exploration} exploration
 * @param {number} stack
 */
function framesOf(exploration, stack) {
  const { stacks, frames } = exploration.data;
  const { shownAs } = exploration.tree;
  /** @type {Place[]} */
  const found = [];
  for (let each = exploration.shownStack(stack); each > 0; each = stacks.parent[each]) {
    const frame = stacks.frame[each];
    const index = frames.function[frame];
    if (shownAs[index] !== EXTERNAL_FUNCTION) found.push({ function: index, file: frames.file[frame], line: frames.line[frame] });
    else if (found.at(-1)?.function !== EXTERNAL_FUNCTION) found.push({ function: EXTERNAL_FUNCTION, file: -1, line: 0 });
  }
  return found;
}

/**
 * The line to open for a place in a function, or 0 if it is in another file than the function.
 * @param {Data} data
 * @param {Place} place
 */
function lineToOpen({ functions }, place) {
  return place.file === functions[place.function].file ? place.line : 0;
}

/**
 * @param {Data} data
 * @param {Place} place
 */
function describeLine({ files }, { file, line }) {
  return file < 0 ? "" : ` at ${baseName(files[file].path)}:${line}`;
}
