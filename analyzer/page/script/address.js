// Where the state is kept between one change and the next, so that reloading and going back work.
"use strict";

const ADDRESS_RETRY_MS = 1000;

/**
 * @typedef {{read(): string, write(text: string, isStep: boolean): void}} Address
 * @typedef {{getState(): unknown, setState(state: string): void}} EditorApi
 */

/** The part of the page's address after the #. */
class BrowserAddress {
  /** @param {() => void} onMove */
  constructor(onMove) {
    this.retry = 0;
    addEventListener("popstate", () => {
      clearTimeout(this.retry);
      onMove();
    });
  }

  read() {
    return location.hash.slice(1);
  }

  /**
   * A browser ignores or refuses changes that come too fast, as they do while a key is held down.
   * @param {string} text
   * @param {boolean} isStep whether Back should return to the state before it
   */
  write(text, isStep) {
    clearTimeout(this.retry);
    if (text === this.read()) return;
    try {
      history[isStep ? "pushState" : "replaceState"](null, "", `#${text}`);
    } catch {
      // The test below notices.
    }
    if (text !== this.read()) this.retry = setTimeout(() => this.write(text, isStep), ADDRESS_RETRY_MS);
  }
}

/** For a page inside an editor or a frame, which has no address of its own: two buttons. */
class OwnAddress {
  /**
   * @param {() => void} onMove
   * @param {EditorApi | undefined} editor keeps the state while the page is unloaded
   */
  constructor(onMove, editor) {
    this.editor = editor;
    this.steps = [String(editor?.getState() ?? "")];
    this.position = 0;
    part("history").hidden = false;
    for (const [id, step] of /** @type {const} */ ([["back", -1], ["forward", 1]])) {
      part(id).onclick = () => {
        this.position += step;
        onMove();
      };
    }
    this.write(this.read(), false);
  }

  read() {
    return this.steps[this.position];
  }

  /**
   * @param {string} text
   * @param {boolean} isStep
   */
  write(text, isStep) {
    if (isStep && text !== this.read()) this.steps.length = ++this.position;
    this.steps[this.position] = text;
    this.editor?.setState(text);
    control("back", HTMLButtonElement).disabled = this.position === 0;
    control("forward", HTMLButtonElement).disabled = this.position === this.steps.length - 1;
  }
}

/**
 * @param {() => void} onMove called when the reader goes back or forward
 * @returns {Address}
 */
function openAddress(onMove) {
  const { acquireVsCodeApi } = /** @type {{acquireVsCodeApi?: () => EditorApi}} */ (globalThis);
  const isOwn = acquireVsCodeApi || !["file:", "http:", "https:"].includes(location.protocol);
  return isOwn ? new OwnAddress(onMove, acquireVsCodeApi?.()) : new BrowserAddress(onMove);
}
