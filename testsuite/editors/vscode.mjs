// Debugs words.cc in VS Code, as served by code-server, with no launch.json.
// usage: node vscode.mjs URL FOLDER [SCREENSHOT], with the server's password in PASSWORD
import assert from "node:assert/strict";
import { launch } from "../page/browser.mjs";

const [url, folder, screenshot] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1280, height: 680 } });
page.setDefaultTimeout(120_000);

/** Types into the box at the top, and takes the entry that shows `wanted`. */
async function quickOpen(typed, wanted) {
  await page.keyboard.press("F1");
  await page.locator(".quick-input-box input").fill(typed);
  await page.locator(".quick-input-list .monaco-list-row", { hasText: wanted }).first().click();
  await page.locator(".quick-input-widget").waitFor({ state: "hidden" });
}

const command = (name) => quickOpen(`>${name}`, name);
const line = (text) => page.locator(".editor-instance .view-line", { hasText: text });
const variable = (text) => page.locator(".debug-variables .monaco-list-row", { hasText: text });
const inStatusBar = (text) => page.locator(".statusbar", { hasText: text }).waitFor();

/** The text that a decoration puts after a line. */
function costOf(text) {
  return line(text).locator('[class*="TextEditorDecorationType"]').last().evaluate((span) => span.ownerDocument.defaultView.getComputedStyle(span, "::after").content);
}

try {
  await page.request.post(`${url}/login`, { form: { password: process.env.PASSWORD } });
  await page.goto(`${url}/?folder=${folder}`);
  await page.locator(".explorer-item", { hasText: "words.cc" }).dblclick();
  await line(/int\spears/).click();
  await command("cdbx: Start or Stop Collection");
  await inStatusBar("collects from the next run");
  await page.keyboard.press("F9");
  await page.locator(".codicon-debug-breakpoint").first().waitFor();
  await page.keyboard.press("F5");
  await page.locator(".debug-call-stack .stack-frame", { hasText: /main.*words.cc.*23/ }).waitFor();

  for (const pane of ["Watch", "Call Stack"]) {
    await page.locator(".pane-header .title", { hasText: pane }).click();
  }
  await variable(/^counts/).click();
  await variable(/"pear".*2/).last().waitFor();
  assert.equal(await variable(/^\[.*"(apple|fig|pear)"/).count(), 3);
  await inStatusBar("CPU");
  const milliseconds = Number((await costOf(/sum\s\+=/)).match(/([\d.]+)\sms/)[1]);
  assert.ok(milliseconds > 400 && milliseconds < 600, `the line took ${milliseconds} of 500 ms`);
  if (screenshot) {
    await page.mouse.move(0, 0);
    await page.screenshot({ path: screenshot });
  }

  await page.keyboard.press("F10");
  await inStatusBar("Ln 24");
  await variable(/^pears.*2$/).waitFor();
  await page.keyboard.press("F5");
  await page.locator(".debug-toolbar").waitFor({ state: "hidden" });
  await command("Terminal: Focus Terminal");
  await page.locator(".xterm-rows", { hasText: /2\spears/ }).waitFor();

  await command("cdbx: Open Report");
  await page.frameLocator("iframe.webview").frameLocator("#active-frame").getByText("checksum").first().waitFor();
} catch (error) {
  console.error(await page.locator("body").innerText());
  throw error;
} finally {
  await browser.close();
}
