// Opens reports in the Chromium that CHROMIUM names.
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export function launch() {
  return chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
}

/** Opens a report offline. Script errors, requests and dialogs are gathered in `problems`. */
export async function open(browser, path, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, offline: true, ...options });
  const url = pathToFileURL(path).href;
  const problems = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url() === url || problems.push(request.url()));
  page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
  await page.goto(url);
  await page.waitForSelector('body[aria-busy="false"]');
  return { page, problems };
}

/** Drags across the timeline, between two fractions of its width. */
export async function drag(page, from, to) {
  const { x, y, width } = await page.locator("#brush").boundingBox();
  await page.mouse.move(x + from * width, y + 40);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + 40, { steps: 3 });
  await page.mouse.up();
}
