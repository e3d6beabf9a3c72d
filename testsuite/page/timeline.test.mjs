// The timeline, processes and the tabs of reports, on the experiments of page_stories.py.
import assert from "node:assert/strict";
import {
  bounds, cells, chosenCells, clickLane, lane, names, pixels, pointAt, report, row, scenario, state, stretches, tab, type, visit,
} from "./scenario.mjs";

const laneNames = (page) => page.locator("#lanes .lane-name").allTextContents();
const laneButton = (page, text) => lane(page, text).locator(".lane-name");
const press = (page, name) => page.getByRole("button", { name, exact: true }).first().click();

async function assertRange(page, from, to) {
  assert.deepEqual((await bounds(page)).map((text) => Number(text).toFixed(3)), [from.toFixed(3), to.toFixed(3)]);
}

scenario("2,000 processes are lanes in order of cost, of which few are elements", "build.html", async (page) => {
  const shown = (await laneNames(page)).slice(2);
  assert.deepEqual(shown.slice(0, 2), ["ld --threads", "cc … file1500.c"]);
  assert.ok(shown.length < 30);
  assert.equal(await lane(page, "file1500.c").locator("small").textContent(), "PID 2500 · 25.0 ms");
  assert.match(await laneButton(page, "file1500.c").getAttribute("title"), /cc -O2 -Wall -I\/a\/long\/path -c src\/file1500.c/);
  await visit(page, "processes=1900");
  assert.equal(await page.textContent('.lane-name[aria-pressed="true"]'), "cc … file1900.c");
  await clickLane(page, "Heap size", 0.01);
  assert.match(await page.textContent("#total"), /^Live at .*: 0 B$/);
});

scenario("any set of processes and threads can be selected in the lanes", "build.html", async (page) => {
  await page.$eval("#lanes-scroller", (scroller) => scroller.scrollTo(0, 0));
  await laneButton(page, "ld --threads").click();
  assert.equal(await page.textContent("#total"), "Total CPU: 60.0 ms");
  await laneButton(page, "file1500.c").click({ modifiers: ["Shift"] });
  assert.equal(await page.textContent("#total"), "Total CPU: 85.0 ms");
  await press(page, "Threads of ld --threads");
  assert.deepEqual((await laneNames(page)).slice(2, 6), ["ld --threads", "Thread 4", "Thread 3", "Thread 2"]);
  await laneButton(page, "Thread 3").click();
  await laneButton(page, "Thread 4").click({ modifiers: ["Shift"] });
  assert.equal(await page.textContent("#total"), "Total CPU: 50.0 ms");
  assert.equal((await state(page)).threads, "3-4");
});

scenario("the list of processes sorts, searches and selects", "build.html", async (page) => {
  await tab(page, "Processes");
  await page.fill("#search", "file19");
  assert.equal(await page.textContent("#process-total"), "111 processes: 111.0 ms");
  await press(page, "Select the matches");
  assert.equal((await state(page)).processes, "19,190-199,1900-1999");
  await press(page, "PID");
  assert.match((await names(page, "process-grid"))[0], /file1999.c$/);
  await row(page, "process-grid", "file1999.c").getByRole("checkbox").click();
  assert.equal(await page.textContent("#total"), "Total CPU: 110.0 ms");
});

scenario("the timeline folds, and leaves its room to the tree", "build.html", async (page) => {
  const height = async () => (await page.locator("#tree-grid").boundingBox()).height;
  const usual = await height();
  await page.click("#fold");
  assert.ok((await height()) > usual + 200);
  await page.click("#fold");
  await page.press("#divider", "ArrowDown");
  assert.ok((await height()) < usual);
});

scenario("a click on a sample's label selects that sample", "server.html", async (page) => {
  await clickLane(page, "Samples", 0.09, 10);
  await assertRange(page, 0, 0.1);
  await clickLane(page, "Samples", 0.101, 10);
  await assertRange(page, 0, 0.1);
});

scenario("a click on a thread's bar, and zooming out, keep the range", "server.html", async (page) => {
  await type(page, 0.02, 0.4);
  await clickLane(page, "Thread 1", 0.05);
  await page.click("#zoom");
  const [length, ruler] = await Promise.all(["#brush-length", "#ruler"].map((id) => page.locator(id).boundingBox()));
  assert.ok(length.y >= ruler.y + ruler.height);
  await page.click("#zoom-out");
  assert.equal((await state(page)).zoom, undefined);
  await assertRange(page, 0.02, 0.4);
});

scenario("bad bounds stay as typed, with the reason", "server.html", async (page) => {
  for (const [from, to, reason] of [["soon", "0.5", /number of seconds/], ["0.6", "0.5", /start before/], ["7", "8", /run ends at 1/]]) {
    await type(page, from, to);
    assert.match(await page.textContent("#range-problem"), reason);
    assert.equal(await page.inputValue("#from"), from);
  }
  await type(page, 0.1, 0.2);
  assert.equal(await page.textContent("#range-problem"), "");
});

scenario("many short spans do not look like a long one, and a label can be searched for", "server.html", async (page) => {
  const bars = async (title) => stretches(await pixels(lane(page, title).locator("canvas"), 37)).length;
  assert.equal(await bars("Thread 2"), 1);
  assert.ok((await bars("Thread 3")) > 50);
  await pointAt(page, "Thread 3", 0.45, 30);
  assert.match(await page.textContent("#tooltip"), /999 short spans/);
  await page.fill("#search", "/search");
  assert.equal(await page.textContent("#matches"), "1 bar");
  await page.press("#search", "Enter");
  await assertRange(page, 0.3, 0.6);
});

scenario("the serial phase ends where its thread does, and a button selects it", "serial.html", async (page) => {
  await tab(page, "Advice");
  assert.doesNotMatch(await page.textContent("#advice"), /time_select/);
  await press(page, "Select that time");
  await assertRange(page, 0, 1);
  assert.deepEqual(await names(page, "tree-grid"), ["<Total>", "main", "alone"]);
});

scenario("kernel events and power have lanes", "server.html", async (page) => {
  assert.equal(await lane(page, "sched_wakeup").locator("small").textContent(), "3 hits");
  assert.equal(stretches(await pixels(lane(page, "sched_wakeup").locator("canvas"), 18)).length, 2);
  await pointAt(page, "Power", 0.05);
  assert.match(await page.textContent("#tooltip"), /20.0 W/);
});

scenario("each rank has a lane with its calls, and a row of the MPI tab leads to the longest", "job.html", async (page) => {
  assert.deepEqual((await laneNames(page)).slice(1), ["rank 1: demo --fast", "rank 0: demo --fast"]);
  await pointAt(page, "rank 0", 0.06, 30);
  assert.match(await page.textContent("#tooltip"), /MPI_Barrier: 80.0 ms/);
  await tab(page, "MPI");
  assert.equal((await cells(page, "mpi-0"))[0][1], `${(1000 * report("-mpi", "job.erg").rows[0].mpitime).toFixed(1)} ms`);
  await press(page, "Show its costs");
  await assertRange(page, 0.02, 0.1);
  assert.match(await page.textContent("#selected"), /Thread 1/);
});

scenario("a lock's row has its holder, both stacks and its longest wait", "server.html", async (page) => {
  await tab(page, "Locks");
  assert.deepEqual((await cells(page, "locks-0"))[0].slice(0, 5), ["0x50", "mutex", "2", "140.0 ms", "100.0 ms"]);
  assert.deepEqual((await chosenCells(page, "locks-1")).slice(-2), ["1", "open_gate"]);
  assert.deepEqual(await page.locator("#locks .frames").allTextContents(), ["pass_gateserve", "open_gatemain"]);
  await press(page, "Show on the timeline");
  await assertRange(page, 0.131, 0.231);
  assert.match(await page.textContent("#locks .note code"), /^cdbx-print -time_select \S+ -thread_select 3 -locks server.er$/);
  await press(page, "Show in the call tree");
  assert.equal((await chosenCells(page, "tree-grid")).at(-1), "pass_gate");
});

scenario("spans have a histogram, and the slowest leads to its time and its dearest stack", "server.html", async (page) => {
  await tab(page, "Spans");
  const bins = await cells(page, "spans-0");
  assert.deepEqual(bins.map((bin) => bin.slice(1, 3)), [["50 us", "999"], ["200 ms", "0"], ["500 ms", "1"]]);
  assert.equal(await page.locator("#spans-0 .grid-row .bar").first().evaluate((bar) => bar.style.getPropertyValue("--share")), "100.0%");
  await row(page, "spans-3", "/search").click();
  assert.deepEqual(await page.locator("#spans .frames").allTextContents(), ["scanhandleserve"]);
  await press(page, "Show its costs");
  await assertRange(page, 0.3, 0.6);
  assert.deepEqual(await names(page, "tree-grid"), ["<Total>", "serve", "handle", "scan"]);
});

scenario("a race and a file each lead to their stack and their time", "server.html", async (page) => {
  await tab(page, "Races");
  assert.deepEqual(await page.locator("#races .frames").allTextContents(), ["count_hitserve", "reset_hitsmain"]);
  assert.equal(await page.locator("#races h3").last().textContent(), "Earlier access: write · By thread: 1");
  await press(page, "Show on the timeline");
  assert.equal(Number((await state(page)).moment).toFixed(3), "0.920");
  await tab(page, "I/O");
  await row(page, "io", "/data/rows").click();
  assert.deepEqual(await page.locator("#io .frames").allTextContents(), ["load_rowsmain"]);
  await press(page, "Show on the timeline");
  await assertRange(page, 0.94, 0.97);
});

scenario("the experiment's warnings are in sight as text, and lead to the stacks that they name", "server.html", async (page) => {
  assert.match(await page.innerText("#warnings"), /7 <b>samples<\/b> were lost/);
  await press(page, "<Truncated-stack>");
  assert.deepEqual((await chosenCells(page, "tree-grid")).slice(1, 2), ["9.0 ms"]);
});
