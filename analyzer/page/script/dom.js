// Elements and canvases. Text always goes in as text, never as markup: names come from the target.
"use strict";

/** @typedef {Node | string} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Content[]} children
 */
function element(tag, className, ...children) {
  const result = document.createElement(tag);
  result.className = className;
  result.append(...children);
  return result;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
function control(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
function part(id) {
  return control(id, HTMLElement);
}

/**
 * @param {string} label
 * @param {() => void} onclick
 */
function button(label, onclick) {
  return Object.assign(element("button", "cut", label), { onclick });
}

/**
 * Makes the buttons in a group exclusive.
 * @param {string} id
 * @param {string} value of the one that is pressed
 * @param {(value: string) => void} onChoose
 */
function showSegments(id, value, onChoose) {
  for (const each of part(id).querySelectorAll("button")) {
    each.ariaPressed = String(each.value === value);
    each.onclick = () => onChoose(each.value);
  }
}

/**
 * An editor's frame may not use navigator.clipboard, but the older command works everywhere.
 * @param {string} text
 */
function copyText(text) {
  /** @param {ClipboardEvent} event */
  const supply = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", supply);
  const isCopied = document.execCommand("copy");
  removeEventListener("copy", supply);
  part("copied").textContent = isCopied ? "Copied" : "The browser refused to copy";
}

/**
 * Follows a press of the main button until its release.
 * @param {HTMLElement} target
 * @param {(down: PointerEvent) => {drag(move: PointerEvent): void, end(hasDragged: boolean): void}} begin
 */
function bindDrag(target, begin) {
  const threshold = 4;
  target.onpointerdown = (down) => {
    if (down.button !== 0) return;
    const { drag, end } = begin(down);
    let hasDragged = false;
    target.setPointerCapture(down.pointerId);
    target.onpointermove = (move) => {
      hasDragged ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) >= threshold;
      if (hasDragged) drag(move);
    };
    // The browser cancels a touch that turns out to be a scroll, which is then no click.
    target.onpointerup = target.onpointercancel = ({ type }) => {
      target.onpointermove = target.onpointerup = target.onpointercancel = null;
      if (hasDragged || type === "pointerup") end(hasDragged);
    };
  };
}

/**
 * Runs the action for the key that was pressed, if there is one.
 * @param {HTMLElement} target
 * @param {Record<string, (event: KeyboardEvent) => void>} actions
 */
function bindKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

/**
 * Shows beside the pointer what `describe` says of the spot under it.
 * @param {HTMLElement} target
 * @param {(event: MouseEvent) => string} describe
 */
function bindTooltip(target, describe) {
  const tooltip = part("tooltip");
  const gap = 14;
  target.addEventListener("pointerleave", () => (tooltip.hidden = true));
  target.addEventListener("pointermove", (event) => {
    tooltip.textContent = event.buttons ? "" : describe(event);
    tooltip.hidden = !tooltip.textContent;
    tooltip.style.left = "0";
    const fitsBelow = event.clientY + gap + tooltip.offsetHeight < innerHeight;
    tooltip.style.top = `${event.clientY + (fitsBelow ? gap : -gap - tooltip.offsetHeight)}px`;
    tooltip.style.left = `${Math.min(event.clientX + gap, innerWidth - tooltip.offsetWidth - gap)}px`;
  });
}

/** @param {string} name of a variable in theme.css */
function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** A canvas must be drawn again if any of these changes. */
function canvasLook() {
  return [document.documentElement.dataset.theme, devicePixelRatio];
}

/** @typedef {{context: CanvasRenderingContext2D, width: number, height: number}} Surface */

/**
 * Clears a canvas and gives it one pixel for each of the screen's.
 * @param {HTMLCanvasElement} canvas
 * @returns {Surface}
 */
function surfaceOf(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11.5px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  return { context, width, height };
}

/** A canvas that stays in sight, over content that may be taller. */
class ScrollingCanvas {
  /**
   * @param {string} name with which the IDs of its parts start
   * @param {() => void} onScroll
   */
  constructor(name, onScroll) {
    this.scroller = part(`${name}-scroller`);
    this.canvas = control(`${name}-canvas`, HTMLCanvasElement);
    this.spacer = this.scroller.appendChild(element("div", ""));
    this.message = part(`${name}-message`);
    this.scroller.onscroll = onScroll;
  }

  /**
   * @param {number} height
   * @param {string} message shown in place of content, unless it is empty
   */
  setContent(height, message) {
    this.spacer.style.height = `${Math.max(0, height - this.scroller.clientHeight)}px`;
    this.message.textContent = message;
    this.message.hidden = !message;
  }

  /**
   * @param {number} top
   * @param {number} bottom
   */
  reveal(top, bottom) {
    const { scroller } = this;
    scroller.scrollTop = clamp(scroller.scrollTop, bottom - scroller.clientHeight, top);
  }
}

/**
 * Writes as much of `text` as fits in `width`.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
function drawLabel(context, text, x, y, width) {
  const padding = 4;
  const room = width - 2 * padding;
  if (room < 16) return;
  const needed = context.measureText(text).width;
  const shown = needed <= room ? text : `${text.slice(0, Math.max(0, Math.floor((text.length * room) / needed) - 2))}…`;
  if (shown === text || shown.length > 3) context.fillText(shown, x + padding, y, room);
}

/**
 * @param {number} value
 * @param {number} lowest
 * @param {number} highest
 */
function clamp(value, lowest, highest) {
  return Math.max(lowest, Math.min(value, highest));
}
