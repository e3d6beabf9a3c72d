// Prints how long the report named on the command line takes to open and to follow a selection.
import { drag, launch, newTab, open } from "./browser.mjs";

const browser = await launch();
const { page, problems } = await newTab(browser, 800);
await open(page, process.argv[2]);
const openMs = await page.evaluate(() => performance.now());

// From the release of the button to the frame after the one that shows the result.
await page.evaluate(() => {
  const measure = (resolve, { timeStamp }) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - timeStamp)));
  document.addEventListener("pointerup", (event) => (document.latency = new Promise((resolve) => measure(resolve, event))));
});
const selectMs = {};
for (const [index, name] of ["Call tree", "Functions", "Flame graph", "Stack chart", "Source"].entries()) {
  await page.getByRole("tab", { name }).click();
  await drag(page, 0.05 + index / 100, 0.95);
  selectMs[name] = await page.evaluate(() => document.latency);
}
await browser.close();
console.log(JSON.stringify({ openMs, selectMs, problems }));
