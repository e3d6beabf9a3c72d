// Time along the width of a canvas.
"use strict";

const AXIS_HEIGHT = 21;
const SHORTEST_VIEW_US = 100;
const ZOOM_STEP = 2;

class TimeAxis {
  /**
   * @param {TimeRange} range
   * @param {number} width
   */
  constructor({ fromUs, toUs }, width) {
    this.fromUs = fromUs;
    this.toUs = toUs;
    this.width = width;
    this.usPerPixel = (toUs - fromUs) / Math.max(width, 1);
  }

  /** @param {number} us */
  xOf(us) {
    return (us - this.fromUs) / this.usPerPixel;
  }

  /** @param {number} x */
  timeAt(x) {
    return clamp(Math.round(this.fromUs + x * this.usPerPixel), this.fromUs, this.toUs);
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    const roughUs = Math.max(1, 90 * this.usPerPixel);
    const power = 10 ** Math.floor(Math.log10(roughUs));
    const stepUs = power * ([1, 2, 5].find((factor) => factor * power >= roughUs) ?? 10);
    const places = Math.max(0, -Math.floor(Math.log10(stepUs / US_PER_S) + 1e-9));
    context.fillStyle = themeValue("muted");
    for (let us = Math.ceil(this.fromUs / stepUs) * stepUs; us < this.toUs; us += stepUs) {
      const x = Math.round(this.xOf(us));
      context.fillRect(x, AXIS_HEIGHT - 6, 1, 6);
      const label = `${(us / US_PER_S).toFixed(places)} s`;
      if (x + 4 + context.measureText(label).width < this.width) context.fillText(label, x + 4, AXIS_HEIGHT / 2);
    }
  }
}

/**
 * A range of that start and length, moved as far as needed to lie within `limits`.
 * @param {number} fromUs
 * @param {number} lengthUs
 * @param {TimeRange} limits
 * @returns {TimeRange}
 */
function rangeWithin(fromUs, lengthUs, limits) {
  const length = Math.round(Math.min(Math.max(lengthUs, SHORTEST_VIEW_US), limits.toUs - limits.fromUs));
  const start = Math.round(clamp(fromUs, limits.fromUs, limits.toUs - length));
  return { fromUs: start, toUs: start + length };
}

/**
 * @param {TimeRange} range
 * @param {number} factor by which it gets longer
 * @param {number} fixedUs stays where it is
 * @param {TimeRange} limits
 * @returns {TimeRange | null} null if it fills the limits
 */
function zoomedRange({ fromUs, toUs }, factor, fixedUs, limits) {
  const range = rangeWithin(fixedUs - (fixedUs - fromUs) * factor, (toUs - fromUs) * factor, limits);
  return range.toUs - range.fromUs < limits.toUs - limits.fromUs ? range : null;
}

/** @param {WheelEvent} event */
function zoomOfWheel({ deltaY }) {
  return ZOOM_STEP ** clamp(deltaY / 200, -1, 1);
}
