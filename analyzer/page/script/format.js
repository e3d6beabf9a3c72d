// Numbers as text.
"use strict";

const US_PER_S = 1e6;
const NS_PER_US = 1000;
const WHOLE_NUMBER = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const ONE_PLACE = new Intl.NumberFormat("en-US", { minimumFractionDigits: 1, maximumFractionDigits: 1 });

/**
 * @param {number} share
 * @param {number} whole
 */
function formatPercent(share, whole) {
  return `${(whole > 0 ? (100 * share) / whole : 0).toFixed(1)}%`;
}

/** @param {number} us */
function formatDuration(us) {
  if (us >= US_PER_S) return `${(us / US_PER_S).toFixed(3)} s`;
  return us >= 1000 ? `${(us / 1000).toFixed(1)} ms` : `${us > 0 && us < 10 && us % 1 ? us.toFixed(2) : Math.round(us)} µs`;
}

/**
 * A bare number, exact to the microsecond, as `time_select` takes it.
 * @param {number} us
 */
function formatSeconds(us) {
  return (us / US_PER_S).toFixed(6).replace(/\.?0+$/, "");
}

/** @param {number} bytes */
function formatBytes(bytes) {
  const units = ["B", "KB", "MB", "GB", "TB"];
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

/**
 * @param {Metric} metric
 * @param {number} value
 * @returns {string}
 */
function formatCost(metric, value) {
  if (value < 0) return `−${formatCost(metric, -value)}`;
  if (metric.unit === "ns") return `${ONE_PLACE.format(value / 1e6)} ms`;
  return metric.unit === "bytes" ? formatBytes(value) : WHOLE_NUMBER.format(value);
}

/**
 * As in cdbx-print, ~ marks a difference within noise.
 * @param {Metric} metric
 * @param {Difference} difference
 */
function formatChange(metric, { change, isSignificant }) {
  return change === 0 ? "0" : `${isSignificant ? "" : "~ "}${change > 0 ? "+" : ""}${formatCost(metric, change)}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
function formatCount(count, noun) {
  return `${WHOLE_NUMBER.format(count)} ${noun}${count === 1 ? "" : /(ch|s)$/.test(noun) ? "es" : "s"}`;
}

/** @param {string} path */
function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
