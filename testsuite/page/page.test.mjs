// The pages of real programs, as a reader would use them. test_page.py records those programs.
import assert from "node:assert/strict";
import { drag } from "./browser.mjs";
import { cells, chosenCells, names, number, picture, printed, row, scenario, tab, type, visit } from "./scenario.mjs";

const HOSTILE = "</script><img onerror=alert(1) src=x>";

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
  assert.equal(await page.textContent("#matches"), "1 call");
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
  assert.ok(await page.isDisabled("#flame-reset"));
  await visit(page, "tab=flame");
  assert.equal(await picture(page, "#flame-canvas"), whole);
});

scenario("the stack chart zooms, and a click shows that moment's stack", "pool.html", async (page) => {
  await tab(page, "Stack chart");
  await page.selectOption("#chart-thread", "0");
  const [whole, range] = [await picture(page, "#chart-canvas"), await page.textContent("#chart-range")];
  await page.focus("#chart-scroller");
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

scenario("it follows the system's theme and can leave it", "pool.html", async (page) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await page.waitForSelector('html[data-theme="dark"]');
  await page.click("#theme");
  assert.equal(await page.getAttribute("html", "data-theme"), "light");
  await page.emulateMedia({ colorScheme: "light" });
});

scenario("markup in names and labels stays text", "hostile.html", async (page) => {
  assert.ok((await page.textContent("#command")).includes(HOSTILE));
  await row(page, "tree-grid", HOSTILE).dblclick();
  assert.equal(await page.textContent("#code-name"), HOSTILE);
  for (const name of ["Call tree", "Functions", "Flame graph", "Stack chart", "Threads", "Locks", "Advice"]) await tab(page, name);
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

scenario("advice opens the line that it names, wherever the source last was", "pool.html", async (page) => {
  await row(page, "tree-grid", "is_prime").dblclick();
  await page.keyboard.press("Home");
  await tab(page, "Advice");
  const link = page.getByRole("button", { name: /^Open is_prime/ });
  const [, line] = /:(\d+)$/.exec(await link.textContent());
  await link.click();
  assert.equal((await chosenCells(page, "source-grid"))[4], `!${line}`);
});

scenario("the source follows the metric's dearest line, and the keys go on from it", "listing.html", async (page) => {
  await visit(page, "metric=heapalloccnt&tab=functions");
  await row(page, "function-grid", "fill").dblclick();
  assert.match((await chosenCells(page, "source-grid")).at(-1), /many small/);
  await page.selectOption("#metric", "heapallocbytes");
  const hot = await chosenCells(page, "source-grid");
  assert.match(hot.at(-1), /one large/);
  await page.press("#source-grid", "ArrowDown");
  assert.equal(number((await chosenCells(page, "source-grid"))[4]), number(hot[4]) + 1);
});

scenario("a function that is inlined into itself has its allocating line and its callers", "listing.html", async (page) => {
  await visit(page, "metric=heapalloccnt&tab=functions");
  await row(page, "function-grid", "make_text").click();
  assert.deepEqual(await names(page, "caller-grid"), ["main"]);
  await page.click("#open-source");
  assert.match((await chosenCells(page, "source-grid")).at(-1), /allocates the text/);
});

scenario("source text can be selected by dragging, without its figures", "listing.html", async (page) => {
  await visit(page, "metric=heapalloccnt&tab=functions");
  await row(page, "function-grid", "fill").dblclick();
  const [first, last] = await Promise.all(["many small", "one large"].map((text) => row(page, "source-grid", text).locator(".text").boundingBox()));
  await page.mouse.move(first.x + 9, first.y + 10);
  await page.mouse.down();
  await page.mouse.move(last.x + 600, last.y + 10, { steps: 2 });
  await page.mouse.up();
  assert.match(await page.evaluate("getSelection().toString()"), /^ *kept = malloc\(8\);.*\n+ *kept = malloc\(1 << 16\);.*\n*$/);
  await page.evaluate("getSelection().removeAllRanges()");
});

scenario("long outer functions do not crowd out the instructions of a dear one", "outer.html", async (page) => {
  await visit(page, "metric=heapallocbytes&tab=code&listing=assembly");
  assert.equal(await page.textContent("#code-name"), "leaf");
  assert.ok((await cells(page, "assembly-grid")).some((cells) => cells.at(-1).includes("malloc")));
});

scenario("a deadlock leads to each stack, its source and its moment", "orders.html", async (page) => {
  await tab(page, "Deadlocks");
  await row(page, "deadlocks-0", /journal.*accounts/).click();
  assert.deepEqual((await page.locator("#deadlocks h3").allTextContents()).slice(1), ["Taken in", "Asked for in"]);
  await page.getByRole("button", { name: "Show on the timeline" }).click();
  assert.ok(await page.isVisible("#moment"));
  assert.match(await page.textContent("#selected"), /Thread \d/);
  await page.locator("#deadlocks .frames").last().getByRole("button", { name: /^backward/ }).click();
  assert.match((await chosenCells(page, "source-grid")).at(-1), /backward wants/);
});

scenario("a narrow window keeps every tab and the names in sight", "hostile.html", async (page) => {
  await page.setViewportSize({ width: 420, height: 900 });
  await tab(page, "Functions");
  for (const selector of ["#tabs button:last-child", "#function-grid .grid-row:first-child .wide"]) {
    const { x, width } = await page.locator(selector).boundingBox();
    assert.ok(x + width <= 420, `${selector} ends at ${x + width}`);
  }
});
