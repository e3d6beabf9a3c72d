// What the scenarios share: one tab, and ways to read and work the page in it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { URLSearchParams } from "node:url";
import { IS_FIREFOX, launch, newTab, open } from "./browser.mjs";

// Tall enough for every row of most tables to be in sight.
const HEIGHT = 1200;
const browser = await launch();
const { page, problems } = await newTab(browser, HEIGHT);
after(() => browser.close());

/** Goes to a state, as a link would. The page's own listener is the older, so it has run by then. */
export function visit(page, state) {
  return page.evaluate(`new Promise((resolve) => {
    addEventListener("popstate", () => resolve(), { once: true });
    location.hash = ${JSON.stringify(`${state}&unknown`)};
  })`);
}

export function scenario(title, file, steps) {
  test(title, async () => {
    if (page.viewportSize().height !== HEIGHT) await page.setViewportSize({ width: 1280, height: HEIGHT });
    await (page.url().split("#")[0].endsWith(`/${file}`) ? visit(page, "") : open(page, file));
    await steps(page);
    assert.deepEqual(problems.splice(0), []);
  });
}

export function report(...words) {
  return JSON.parse(execFileSync("cdbx-print", ["-printmode", "json", ...words], { stdio: "pipe", maxBuffer: Infinity }));
}

export const printed = (...words) => report(...words).rows;

/** The text of each cell of each row in sight, without the flag that advice puts after a name. */
export function cells(page, grid, which = "") {
  return page.$$eval(`#${grid} .grid-row${which}`, (rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent.replace(/!$/, ""))));
}

export async function chosenCells(page, grid) {
  return (await cells(page, grid, '[aria-selected="true"]'))[0];
}

export async function names(page, grid) {
  return (await cells(page, grid)).map((row) => row.at(-1));
}

export const tab = (page, name) => page.locator('[role="tab"]', { hasText: name }).press("Enter");
export const row = (page, grid, text) => page.locator(`#${grid} .grid-row`, { hasText: text }).first();
export const lane = (page, text) => page.locator(".lane", { hasText: text }).first();
export const number = (text) => Number.parseFloat(text.replaceAll(",", "") || "0");
export const picture = (page, canvas) => page.$eval(canvas, (element) => element.toDataURL());
export const state = async (page) => Object.fromEntries(new URLSearchParams(await page.evaluate("location.hash.slice(1)")));
export const bounds = async (page) => [await page.inputValue("#from"), await page.inputValue("#to")];

export async function type(page, from, to) {
  await page.fill("#to", String(to));
  await page.fill("#from", String(from));
  await page.press("#from", "Enter");
}

/** Moves the pointer to a time in a lane of a timeline that is not zoomed, `y` pixels below its top. */
export async function pointAt(page, title, seconds, y = 15) {
  const box = await lane(page, title).locator("canvas").boundingBox();
  const durationUs = await page.evaluate("globalThis.durationUs ??= loadData().then((data) => data.durationUs)");
  await page.mouse.move(box.x + (box.width * seconds * 1e6) / durationUs, box.y + y);
}

export async function clickLane(page, ...place) {
  await pointAt(page, ...place);
  await page.mouse.down();
  await page.mouse.up();
}

/** Firefox's driver makes two single clicks, so there the second is an event that counts as one would. */
export async function doubleClick(page, target, position = { x: 150, y: 10 }) {
  if (!IS_FIREFOX) return target.dblclick({ position });
  const { x, y } = await target.boundingBox();
  await target.click({ position });
  await page.evaluate(([clientX, clientY]) => {
    const second = new globalThis.MouseEvent("click", { clientX, clientY, detail: 2, bubbles: true });
    document.elementFromPoint(clientX, clientY).dispatchEvent(second);
  }, [x + position.x, y + position.y]);
}

/** The colour of each pixel in one row of a canvas, or "" where nothing is drawn. */
export function pixels(canvas, y) {
  return canvas.evaluate((element, y) => {
    const copy = new globalThis.OffscreenCanvas(element.width, 1).getContext("2d");
    copy.drawImage(element, 0, -y);
    const { data } = copy.getImageData(0, 0, element.width, 1);
    return Array.from({ length: element.width }, (_, x) => (data[4 * x + 3] ? data.slice(4 * x, 4 * x + 3).join() : ""));
  }, y);
}

/** The stretches of a row of pixels that are drawn, as fractions of its width. */
export function stretches(row) {
  const starts = [...row.keys()].filter((x) => row[x] && !row[x - 1]);
  const ends = [...row.keys()].filter((x) => row[x] && !row[x + 1]);
  return starts.map((start, index) => [start / row.length, (ends[index] + 1) / row.length]);
}
