// A Python program's page. test_python_profiles.py makes it, with what cdbx-print says of it.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { launch, newTab, open } from "./browser.mjs";

const expected = JSON.parse(readFileSync("expected.json", "utf8"));
const browser = await launch();
const { page, problems } = await newTab(browser, 1200);
after(() => browser.close());

async function assertShows(frames) {
  const rows = await page.$$eval("#function-grid .grid-row", (all) =>
    all.map((row) => [...row.children].map((cell) => cell.textContent)),
  );
  assert.ok(rows.length > 5);
  for (const row of rows) {
    const [total, self] = [row[1], row[3]].map((text) => Number.parseFloat(text.replaceAll(",", "") || "0") / 1000);
    const isSame = (each) => Math.abs(each["i.totalcpu"] - total) + Math.abs(each["e.totalcpu"] - self) < 0.00011;
    assert.ok(expected[frames].some(isSame), `${frames}: ${row}`);
  }
}

test("it starts in python, and each choice of frames gives cdbx-print's numbers", async () => {
  await open(page, "python.html");
  await page.locator('[role="tab"]', { hasText: "Functions" }).press("Enter");
  assert.equal(await page.inputValue("#frames"), "python");
  await assertShows("python");
  assert.doesNotMatch(await page.textContent("#function-grid"), /_PyEval/);
  for (const frames of ["native", "mixed"]) {
    await page.selectOption("#frames", frames);
    await assertShows(frames);
    assert.match(await page.textContent("#function-grid"), /_PyEval/);
  }
  assert.deepEqual(problems, []);
});
