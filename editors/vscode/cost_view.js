// Shows the adapter's `cdbx/costs` event: a figure after each line, and a summary in the status bar.
const vscode = require("vscode");

/**
 * @typedef {{file: string, line: number, text: string, share: number}} LineCost
 * @typedef {{collecting: boolean, summary?: string, experiment?: string, lines: LineCost[]}} Costs
 */

/** A line with at least this share of the cost is coloured, and marked in the scroll bar. */
const HOT_SHARE = 0.1;

/**
 * @param {string} colour
 * @param {vscode.DecorationRenderOptions} more
 */
function decorationType(colour, more) {
  return vscode.window.createTextEditorDecorationType({ after: { color: new vscode.ThemeColor(colour), margin: "0 0 0 3em" }, ...more });
}

exports.CostView = class {
  /** @type {string | undefined} The open experiment, or else the last one. */
  experiment;
  nextRunCollects = false;
  /** @type {Costs} */
  #costs = { collecting: false, lines: [] };
  #cold = decorationType("editorCodeLens.foreground", {});
  #hot = decorationType("charts.red", { overviewRulerColor: new vscode.ThemeColor("charts.red") });
  #status = vscode.window.createStatusBarItem("cdbx.status", vscode.StatusBarAlignment.Left);
  #listener = vscode.window.onDidChangeVisibleTextEditors(() => this.#draw());

  /** @param {Costs} costs */
  show(costs) {
    this.#costs = costs;
    this.experiment = costs.experiment ?? this.experiment;
    this.nextRunCollects &&= !costs.collecting;
    this.#draw();
  }

  /** @param {boolean} collects */
  setNextRunCollects(collects) {
    this.nextRunCollects = collects;
    this.#draw();
  }

  #draw() {
    vscode.window.visibleTextEditors.forEach((editor) => this.#decorate(editor));
    // "$(name)" would show an icon, and the summary holds names from the target.
    const summary = (this.#costs.summary ?? "collecting").replaceAll("$(", "\\$(");
    this.#status.text = `$(record) ${this.#costs.collecting ? summary : "collects from the next run"}`;
    this.#status.tooltip = "cdbx: stop collection";
    this.#status.command = "cdbx.toggleCollection";
    if (this.#costs.collecting || this.nextRunCollects) {
      this.#status.show();
    } else {
      this.#status.hide();
    }
  }

  /** @param {vscode.TextEditor} editor */
  #decorate(editor) {
    const { document } = editor;
    const lines = this.#costs.lines.filter(({ file, line }) => file === document.uri.fsPath && line <= document.lineCount);
    const decorate = (/** @type {LineCost} */ { line, text }) => {
      const { end } = document.lineAt(line - 1).range;
      return { range: new vscode.Range(end, end), renderOptions: { after: { contentText: text } } };
    };
    editor.setDecorations(this.#hot, lines.filter(({ share }) => share >= HOT_SHARE).map(decorate));
    editor.setDecorations(this.#cold, lines.filter(({ share }) => share < HOT_SHARE).map(decorate));
  }

  dispose() {
    vscode.Disposable.from(this.#cold, this.#hot, this.#status, this.#listener).dispose();
  }
};
