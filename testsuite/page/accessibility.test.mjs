// axe-core's rules for WCAG 2.1 AA and its best practices, on every tab.
import assert from "node:assert/strict";
import axe from "axe-core";
import { scenario, visit } from "./scenario.mjs";

async function violations(page, context) {
  const options = { runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "best-practice"], resultTypes: ["violations"] };
  const { violations } = await page.evaluate(([context, options]) => globalThis.axe.run(context, options), [context, options]);
  return violations.flatMap(({ id, nodes }) => nodes.map(({ target, failureSummary }) => `${id} at ${target}: ${failureSummary}`));
}

const PAGES = [
  ["server", "function=5&range=0.1-0.7&threads=1-2", ["tree", "functions", "flame", "chart", "code", "locks", "spans", "io", "races", "advice"]],
  ["build", "processes=2&opened=2&row=2", ["processes"]],
  ["versions", "search=s", ["functions"]],
];

for (const [name, state, tabs] of PAGES) {
  scenario(`${name} breaks no rule`, `${name}.html`, async (page) => {
    await page.setViewportSize({ width: 1280, height: 700 });
    await page.evaluate(axe.source);
    const found = [];
    for (const [index, tab] of tabs.entries()) {
      await visit(page, `tab=${tab}&${state}`);
      found.push(...(await violations(page, index === 0 ? "html" : `#${tab}`)));
    }
    await page.click("#theme");
    await visit(page, `tab=${tabs[0]}&${state}`);
    assert.deepEqual([...found, ...(await violations(page, "html"))], []);
  });
}
