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
const PYTHON_KEYWORDS =
  "and|as|async|await|break|class|continue|def|del|elif|else|except|finally|for|from|if|import|in|is|" +
  "lambda|not|or|pass|raise|return|try|while|with|yield";
const PYTHON_TOKENS = new RegExp(
  String.raw`(?<comment>#.*)|(?<literal>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\b\d[\w.]*)|(?<keyword>\b(?:${PYTHON_KEYWORDS})\b)`,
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
    this.memo = new Memo();
    /** The line that both sides highlight. */
    this.line = 0;
    /** @type {CodeRow | undefined} the last instruction that the reader chose */
    this.instruction = undefined;
    /** @type {(row: CodeRow, line: HTMLElement) => void} */
    const decorate = (row, line) => {
      line.classList.toggle("related", row.line > 0 && row.line === this.line);
    };
    /** @param {CodeRow} row */
    const choose = (row) => exploration.update({ function: exploration.subject, line: row.line });
    /** @type {Grid<CodeRow>} */
    this.source = new Grid(part("source-grid"), { decorate, choose });
    /** @type {Grid<CodeRow>} */
    this.assembly = new Grid(part("assembly-grid"), { decorate, choose: (row) => choose((this.instruction = row)) });
  }

  /** Two builds may differ in their lines, so a comparison shows one side: the new, if it can. */
  get costs() {
    const { comparison, costs, tree, subject } = this.exploration;
    if (!comparison) return costs;
    return comparison.other.mean.functionTotal[tree.shownAs[subject]] > 0 ? comparison.other.mean : comparison.base.mean;
  }

  /**
   * @param {FunctionInfo} info
   * @returns {CodeRow[]}
   */
  sourceRows({ file }) {
    const { data } = this.exploration;
    const { frames } = data;
    const lines = data.files[file]?.lines ?? [];
    const { total, self } = this.costs.group(lines.length, (frame) =>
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
  assemblyRows({ instructions: listing = "[]", object, file }) {
    /** @type {Instruction[]} */
    const instructions = JSON.parse(listing);
    const { data } = this.exploration;
    const { frames, functions } = data;
    // The address of a frame that made a call is the last byte of that call.
    const indexAt = new Map(instructions.flatMap(([address, size], index) => [[address, index], [address + size - 1, index]]));
    const { total, self } = this.costs.group(instructions.length, (frame) =>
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
   * @param {{label: string, text: string, tokens: RegExp, message: string, chosen: number}} kind
   */
  showRows(grid, rows, { label, text, tokens, message, chosen }) {
    const { metric, chosen: { listing } } = this.exploration;
    /** @type {(title: "Total" | "Self", cost: (row: CodeRow) => number) => Column<CodeRow>[]} */
    const shares = (title, cost) => shareColumns(metric, this.costs.whole, title, cost, true);
    /** @type {Column<CodeRow>["fill"]} */
    const fillLabel = (row, cell) => {
      if (row.findings.length > 0) cell.append(adviceFlag(row.findings.map(({ title }) => title).join("\n")));
      cell.append(row.label);
    };
    const longest = rows.reduce((most, row) => Math.max(most, row.text.length), 0);
    const labelWidth = FLAG_AND_PADDING_WIDTH + Math.max(4, rows.at(-1)?.label.length ?? 0) * CHARACTER_WIDTH;
    /** @type {Column<CodeRow>[]} */
    const columns = [
      ...shares("Total", (row) => row.total),
      ...shares("Self", (row) => row.self).slice(0, listing === "both" ? 1 : 2),
      ...(this.source.frame.hidden && rows.some((row) => row.line > 0) ? [LINE_COLUMN] : []),
      { title: label, width: labelWidth, className: "number quiet", fill: fillLabel },
      { title: text, width: 0, className: "text", fill: (row, cell) => fillColored(row.text, tokens, cell) },
    ];
    grid.show(columns, rows, { chosen, message, extraWidth: longest * CHARACTER_WIDTH + 20 - WIDE_COLUMN_LEAST });
  }

  /**
   * The line of a function that cost most or, if none has a cost, its first.
   * @param {number} index
   */
  hottestLine(index) {
    const { functions, files, frames } = this.exploration.data;
    const { file, line } = functions[index];
    const count = (files[file]?.lines?.length ?? 0) + 1;
    const { total } = this.costs.group(count, (frame) =>
      frames.function[frame] === index && frames.file[frame] === file && frames.line[frame] < count ? frames.line[frame] : -1,
    );
    return total.reduce((best, cost, other) => (cost > total[best] ? other : best), 0) || line;
  }

  /**
   * The instruction that was chosen, or else the dearest of the line's, or of all if it has none.
   * @param {CodeRow[]} rows
   */
  chosenInstruction(rows) {
    const { instruction } = this;
    if (instruction?.line === this.exploration.chosen.line && rows.includes(instruction)) return rows.indexOf(instruction);
    const related = this.source.frame.hidden && !this.exploration.chosen.line ? [] : rows.filter((row) => row.line === this.line);
    const candidates = related.length > 0 ? related : rows;
    return rows.indexOf(candidates.reduce((best, row) => (row.total > best.total ? row : best), candidates[0]));
  }

  /** @param {number} index */
  showHeading(index) {
    const { exploration } = this;
    const { data, chosen, comparison } = exploration;
    const info = data.functions[index];
    const place = info.file >= 0 ? `${data.files[info.file].path}:${info.line}` : exploration.moduleName(index);
    const side = comparison && ` · costs of ${data.inputs[Number(this.costs === comparison.other.mean)]}`;
    showSegments("code-mode", chosen.listing, (listing) => exploration.update({ listing }));
    showName(part("code-name"), info);
    part("code-place").textContent = part("code-place").title = place + (side ?? "");
    part("code-advice").replaceChildren(...data.advice.filter((finding) => finding.function === index).map(findingCard));
    part("code-advice").hidden = part("code-advice").childElementCount === 0;
  }

  /** @param {boolean} isEntering */
  render(isEntering) {
    const { memo, source, assembly, costs } = this;
    const { data, chosen, subject: index } = this.exploration;
    const info = data.functions[index];
    const file = data.files[info.file];
    this.showHeading(index);
    // Without the source, the instructions take its place.
    const isReplaced = !file?.lines && Boolean(info.instructions);
    source.frame.hidden = chosen.listing === "assembly" || isReplaced;
    assembly.frame.hidden = chosen.listing === "source" && !isReplaced;

    const omitted = "Only the dearest functions have their code in this page; cdbx-print -source and -disasm show any.";
    const noSource = file ? (file.problem?.replace(/^./, (first) => first.toUpperCase()) ?? omitted) : "This function has no debug information, and so no source.";
    const noCode = info.object > 0 ? `${omitted} The program's file is needed too.` : "This is not machine code in a file.";
    part("code-note").hidden = !isReplaced || chosen.listing === "assembly";
    part("code-note").replaceChildren(...withCode(noSource));

    this.line = chosen.line || memo.get("hottest", [costs, index], () => this.hottestLine(index));
    if (!source.frame.hidden) {
      const rows = memo.get("lines", [costs, index], () => this.sourceRows(info));
      const line = this.line <= rows.length ? this.line - 1 : -1;
      const tokens = file?.path.endsWith(".py") ? PYTHON_TOKENS : SOURCE_TOKENS;
      this.showRows(source, rows, { label: "Line", text: "Source", tokens, message: noSource, chosen: line });
    }
    if (!assembly.frame.hidden) {
      const rows = memo.get("instructions", [costs, index], () => this.assemblyRows(info));
      const instruction = this.chosenInstruction(rows);
      this.showRows(assembly, rows, { label: "Address", text: "Instruction", tokens: ASSEMBLY_TOKENS, message: noCode, chosen: instruction });
    }
    if (memo.isNew("shown", [index, this.line, assembly.chosen, chosen.listing]) || isEntering) for (const grid of [source, assembly]) grid.reveal();
  }
}
