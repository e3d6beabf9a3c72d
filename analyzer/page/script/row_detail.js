// A row of a report in full, with the ways to its stacks, its source and its place on the timeline.
"use strict";

class RowDetail {
  /**
   * @param {Exploration} exploration
   * @param {string} label
   */
  constructor(exploration, label) {
    this.exploration = exploration;
    this.frame = Object.assign(element("aside", "detail"), { ariaLabel: label, tabIndex: 0 });
  }

  /**
   * The stack in which a thread spent most of the first metric during an interval, or 0.
   * @param {TimeRange & {thread: number}} interval
   */
  dearestStack(interval) {
    const { data, owners } = this.exploration;
    const { ofStack } = sumEvents(data, 0, interval, owners.mask([interval.thread]));
    return ofStack.reduce((best, cost, stack) => (cost > ofStack[best] ? stack : best), 0);
  }

  /**
   * In text, the heading "In" goes on from the two fields before it, which say what happened there.
   * @param {ReportRow} row
   * @param {number} index of a column that has a stack
   */
  titleOf({ sheet: { columns }, cells }, index) {
    if (columns[index].heading !== "In") return headingOf(columns[index]);
    return [index - 2, index - 1].map((each) => `${columns[each].heading}: ${cells[each] ?? "unknown"}`).join(" · ");
  }

  /**
   * The stacks in a row's cells or, if it has none, that of its longest event.
   * @param {ReportRow} row
   * @returns {{title: string, stack: number}[]}
   */
  stacksOf(row) {
    const { sheet, cells, example } = row;
    const found = cells.flatMap((cell, index) => {
      if (!(cell instanceof Object) || (index + 1 < cells.length && repeatsPlace(sheet, index + 1))) return [];
      return [{ title: this.titleOf(row, index - Number(repeatsPlace(sheet, index))), stack: cell.stack }];
    });
    if (found.length > 0 || !example) return found;
    if (example.stack > 0) return [{ title: "Stack of that event", stack: example.stack }];
    const stack = this.dearestStack(example);
    return stack > 0 ? [{ title: `Most ${this.exploration.data.metrics[0].title} in that time`, stack }] : [];
  }

  /**
   * The function that a row names, or -1.
   * @param {ReportRow} row
   */
  namedFunction({ sheet, cells }) {
    const wanted = cells[sheet.columns.findIndex(({ key }) => key === "name")];
    return this.exploration.data.functions.findIndex(({ name, file }) => file >= 0 && (name === wanted || name.startsWith(`${wanted}(`)));
  }

  /**
   * Goes to the row's source.
   * @param {ReportRow} row
   */
  open(row) {
    const { exploration } = this;
    const frame = ownFrame(exploration, this.stacksOf(row)[0]?.stack ?? 0);
    if (frame) exploration.openCode(frame.function, { line: lineToOpen(exploration.data, frame) });
    else if (this.namedFunction(row) >= 0) exploration.openCode(this.namedFunction(row));
  }

  /**
   * Shows a stack in the call tree, under a metric in which it has a cost.
   * @param {number} stack
   */
  treeButton(stack) {
    const { exploration } = this;
    const { series, stacks, frames } = exploration.data;
    const metric = series.findIndex((each) => each.stack.includes(stack));
    const call = exploration.shownStack(stack);
    const choice = { metric, call, function: frames.function[stacks.frame[call]], root: 0, tab: "tree" };
    return metric < 0 ? "" : button("Show in the call tree", () => {
      const hasCost = metric === exploration.chosen.metric && exploration.nodesOf(call).length > 0;
      exploration.update(hasCost ? choice : { ...choice, range: null, processes: [], threads: [] });
    });
  }

  /** @param {{title: string, stack: number}} entry */
  stackSection({ title, stack }) {
    const { exploration } = this;
    const { data } = exploration;
    const frames = framesOf(exploration, stack);
    const items = frames.map((frame) => {
      const { label, name } = data.functions[frame.function];
      const link = button(label, () => exploration.openCode(frame.function, { line: lineToOpen(data, frame) }));
      link.className = `link ${exploration.isExternal(frame.function) ? "external" : ""}`;
      link.title = name;
      link.append(element("span", "external", describeLine(data, frame)));
      return element("li", "", link);
    });
    const text = () => frames.map((frame) => data.functions[frame.function].name + describeLine(data, frame)).join("\n");
    const actions = element("div", "actions", this.treeButton(stack), button("Copy", () => copyText(text())));
    return element("section", "", element("h3", "", title), element("ol", "frames", ...items), actions);
  }

  /** @param {ReportRow} row */
  actionsOf(row) {
    const { exploration } = this;
    const { example } = row;
    const named = this.namedFunction(row);
    const actions = element("div", "actions");
    if (example) actions.append(button("Show on the timeline", () => exploration.update(locate(exploration, example))));
    if (example && example.toUs > example.fromUs) {
      actions.append(button("Show its costs", () => exploration.update({ ...locate(exploration, example), root: 0, tab: "tree" })));
    }
    if (named >= 0) actions.append(button(`Open ${exploration.data.functions[named].label}`, () => exploration.openCode(named)));
    return actions;
  }

  /** @param {ReportRow} row */
  show(row) {
    const { exploration } = this;
    const { sheet, cells, example } = row;
    const fields = sheet.columns.flatMap((column, index) => {
      if (cells[index] === null || cells[index] instanceof Object || isHistogram(sheet, index)) return [];
      return [element("dt", "", headingOf(column) || "Note"), element("dd", "", formatCell(exploration, column, cells[index]))];
    });
    const length = example && example.toUs > example.fromUs ? `, for ${formatDuration(example.toUs - example.fromUs)}` : "";
    const when = example && `${exploration.data.threads[example.thread].name} at ${formatDuration(example.fromUs)}${length}`;
    this.frame.replaceChildren(
      element("section", "", element("h3", "", when ?? sheet.title), this.actionsOf(row)),
      ...this.stacksOf(row).map((entry) => this.stackSection(entry)),
      element("dl", "", ...fields),
    );
    this.frame.scrollTop = 0;
  }
}
