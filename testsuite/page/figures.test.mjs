// The page's figures against cdbx-print's, on the experiments of page_stories.py.
import assert from "node:assert/strict";
import { drag } from "./browser.mjs";
import { bounds, cells, clickLane, lane, names, number, pixels, printed, report, row, scenario, tab, type, visit } from "./scenario.mjs";

/** Whether a figure is `value`, in seconds, bytes or a count, to the precision that it shows. */
function isShown(text, value) {
  const unit = { ms: 1e-3, KB: 2 ** 10, MB: 2 ** 20 }[text.split(" ")[1]] ?? 1;
  return Math.abs(number(text) - value / unit) <= (text.includes(".") ? 0.053 : 0);
}

async function assertSameCosts(page, experiment, metric, settings) {
  const expected = printed(...settings, "-functions", experiment).filter((row) => row[`i.${metric}`] > 0);
  const shown = await cells(page, "function-grid");
  const context = `${metric} ${settings.join(" ")}: ${shown.join(" | ")}`;
  assert.ok(isShown((await page.textContent("#total")).split(": ")[1], expected[0]?.[`i.${metric}`] ?? 0), context);
  const wholeNames = await page.$$eval("#function-grid .grid-row .wide", (all) => all.map((cell) => cell.title));
  assert.ok(shown.length >= Math.min(expected.length - 1, 20), context);
  shown.forEach((figures, index) => {
    const { [`i.${metric}`]: total, [`e.${metric}`]: self } = expected.find(({ name }) => name === wholeNames[index]);
    assert.ok(isShown(figures[1], total) && isShown(figures[3], self), `${total} and ${self} for ${figures} in ${context}`);
  });
}

const EXPERIMENTS = [
  { name: "server", trials: 20, processes: 1, threads: 3 },
  { name: "build", trials: 10, processes: 2001, threads: 2003 },
  { name: "churn", trials: 6, processes: 1, threads: 2, metrics: ["sync", "syncn", "heapalloccnt", "heapleakbytes"] },
];

for (const { name, trials, processes, threads, metrics } of EXPERIMENTS) {
  scenario(`random selections of ${name} have cdbx-print's figures`, `${name}.html`, async (page) => {
    let seed = 1;
    const random = (count) => (seed = (seed * 48271) % 2147483647) % count;
    const someOf = (count) => {
      const first = 1 + random(count);
      return `${1 + random(count)},${first}-${first + random(count - first + 1)}`;
    };
    const offered = await page.$$eval("#metric option", (all) => all.map(({ value }) => value));
    const tried = metrics ?? offered.filter((each) => each !== "heaplive");
    const durationUs = Math.floor((await bounds(page))[1] * 1e6);
    for (let trial = 0; trial < trials; trial++) {
      const metric = tried[trial % tried.length];
      const range = [random(durationUs / 2 | 0), durationUs - random(durationUs / 2 | 0)].map((us) => (us / 1e6).toFixed(6)).join("-");
      const [kind, list] = [[], ["process", someOf(processes)], ["thread", someOf(threads)]][random(3)];
      await visit(page, `tab=functions&metric=${metric}&range=${range}&${kind === "process" ? "processes" : "threads"}=${list ?? ""}`);
      const settings = ["-time_select", (await bounds(page)).join("-"), ...(kind ? [`-${kind}_select`, list] : [])];
      await assertSameCosts(page, `${name}.er`, metric, settings);
    }
  });
}

scenario("with too many events to keep, a round range is exact and another says how it was widened", "churn.html", async (page) => {
  await visit(page, "tab=functions&metric=heapallocbytes");
  await type(page, 0.5, 0.99);
  assert.deepEqual(await bounds(page), ["0.5", "0.99"]);
  await assertSameCosts(page, "churn.er", "heapallocbytes", ["-time_select", "0.5-0.99"]);
  await type(page, 0.500001, 0.989999);
  assert.deepEqual(await bounds(page), ["0.5", "0.99"]);
  assert.match(await page.textContent("#selected"), /widened to whole slices of \d+ µs/);
});

for (const [name, selection, settings] of [
  ["churn", "", []],
  ["churn", "threads=2", ["-thread_select", "2"]],
  ["server", "", []],
  ["build", "processes=2", ["-process_select", "2"]],
  ["build", "threads=3", ["-thread_select", "3"]],
]) {
  scenario(`the heap's peak and its holders are cdbx-print's: ${name} ${selection}`, `${name}.html`, async (page) => {
    const { rows: [heap], peak } = report(...settings, "-heap", `${name}.er`);
    await visit(page, `tab=functions&metric=heaplive&${selection}`);
    assert.ok(isShown(/peak (.*)/.exec(await lane(page, "Heap size").textContent())[1], heap.peak_bytes));
    const shown = (await cells(page, "function-grid")).filter((figures) => number(figures[3]) > 0);
    assert.deepEqual(shown.map((figures) => figures[5]).sort(), peak.slice(1).map((holder) => holder.name).sort());
    for (const figures of shown) assert.ok(isShown(figures[3], peak.find((holder) => holder.name === figures[5]).bytes), String(figures));
  });
}

scenario("a click on the heap shows what held it then, and a drag what grew", "server.html", async (page) => {
  await type(page, 0.1, 0.2);
  await clickLane(page, "Heap size", 0.62);
  assert.deepEqual(await names(page, "tree-grid"), ["<Total>", "main", "setup"]);
  await clickLane(page, "Heap size", 0.652);
  assert.match(await page.textContent("#total"), /^Live at the peak \(650.0 ms\): 9.0 MB$/);
  assert.deepEqual(await names(page, "tree-grid"), ["<Total>", "main", "spike", "setup"]);
  await tab(page, "Flame graph");
  assert.match(await page.textContent("#flame-status"), /Total 9.0 MB/);
  await tab(page, "Functions");
  await drag(page, 0.68, 0.85, lane(page, "Heap size").locator("canvas"));
  assert.equal(await page.textContent("#total"), "Grew: 100.0 KB; other stacks shrank by 1.0 MB");
  assert.deepEqual(await names(page, "function-grid"), ["cache", "main"]);
});

scenario("a click on a span selects its thread as well as its time", "server.html", async (page) => {
  await clickLane(page, "Thread 2", 0.45, 30);
  for (const [metric, total] of [["heapalloccnt", "Allocations: 1"], ["sync", "Sync wait: 0.0 ms"]]) {
    await page.selectOption("#metric", metric);
    assert.equal(await page.textContent("#total"), total);
  }
});

for (const [name, inputs] of [["versions", ["old.er", "new.er"]], ["runs", ["old.erg", "new.erg"]]]) {
  scenario(`a comparison of ${name} has cdbx-print's figures and verdicts`, `${name}.html`, async (page) => {
    for (const [state, settings] of [["", []], ["range=0.05-0.7", ["-time_select", "0.05-0.7"]]]) {
      await visit(page, `tab=functions&${state}`);
      const expected = printed(...settings, "-compare", "on", "-functions", ...inputs).slice(1);
      const shown = await cells(page, "function-grid");
      assert.deepEqual(shown.map((figures) => figures.at(-1)).sort(), expected.map((each) => each.name).sort());
      for (const [, , , base, other, change, , name] of shown) {
        const wanted = expected.find((each) => each.name === name);
        assert.ok(isShown(base, wanted["base.e.totalcpu"]) && isShown(other, wanted["e.totalcpu"]), JSON.stringify(wanted));
        assert.equal(/^[+−]/.test(change), wanted["significant.e.totalcpu"], `${name}: ${change}`);
      }
    }
  });
}

scenario("the differential flame graph is red, blue and grey, and keeps what was removed", "versions.html", async (page) => {
  assert.equal((await row(page, "tree-grid", "removed").locator(".better").first().textContent()), "−100.0 ms");
  await tab(page, "Flame graph");
  const hues = (await pixels(page.locator("#flame-canvas"), 42)).filter(Boolean).map((color) => {
    const [red, , blue] = color.split(",").map(Number);
    return Math.abs(red - blue) < 5 ? "grey" : red > blue ? "red" : "blue";
  });
  // Of 1,105 ms on both sides, slower and added have 600, removed 100, and steady 405.
  for (const [hue, share] of [["red", 600], ["blue", 100], ["grey", 405]]) {
    assert.ok(Math.abs(hues.filter((each) => each === hue).length / hues.length - share / 1105) < 0.01, hue);
  }
  await page.getByRole("switch", { name: "Compare" }).uncheck();
  assert.equal(await page.textContent("#total"), "Total CPU: 1,105.0 ms");
});
