// Takes the picture of the tutorial's page, with its second phase selected.
// usage: screenshot.mjs PAGE PICTURE
import { launch, newTab, open } from "./browser.mjs";

const browser = await launch();
const { page } = await newTab(browser, 660);
await open(page, process.argv[2]);
// The last sample ends the second phase, and the stop at run_on_pool begins it.
const fromUs = await page.evaluate("loadData().then((data) => data.samples.findLast((sample) => !sample.isRoutine).toUs)");
await page.fill("#from", String(fromUs / 1e6));
await page.press("#from", "Enter");
await page.getByRole("treegrid").getByText("is_prime").click();
await page.getByRole("treegrid").blur();
await page.screenshot({ path: process.argv[3] });
await browser.close();
