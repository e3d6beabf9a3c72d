// Opens reports in the Chromium that CHROMIUM names.
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export function launch() {
  return chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-software-rasterizer", "--disable-quic"] });
}

/** A tab that is offline. Script errors, requests and dialogs are gathered in `problems`. */
export async function newTab(browser, height) {
  const page = await browser.newPage({ viewport: { width: 1280, height }, offline: true });
  const problems = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));
  page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
  return { page, problems };
}

export async function open(page, path) {
  await page.goto(pathToFileURL(path).href);
  await page.waitForSelector('body[aria-busy="false"]');
}

/** Drags across the timeline, between two fractions of its width. */
export async function drag(page, from, to) {
  const { x, y, width } = await page.locator("#brush").boundingBox();
  await page.mouse.move(x + from * width, y + 40);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + 40, { steps: 3 });
  await page.mouse.up();
}
