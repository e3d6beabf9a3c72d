// A function's source and its instructions, with their costs and advice.
"use strict";

const CHARACTER_WIDTH = 7.3;
const FLAG_AND_PADDING_WIDTH = 42;
const KEYWORDS =
  "auto|bool|break|case|char|class|const|continue|default|do|double|else|enum|extern|float|fn|for|goto|if|" +
  "impl|inline|int|let|long|match|mut|namespace|pub|return|short|sizeof|static|struct|switch|template|" +
  "typedef|union|unsigned|void|volatile|while";
const SOURCE_TOKENS = new RegExp(
  String.raw`(?<comment>//.*|/\*.*?(?:\*/|$)|^\s*\*(?: .*|/|$))|(?<literal>"(?:\\.|[^"\\])*"|\b\d[\w.]*)|` +
    String.raw`(?<keyword>^\s*#\s*\w+|\b(?:${KEYWORDS})\b)`,
  "g",
);
const ASSEMBLY_TOKENS = /(?<keyword>^\w+)|(?<literal>\$?-?0x\w+)|(?<comment>#.*)/g;

/**
 * @typedef {{label: string, text: string, line: number, total: number, self: number,
 *            findings: Finding[]}} CodeRow
 */

/** @type {Column<CodeRow>} */
const LINE_COLUMN = {
  title: "Line",
  width: 56,
  className: "number quiet",
  fill: (row, cell) => cell.append(String(row.line || "")),
  yields: 3,
};

/**
 * @param {string} text
 * @param {RegExp} tokens whose named groups are style classes
 * @param {HTMLElement} cell
 */
function fillColored(text, tokens, cell) {
  let end = 0;
  for (const match of text.matchAll(tokens)) {
    const [kind] = Object.entries(match.groups ?? {}).find(([, part]) => part !== undefined) ?? [""];
    cell.append(text.slice(end, match.index), element("span", kind, match[0]));
    end = match.index + match[0].length;
  }
  cell.append(text.slice(end));
}

class CodeView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.mode = "source";
    /** The function and mode last scrolled to, and the line that both sides highlight. */
    this.shown = "";
    this.line = 0;
    /** @type {(row: CodeRow, line: HTMLElement) => void} */
    const decorate = (row, line) => {
      line.classList.toggle("related", row.line > 0 && row.line === this.line);
    };
    /** @type {Grid<CodeRow>} */
    this.source = new Grid("source-grid", { decorate, choose: (row) => this.link(row.line) });
    /** @type {Grid<CodeRow>} */
    this.assembly = new Grid("assembly-grid", { decorate, choose: (row) => this.link(row.line) });
    bindSegments("code-mode", (mode) => {
      this.mode = mode;
      this.render();
    });
  }

  /** @param {number} line */
  link(line) {
    this.line = line;
    for (const grid of [this.source, this.assembly]) {
      if (grid.rows[grid.chosen]?.line !== line) grid.chosen = -1;
      const related = grid.rows.filter((row) => line > 0 && row.line === line).sort((a, b) => b.total - a.total);
      if (grid.chosen < 0 && related.length > 0) grid.reveal(grid.rows.indexOf(related[0]));
      else grid.drawRows();
    }
  }

  /**
   * @param {FunctionInfo} info
   * @returns {CodeRow[]}
   */
  sourceRows({ file }) {
    const { data, costs } = this.exploration;
    const { frames } = data;
    const lines = data.files[file]?.lines ?? [];
    const { total, self } = costs.group(lines.length, (frame) =>
      frames.file[frame] === file && frames.line[frame] <= lines.length ? frames.line[frame] - 1 : -1,
    );
    return lines.map((text, index) => ({
      label: String(index + 1),
      text,
      line: index + 1,
      total: total[index],
      self: self[index],
      findings: data.advice.filter((finding) => finding.file === file && finding.line === index + 1),
    }));
  }

  /**
   * @param {FunctionInfo} info
   * @returns {CodeRow[]}
   */
  assemblyRows({ instructions = [], object, file }) {
    const { data, costs } = this.exploration;
    const { frames, functions } = data;
    // The address of a frame that made a call is the last byte of that call.
    const indexAt = new Map(instructions.flatMap(([address, size], index) => [[address, index], [address + size - 1, index]]));
    const { total, self } = costs.group(instructions.length, (frame) =>
      functions[frames.function[frame]].object === object ? (indexAt.get(frames.address[frame]) ?? -1) : -1,
    );
    return instructions.map(([address, , text, itsFile, line], index) => ({
      label: address.toString(16),
      text,
      line: itsFile === file ? line : 0,
      total: total[index],
      self: self[index],
      findings: data.advice.filter((finding) => finding.address === address && functions[finding.function]?.object === object),
    }));
  }

  /**
   * @param {Grid<CodeRow>} grid
   * @param {CodeRow[]} rows
   * @param {{label: string, text: string, tokens: RegExp, message: string}} kind
   */
  showRows(grid, rows, { label, text, tokens, message }) {
    /** @type {Column<CodeRow>["fill"]} */
    const fillLabel = (row, cell) => {
      if (row.findings.length > 0) cell.append(adviceFlag(row.findings.map(({ title }) => title).join("\n")));
      cell.append(row.label);
    };
    const longest = rows.reduce((most, row) => Math.max(most, row.text.length), 0);
    const labelWidth = FLAG_AND_PADDING_WIDTH + Math.max(4, rows.at(-1)?.label.length ?? 0) * CHARACTER_WIDTH;
    /** @type {Column<CodeRow>[]} */
    const columns = [
      ...costColumns(this.exploration, "total", "Total", true),
      ...costColumns(this.exploration, "self", "Self", true).slice(0, this.mode === "both" ? 1 : 2),
      ...(this.source.frame.hidden && rows.some((row) => row.line > 0) ? [LINE_COLUMN] : []),
      { title: label, width: labelWidth, className: "number quiet", fill: fillLabel },
      { title: text, width: 0, className: "", fill: (row, cell) => fillColored(row.text, tokens, cell) },
    ];
    grid.show(columns, rows, { message, extraWidth: longest * CHARACTER_WIDTH + 20 - WIDE_COLUMN_LEAST });
  }

  /**
   * Scrolls to the instruction and the line of the function that cost most.
   * @param {number} index
   */
  showHottest(index) {
    const { data, costs } = this.exploration;
    const { file, line } = data.functions[index];
    const { frames } = data;
    const { total } = costs.group(this.source.rows.length + 1, (frame) =>
      frames.function[frame] === index && frames.file[frame] === file ? frames.line[frame] : -1,
    );
    const hottest = total.reduce((best, cost, other) => (cost > total[best] ? other : best), 0);
    const { rows } = this.assembly;
    this.assembly.reveal(rows.reduce((best, row, other) => (row.total > rows[best].total ? other : best), 0));
    this.link(hottest || line);
  }

  /** The chosen function or, until there is one, the one with the greatest cost of its own. */
  currentFunction() {
    const { chosen, costs, data } = this.exploration;
    /** @param {number} index */
    const cost = (index) => (data.functions[index].instructions ? costs.functionSelf[index] : 0);
    if (chosen.function >= 0) return chosen.function;
    return data.functions.reduce((best, _, index) => (cost(index) > cost(best) ? index : best), TOTAL_FUNCTION);
  }

  render() {
    const { data } = this.exploration;
    const index = this.currentFunction();
    const info = data.functions[index];
    const file = data.files[info.file];
    showName(part("code-name"), info);
    part("code-place").textContent = file ? `${file.path}:${info.line}` : this.exploration.moduleName(index);
    part("code-advice").replaceChildren(...data.advice.filter((finding) => finding.function === index).map(findingCard));
    // Without the source, the instructions take its place.
    const isReplaced = !file?.lines && Boolean(info.instructions);
    this.source.frame.hidden = this.mode === "assembly" || isReplaced;
    this.assembly.frame.hidden = this.mode === "source" && !isReplaced;

    const omitted = "Only the dearest functions have their code in this page; cdbx-print -source and -disasm show any.";
    const noSource = file ? (file.problem?.replace(/^./, (first) => first.toUpperCase()) ?? omitted) : "This function has no debug information, and so no source.";
    part("code-note").hidden = !isReplaced || this.mode === "assembly";
    part("code-note").replaceChildren(...withCode(noSource));
    const noCode = info.object > 0 ? `${omitted} The program's file is needed too.` : "This is not machine code in a file.";
    this.showRows(this.source, this.sourceRows(info), { label: "Line", text: "Source", tokens: SOURCE_TOKENS, message: noSource });
    this.showRows(this.assembly, this.assemblyRows(info), { label: "Address", text: "Instruction", tokens: ASSEMBLY_TOKENS, message: noCode });
    if (this.shown !== `${index} ${this.mode}`) this.showHottest(index);
    this.shown = `${index} ${this.mode}`;
  }
}
