// The columns and colours that several views share.
"use strict";

const SHORTEST_LABELLED_BOX = 12;

/** @typedef {{function: number, node?: number, total: number, self: number}} CostRow */

/**
 * A share with its bar, and the cost itself.
 * @template {{total: number, self: number}} Row
 * @param {Exploration} exploration
 * @param {"total" | "self"} key
 * @param {string} title
 * @param {boolean} hidesZero
 * @returns {Column<Row>[]}
 */
function costColumns({ metric, costs }, key, title, hidesZero = false) {
  /** @param {Row} row */
  const sortKey = (row) => row[key];
  /** @type {Column<Row>["fill"]} */
  const fillShare = (row, cell) => {
    const percent = formatPercent(row[key], costs.whole);
    cell.style.setProperty("--share", percent);
    cell.append(hidesZero && row[key] === 0 ? "" : percent);
    cell.classList.toggle("quiet", row[key] === 0);
  };
  /** @type {Column<Row>["fill"]} */
  const fillCost = (row, cell) => {
    cell.append(hidesZero && row[key] === 0 ? "" : formatCost(metric, row[key]));
    cell.classList.toggle("quiet", row[key] === 0);
  };
  const heading = `${title}${metric.name === "totalcpu" && !hidesZero ? " CPU" : ""}`;
  const unit = metric.unit === "ns" ? "ms" : metric.unit;
  const width = hidesZero ? 66 : 100;
  return [
    { title: `${heading} %`, width, className: "number share", fill: fillShare, sortKey },
    { title: `${heading} ${unit}`, width: width + (hidesZero ? 30 : 10), className: "number", fill: fillCost, sortKey, yields: key === "self" ? 2 : 1 },
  ];
}

/**
 * @param {Exploration} exploration
 * @returns {Column<CostRow>}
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
 * Adds a function's name, with what matches the search marked.
 * @param {Exploration} exploration
 * @param {number} index
 * @param {HTMLElement} cell
 */
function fillName(exploration, index, cell) {
  const { name: fullName, label } = exploration.data.functions[index];
  const wanted = exploration.chosen.search.toLowerCase();
  const name = exploration.matches[index] && !label.toLowerCase().includes(wanted) ? fullName : label;
  cell.title = fullName;
  cell.classList.toggle("external", exploration.isExternal(index));
  if (exploration.matches[index]) {
    const start = name.toLowerCase().indexOf(wanted);
    const end = start + wanted.length;
    cell.append(name.slice(0, start), element("mark", "", name.slice(start, end)), name.slice(end));
  } else {
    cell.append(name);
  }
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
    className: "",
    fill: (row, cell) => fillName(exploration, row.function, cell),
    sortKey: (row) => exploration.data.functions[row.function].name,
  };
}

/** Draws functions as boxes: the program's own in warm colours, and the system's in cool ones. */
class FramePainter {
  /**
   * @param {Exploration} exploration
   * @param {CanvasRenderingContext2D} context
   * @param {((index: number) => boolean) | null} standsOut if given, all others are faint
   */
  constructor(exploration, context, standsOut) {
    this.exploration = exploration;
    this.context = context;
    this.standsOut = standsOut;
    this.lightness = themeValue("frame-lightness");
    this.colors = { text: themeValue("text"), accent: themeValue("accent"), onAccent: themeValue("on-accent") };
  }

  /** @param {number} index */
  colorOf(index) {
    const variation = (Math.imul(index, 0x9e3779b1) >>> 16) % 40;
    const isOwn = index !== TOTAL_FUNCTION && !this.exploration.isExternal(index);
    return isOwn ? `hsl(${8 + variation} 72% ${this.lightness})` : `hsl(${190 + variation} 28% ${this.lightness})`;
  }

  /**
   * @param {number} index of a function
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  paint(index, x, y, width, height) {
    const { context, colors } = this;
    const standsOut = this.standsOut?.(index);
    context.globalAlpha = standsOut === false ? 0.6 : 1;
    context.fillStyle = standsOut ? colors.accent : this.colorOf(index);
    context.fillRect(x, y, width > 3 ? width - 1 : width, height > 5 ? height - 1 : height);
    context.globalAlpha = 1;
    context.fillStyle = standsOut ? colors.onAccent : colors.text;
    if (height >= SHORTEST_LABELLED_BOX) drawLabel(context, this.exploration.data.functions[index].label, x, y + height / 2, width);
  }
}
