// The one state, and moving about in the views, on the experiments of page_stories.py.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { open } from "./browser.mjs";
import { cells, chosenCells, doubleClick, lane, names, pixels, row, scenario, state, stretches, tab, type, visit } from "./scenario.mjs";

const DEEP = "range=0.8-0.9";
const LEVEL = (number) => `ns::Visitor<...>::level${number}(...)`;
const WHOLE_LEVEL_59 = "ns::Visitor<std::vector<std::pair<int, long>>, std::allocator<int>>::level59(ns::Node const&, int)";

/** What a reader can see of the state. */
function look(page) {
  return page.evaluate(() => [
    document.documentElement.dataset.theme,
    ...[...document.querySelectorAll("#metric, #search, #from, #to")].map(({ value }) => value),
    ...[...document.querySelectorAll('#selection, [role="tab"][aria-selected="true"], #chosen-name')].map(({ textContent }) => textContent),
    document.querySelector("#external").checked,
  ]);
}

async function chooseMuch(page) {
  await page.selectOption("#metric", "heapalloccnt");
  await type(page, 0.25, 0.75);
  await lane(page, "Thread 3").locator(".lane-name").click();
  await page.getByRole("switch").uncheck();
  await tab(page, "Functions");
  await page.fill("#search", "hand");
}

scenario("Back, Forward, a reload and a link keep what was chosen", "server.html", async (page) => {
  await chooseMuch(page);
  await page.click("#theme");
  const [chosen, link] = [await look(page), await page.evaluate("location.hash.slice(1)")];
  assert.deepEqual(chosen.slice(0, 5), ["dark", "heapalloccnt", "0.25", "0.75", "hand"]);
  await page.evaluate("history.back()");
  await page.waitForSelector("#tree:not([hidden])");
  assert.equal(await page.inputValue("#from"), "0.25");
  await page.evaluate("history.forward()");
  await page.waitForSelector("#functions:not([hidden])");
  assert.deepEqual(await look(page), chosen);
  await page.reload();
  await page.waitForSelector('body[aria-busy="false"]');
  assert.deepEqual(await look(page), chosen);
  await page.goto("about:blank");
  await open(page, "server.html", link);
  assert.deepEqual(await look(page), chosen);
  await page.click("#theme");
});

scenario("whatever in an address does not fit the report is ignored", "server.html", async (page) => {
  const usual = await look(page);
  await visit(page, "tab=__proto__&metric=x&range=9-3&threads=0,77,x&function=99999&root=-1&frames=python&compares=on&moment=%");
  assert.deepEqual(await look(page), usual);
});

scenario("in an editor's frame it has its own Back, and the editor keeps its state", "server.html", async (page) => {
  const editor = "<script>acquireVsCodeApi = () => ({ getState: () => 'metric=sync', setState(state) { globalThis.kept = state; } })</script>";
  await page.goto("about:blank");
  await page.evaluate((srcdoc) => {
    document.body.append(Object.assign(document.createElement("iframe"), { srcdoc, sandbox: "allow-scripts", width: 1200, height: 900 }));
  }, readFileSync("server.html", "utf8").replace("<head>", `<head>${editor}`));
  const frame = page.frameLocator("iframe");
  await frame.locator('body[aria-busy="false"]').waitFor();
  assert.equal(await frame.locator("#metric").inputValue(), "sync");
  await tab(frame, "Functions");
  assert.equal(await frame.locator("body").evaluate(() => globalThis.kept), "tab=functions&metric=sync");
  await frame.locator("#back").press("Enter");
  assert.ok((await frame.locator("#tree").isVisible()) && (await frame.locator("#back").isDisabled()));
  await frame.locator("#forward").press("Enter");
  assert.ok(await frame.locator("#functions").isVisible());
});

scenario("every tab has the same chosen function", "server.html", async (page) => {
  await tab(page, "Functions");
  await row(page, "function-grid", "pass_time").click();
  await tab(page, "Call tree");
  assert.equal((await chosenCells(page, "tree-grid")).at(-1), "pass_time");
  await page.getByRole("button", { name: "Bottom-up" }).click();
  assert.equal((await chosenCells(page, "tree-grid")).at(-1), "pass_time");
  await tab(page, "Flame graph");
  assert.match(await page.textContent("#flame-status"), /^pass_time/);
  await tab(page, "Source");
  assert.equal(await page.textContent("#code-name"), "pass_time");
});

scenario("the switch for external code keeps the chosen call", "server.html", async (page) => {
  await page.fill("#search", "pass_time");
  await page.press("#search", "Enter");
  const chosen = await chosenCells(page, "tree-grid");
  assert.equal(chosen[1], "2.0 ms");
  await page.getByRole("switch").uncheck();
  assert.deepEqual(await chosenCells(page, "tree-grid"), chosen);
  await page.fill("#search", "sys_read");
  await page.getByRole("switch").check();
  await page.press("#search", "Enter");
  for (const name of ["[External Code]", "sys_read"]) {
    await page.getByRole("switch").click();
    assert.equal((await chosenCells(page, "tree-grid")).at(-1), name);
  }
});

scenario("a click follows a caller or a callee", "server.html", async (page) => {
  await tab(page, "Functions");
  await row(page, "function-grid", "scan").click();
  await row(page, "caller-grid", "handle").click();
  assert.equal((await chosenCells(page, "function-grid")).at(-1), "handle");
  await doubleClick(page, row(page, "callee-grid", "scan"));
  assert.equal(await page.textContent("#code-name"), "scan");
});

scenario("the hot path opens in one step, its deepest row can be read, and a row can be the root", "server.html", async (page) => {
  await visit(page, DEEP);
  await page.press("#tree-grid", "Home");
  await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("*");
  const deepest = page.locator('#tree-grid [aria-selected="true"] .wide');
  assert.equal(await deepest.textContent(), LEVEL(59));
  assert.ok(await deepest.evaluate((cell) => cell.scrollWidth <= cell.clientWidth && cell.getBoundingClientRect().right <= 1280));
  for (const key of ["ArrowUp", "r"]) await page.keyboard.press(key);
  assert.deepEqual(await names(page, "tree-grid"), [LEVEL(58), LEVEL(59)]);
  await page.getByRole("button", { name: "Bottom-up" }).click();
  assert.deepEqual((await names(page, "tree-grid")).slice(1, 2), [LEVEL(59)]);
});

scenario("a name is found as it is shown, stays chosen, and is copied whole", "server.html", async (page) => {
  await page.fill("#search", LEVEL(59));
  assert.equal(await page.textContent("#matches"), "1 call");
  await page.fill("#search", "");
  assert.equal((await chosenCells(page, "tree-grid")).at(-1), LEVEL(59));
  await page.click("#copy-name");
  await page.press("#search", "Control+v");
  assert.equal(await page.inputValue("#search"), WHOLE_LEVEL_59);
});

scenario("the flame graph counts a search and scrolls to it, and a double click there opens that box", "server.html", async (page) => {
  await visit(page, `tab=flame&${DEEP}`);
  await page.fill("#search", "level5");
  assert.equal(await page.textContent("#matches"), "1 of 11 calls");
  await page.press("#search", "Shift+Enter");
  assert.equal(await page.textContent("#matches"), "11 of 11 calls");
  const scrollTop = await page.$eval("#flame-scroller", (scroller) => scroller.scrollTop);
  assert.ok(scrollTop > 0);
  // Level 50 is below <Total> and main. The first click makes it the root, which moves the graph.
  await doubleClick(page, page.locator("#flame-canvas"), { x: 30, y: 52 * 20 + 10 - scrollTop });
  assert.equal(await page.textContent("#code-name"), LEVEL(50));
  assert.equal((await state(page)).root, undefined);
});

scenario("a metric that is zero says so in each view", "server.html", async (page) => {
  for (const [view, message] of [["flame", "#flame-message"], ["chart", "#chart-message"], ["tree", "#tree .empty"]]) {
    await visit(page, `tab=${view}&metric=mmapbytes`);
    assert.equal(await page.innerText(message), "Bytes mapped is zero for the whole run.");
  }
});

scenario("the stack chart has each wait where it was", "server.html", async (page) => {
  await visit(page, "tab=chart&metric=sync");
  const bars = stretches(await pixels(page.locator("#chart-canvas"), 23));
  assert.deepEqual(bars.map((bar) => bar.map((end) => end.toFixed(2))), [["0.13", "0.23"], ["0.24", "0.28"]]);
});

scenario("the stack chart goes to the range's busiest thread, and steps within its zoom", "server.html", async (page) => {
  await visit(page, "tab=chart");
  await page.selectOption("#chart-thread", "0");
  await type(page, 0.05, 0.6);
  assert.equal(await page.inputValue("#chart-thread"), "1");
  await page.focus("#chart-scroller");
  for (const key of ["+", "+", "ArrowRight"]) await page.keyboard.press(key);
  const { chartZoom, moment } = await state(page);
  assert.ok(chartZoom.startsWith("0.256") && moment.startsWith("0.301"), `${moment} in ${chartZoom}`);
  await visit(page, "tab=chart&chartZoom=0.5-0.55");
  await page.press("#chart-scroller", "ArrowRight");
  assert.equal(Number((await state(page)).moment).toFixed(2), "0.50");
});

scenario("the stack chart keeps its rows tall enough for names, and scrolls", "server.html", async (page) => {
  await visit(page, `tab=chart&${DEEP}`);
  await page.fill("#search", "level59");
  const scrollTop = await page.$eval("#chart-scroller", (scroller) => scroller.scrollTop);
  const y = 21 + 60 * 18 + 9 - scrollTop;
  assert.ok(scrollTop > 0 && new Set((await pixels(page.locator("#chart-canvas"), y)).slice(5, 150)).size > 5);
  await page.click("#chart-canvas", { position: { x: 100, y } });
  assert.equal((await chosenCells(page, "chart-stack"))[0], LEVEL(59));
  assert.ok((await cells(page, "chart-stack")).length > 20);
});

scenario("a narrow window shows the whole of the selection's total, and nothing sticks out", "server.html", async (page) => {
  await page.setViewportSize({ width: 420, height: 900 });
  for (const view of ["tree", "flame", "chart", "processes", "locks"]) {
    await visit(page, `tab=${view}&metric=heaplive&range=0.2-0.8&threads=1&function=4`);
    const isCut = (selector) => page.$eval(selector, (element) => element.scrollWidth > element.clientWidth);
    for (const selector of ["#selection", "html", "main"]) assert.ok(!(await isCut(selector)), `${selector} in ${view}`);
  }
});
