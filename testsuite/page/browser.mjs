// Opens reports in the browser that CHROMIUM or FIREFOX names.
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

export const IS_FIREFOX = Boolean(process.env.FIREFOX);

export function launch() {
  if (IS_FIREFOX) return firefox.launch({ channel: "moz-firefox", executablePath: process.env.FIREFOX });
  return chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-software-rasterizer", "--disable-quic"] });
}

/** A tab that is offline. Script errors, requests and dialogs are gathered in `problems`. */
export async function newTab(browser, height) {
  const page = await browser.newPage({ viewport: { width: 1280, height }, offline: !IS_FIREFOX });
  const problems = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));
  page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
  return { page, problems };
}

export async function open(page, path, state = "") {
  await page.goto(`${pathToFileURL(path).href}#${state}`);
  await page.waitForSelector('body[aria-busy="false"]');
}

/** Drags across the timeline or one of its lanes, between two fractions of its width. */
export async function drag(page, from, to, target = page.locator("#brush")) {
  const { x, y, width } = await target.boundingBox();
  await page.mouse.move(x + from * width, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + 10, { steps: 3 });
  await page.mouse.up();
}
