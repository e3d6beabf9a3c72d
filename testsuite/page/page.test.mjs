// Uses the page as a reader would. test_page.py makes the experiments and runs this beside them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after, test } from "node:test";
import { drag, launch, newTab, open } from "./browser.mjs";

const HOSTILE = "</script><img onerror=alert(1) src=x>";

// Tall enough for every row of the tutorial's tables to be in sight.
const browser = await launch();
const { page, problems } = await newTab(browser, 1200);
after(() => browser.close());

/** Undoes the choices of the scenario before, which costs far less than loading the page again. */
function reset() {
  const search = document.getElementById("search");
  search.value = "";
  search.oninput();
  document.getElementById("external").checked = true;
  document.getElementById("external").onchange();
  for (const button of ["#clear", "#direction button", "#tabs button"]) document.querySelector(button).click();
}

function scenario(title, file, steps) {
  test(title, async () => {
    await (page.url().endsWith(file) ? page.evaluate(reset) : open(page, file));
    await steps(page);
    assert.deepEqual(problems.splice(0), []);
  });
}

function printed(...words) {
  return JSON.parse(execFileSync("cdbx-print", ["-printmode", "json", ...words], { stdio: "pipe" })).rows;
}

/** The text of each cell of each row in sight. */
function cells(page, grid) {
  return page.$$eval(`#${grid} .grid-row`, (rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent)));
}

async function names(page, grid) {
  return (await cells(page, grid)).map((row) => row.at(-1).replace(/!$/, ""));
}

const tab = (page, name) => page.locator('[role="tab"]', { hasText: name }).press("Enter");
const row = (page, grid, text) => page.locator(`#${grid} .grid-row`, { hasText: text }).first();
const number = (text) => Number.parseFloat(text.replaceAll(",", "") || "0");
const picture = (page, canvas) => page.$eval(canvas, (element) => element.toDataURL());

function assertMs(text, seconds) {
  assert.ok(Math.abs(number(text) - 1000 * seconds) < 0.051, `${text} is not ${seconds} s`);
}

async function assertSameFunctions(page, ...settings) {
  await tab(page, "Functions");
  const expected = printed(...settings, "-functions", "pool.er").slice(1);
  const [shown, shownNames] = [await cells(page, "function-grid"), await names(page, "function-grid")];
  assert.deepEqual([...shownNames].sort(), expected.map(({ name }) => name).sort());
  for (const { name, "i.totalcpu": total, "e.totalcpu": self } of expected) {
    assertMs(shown[shownNames.indexOf(name)][1], total);
    assertMs(shown[shownNames.indexOf(name)][3], self);
  }
}

async function type(page, from, to) {
  await page.fill("#to", String(to));
  await page.fill("#from", String(from));
  await page.press("#from", "Enter");
}

scenario("its numbers are cdbx-print's, whatever is selected", "pool.html", async (page) => {
  await assertSameFunctions(page);
  await drag(page, 0.2, 0.9);
  const [from, to] = [await page.inputValue("#from"), await page.inputValue("#to")];
  assert.ok(Math.abs(to / from - 4.5) < 0.1);
  assert.match(await page.textContent("#brush-length"), /^[\d.]+ m?s$/);
  await assertSameFunctions(page, "-time_select", `${from}-${to}`);
  await page.getByRole("switch").uncheck();
  await assertSameFunctions(page, "-time_select", `${from}-${to}`, "-external", "hide");
  await page.getByRole("switch").check();
  await page.click("#clear");
  await page.getByRole("button", { name: /^Thread 2\b/ }).click();
  await assertSameFunctions(page, "-thread_select", "2");
});

scenario("each peak of the tutorial has its own call tree", "pool.html", async (page) => {
  const stop = printed("-samples", "pool.er").find(({ label }) => label?.includes("run_on_pool"));
  const end = await page.inputValue("#to");
  await type(page, 0, stop.time_seconds.toFixed(6));
  const serial = await names(page, "tree-grid");
  assert.ok(serial.includes("run_serially") && !serial.includes("pool_worker"));
  await type(page, stop.time_seconds.toFixed(6), end);
  const parallel = await names(page, "tree-grid");
  assert.ok(parallel.includes("pool_worker") && !parallel.includes("run_serially"));
});

scenario("the switch folds external code", "pool.html", async (page) => {
  assert.ok((await cells(page, "tree-grid")).some((cells) => cells[4] === "libc.so.6"));
  await page.getByRole("switch").uncheck();
  const rows = await cells(page, "tree-grid");
  assert.ok(rows.some((cells) => cells[4] === "1 module" && cells[5] === "[External Code]"));
  assert.ok(!rows.some((cells) => cells[4] === "libc.so.6"));
});

scenario("a search reveals its matches, top-down and bottom-up", "pool.html", async (page) => {
  await page.focus("#tree-grid");
  await page.keyboard.press("Home");
  await page.keyboard.press("ArrowLeft");
  assert.deepEqual(await names(page, "tree-grid"), ["<Total>"]);
  await page.keyboard.press("/");
  await page.keyboard.type("RUN_SER");
  assert.equal(await page.textContent("#tree-matches"), "1 match");
  assert.equal(await page.textContent('#tree-grid [aria-selected="true"] mark'), "run_ser");
  await page.getByRole("button", { name: "Bottom-up" }).click();
  const upwards = await names(page, "tree-grid");
  assert.ok(upwards.indexOf("process_blocks") < upwards.indexOf("run_serially"));
  assert.ok(["is_prime", "count_collatz_steps"].includes(upwards[1]));
});

scenario("the function list sorts, and shows callers and callees", "pool.html", async (page) => {
  await tab(page, "Functions");
  await page.getByRole("button", { name: "Function", exact: true }).click();
  const sorted = await names(page, "function-grid");
  assert.deepEqual(sorted, [...sorted].sort());
  await row(page, "function-grid", "process_blocks").click();
  assert.deepEqual((await names(page, "caller-grid")).sort(), ["pool_worker", "run_serially"]);
  assert.deepEqual((await names(page, "callee-grid")).sort(), ["count_collatz_steps", "count_primes"]);
});

scenario("a double click opens the source and the assembly, with costs and advice", "pool.html", async (page) => {
  await row(page, "tree-grid", "is_prime").dblclick();
  assert.equal(await page.textContent("#code-name"), "is_prime");
  const division = (await cells(page, "source-grid")).find((cells) => cells.at(-1).includes("number % divisor"));
  const expected = printed("-source", "is_prime", "pool.er").find(({ source }) => source.includes("number % divisor"));
  assertMs(division[1], expected["i.totalcpu"]);
  assert.equal(division[4], `!${expected.line}`);
  assert.match(await page.textContent("#code-advice"), /A division is hot/);
  await page.getByRole("button", { name: "Both" }).click();
  assert.ok(await page.isVisible("#source-grid"));
  const shown = await cells(page, "assembly-grid");
  const instructions = printed("-asm", "is_prime", "pool.er");
  assert.deepEqual(shown.map((cells) => cells.at(-1)), instructions.map(({ instruction }) => instruction));
  instructions.forEach((instruction, index) => assertMs(shown[index][1], instruction["i.totalcpu"]));
});

scenario("the flame graph zooms by pointer and by keyboard", "pool.html", async (page) => {
  await tab(page, "Flame graph");
  const whole = await picture(page, "#flame-canvas");
  await page.click("#flame-canvas", { position: { x: 20, y: 30 } });
  assert.notEqual(await picture(page, "#flame-canvas"), whole);
  await page.keyboard.press("ArrowUp");
  assert.match(await page.textContent("#flame-status"), /^<Total>.*100\.0%/);
  assert.equal(await picture(page, "#flame-canvas"), whole);
});

scenario("the stack chart zooms, and a click shows that moment's stack", "pool.html", async (page) => {
  await tab(page, "Stack chart");
  await page.selectOption("#chart-thread", "0");
  const [whole, range] = [await picture(page, "#chart-canvas"), await page.textContent("#chart-range")];
  await page.focus("#chart-canvas");
  for (let i = 0; i < 5; i++) await page.keyboard.press("ArrowRight");
  const stack = await names(page, "chart-stack");
  assert.ok(stack.indexOf("run_serially") >= 0 && stack.indexOf("run_serially") < stack.indexOf("main"));
  await page.keyboard.press("+");
  assert.notEqual(await page.textContent("#chart-range"), range);
  await page.keyboard.press("-");

  // Where the thread was running depends on the scheduler, so look for a spot with a tooltip.
  const { x: left, y } = await page.locator("#chart-canvas").boundingBox();
  let x = left;
  do await page.mouse.move((x += 30), y + 25);
  while ((await page.textContent("#tooltip")) !== "_start" && x < 1280);
  await page.mouse.click(x, y + 25);
  assert.equal(await page.textContent('#chart-stack [aria-selected="true"]'), "_start");
  assert.notEqual(await picture(page, "#chart-canvas"), whole);
});

scenario("the timeline selects and zooms by keyboard", "pool.html", async (page) => {
  const whole = await picture(page, ".lane canvas");
  await page.focus("#brush");
  for (const key of ["ArrowRight", "ArrowRight", "Shift+ArrowRight", "Enter"]) await page.keyboard.press(key);
  assert.ok(Math.abs((await page.inputValue("#to")) / (await page.inputValue("#from")) - 3) < 0.01);
  assert.notEqual(await picture(page, ".lane canvas"), whole);
  await page.keyboard.press("Escape");
  assert.equal(await picture(page, ".lane canvas"), whole);
});

scenario("lanes go by rank and process, with idle threads last", "pool.html", async (page) => {
  const threads = [[1, 0], [0, 1], [0, 2], [0, 1]].map(([rank, process]) => ({ rank, process }));
  const data = { threads, series: [{ thread: [0, 2, 3], value: [9, 5, 1] }], spans: [], waits: [] };
  assert.deepEqual(await page.evaluate(`groupThreads(${JSON.stringify(data)})`), [[3], [2], [0], [1]]);
});

scenario("it follows the system's theme and can leave it", "pool.html", async (page) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await page.waitForSelector('html[data-theme="dark"]');
  await page.click("#theme");
  assert.equal(await page.getAttribute("html", "data-theme"), "light");
});

scenario("markup in names and labels stays text", "hostile.html", async (page) => {
  assert.ok((await page.textContent("#command")).includes(HOSTILE));
  await row(page, "tree-grid", HOSTILE).dblclick();
  assert.equal(await page.textContent("#code-name"), HOSTILE);
  for (const name of ["Call tree", "Functions", "Flame graph", "Stack chart", "Advice"]) await tab(page, name);
  assert.equal(await page.locator("img").count(), 0);
});

scenario("without debug information, the instructions stand in for the source", "hostile.html", async (page) => {
  await row(page, "tree-grid", HOSTILE).dblclick();
  assert.match(await page.innerText("#code-note"), /no debug information/);
  assert.ok((await page.isVisible("#assembly-grid")) && !(await page.isVisible("#source-grid")));
});

scenario("it has other metrics, their lanes, and warnings in sight", "hostile.html", async (page) => {
  assert.match(await page.innerText("#warnings"), /too thin/);
  assert.match(await page.textContent("#lanes"), /Heap size.*Samples.*Thread 2 \(<img src=x>\)/);
  const { x, y, width } = await page.locator(".lane", { hasText: "Thread 2" }).locator("canvas").boundingBox();
  const { waits, durationUs } = await page.evaluate("loadData().then(({ waits, durationUs }) => ({ waits, durationUs }))");
  const wait = waits.find(({ name }) => name.includes("gate"));
  await page.mouse.move(x + (width * (wait.fromUs + wait.toUs)) / 2 / durationUs, y + 3);
  assert.match(await page.textContent("#tooltip"), /Waiting for mutex gate/);
  await page.selectOption("#metric", "heapleakcnt");
  await tab(page, "Functions");
  assert.equal((await cells(page, "function-grid")).find((cells) => cells[5] === "leak")[1], "100");
});

scenario("a range has its part of a wait that outlasts it", "hostile.html", async (page) => {
  const [wait] = await page.evaluate("loadData().then(({ waits }) => waits)");
  const [from, to] = [0.4, 0.6].map((share) => Math.round(wait.fromUs + share * (wait.toUs - wait.fromUs)) / 1e6);
  await page.selectOption("#metric", "syncn");
  await type(page, from, to);
  assert.equal((await cells(page, "tree-grid"))[0][1], "1");
  await page.selectOption("#metric", "sync");
  const shown = number((await cells(page, "tree-grid"))[0][1]);
  const [total] = printed("-time_select", `${from}-${to}`, "-functions", "test.1.er");
  assert.ok(shown > 0 && Math.abs(shown - 1000 * total["i.sync"]) < 0.01 * shown + 0.1, `${shown} is not ${total["i.sync"]}`);
});

scenario("a narrow window keeps every tab and the names in sight", "hostile.html", async (page) => {
  await page.setViewportSize({ width: 420, height: 900 });
  await tab(page, "Functions");
  for (const selector of ["#tabs button:last-child", "#function-grid .grid-row:first-child .wide"]) {
    const { x, width } = await page.locator(selector).boundingBox();
    assert.ok(x + width <= 420, `${selector} ends at ${x + width}`);
  }
});
