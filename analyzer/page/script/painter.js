// Draws calls as boxes, for the flame graph and the stack chart.
"use strict";

class FramePainter {
  /**
   * @param {Exploration} exploration
   * @param {CanvasRenderingContext2D} context
   * @param {Comparison | null} comparison if given, a box has the colour of its change
   */
  constructor(exploration, context, comparison) {
    this.exploration = exploration;
    this.context = context;
    this.comparison = comparison;
    this.tree = exploration.tree;
    this.matches = exploration.matches;
    this.lightness = themeValue("frame-lightness");
    this.colors = { text: themeValue("text"), accent: themeValue("accent"), onAccent: themeValue("on-accent") };
  }

  /**
   * The program's own functions have warm colours, and the system's cool ones.
   * @param {number} index
   */
  colorOfFunction(index) {
    const variation = (Math.imul(index, 0x9e3779b1) >>> 16) % 40;
    const isOwn = index !== TOTAL_FUNCTION && !this.exploration.isExternal(index);
    return isOwn ? `hsl(${8 + variation} 72% ${this.lightness})` : `hsl(${190 + variation} 28% ${this.lightness})`;
  }

  /** @param {Difference} difference */
  colorOfChange({ base, other, change, isSignificant }) {
    const saturation = isSignificant ? 25 + (70 * Math.abs(change)) / Math.max(base, other) : 0;
    return `hsl(${change > 0 ? 2 : 208} ${saturation}% ${this.lightness})`;
  }

  /**
   * @param {number} node
   * @param {{x: number, y: number, width: number, height: number}} box
   * @param {boolean} isChosen
   */
  paint(node, { x, y, width, height }, isChosen) {
    const { context, colors, comparison } = this;
    const index = this.tree.function[node];
    const isMatch = this.matches[index];
    if (isMatch) context.fillStyle = colors.accent;
    else if (comparison) context.fillStyle = this.colorOfChange(comparison.difference((costs) => costs.total[node], node === ROOT_NODE));
    else context.fillStyle = this.colorOfFunction(index);
    context.fillRect(x, y, width > 3 ? width - 1 : width, height - 1);
    context.fillStyle = isMatch ? colors.onAccent : colors.text;
    drawLabel(context, this.exploration.data.functions[index].label, x, y + height / 2, width);
    if (!isChosen) return;
    [context.strokeStyle, context.lineWidth] = [colors.text, 1.5];
    context.strokeRect(x + 0.75, y + 0.75, Math.max(0, width - 2.5), height - 2.5);
  }
}
