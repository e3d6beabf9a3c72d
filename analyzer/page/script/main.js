// Puts the page together: the masthead, the tabs, and the controls that all views share.
"use strict";

class Page {
  /** @param {Data} data */
  constructor(data) {
    const exploration = new Exploration(data, () => this.render());
    this.exploration = exploration;
    this.timeline = new Timeline(exploration);
    /** @type {Record<string, View>} by the ID of their panels */
    this.views = {
      tree: new TreeView(exploration),
      functions: new FunctionView(exploration),
      flame: new FlameView(exploration),
      chart: new ChartView(exploration),
      code: new CodeView(exploration),
      advice: new AdviceView(exploration),
    };
    this.tabs = [...part("tabs").querySelectorAll("button")];
    this.bindTabs();
    this.bindFilters();
    addEventListener("resize", () => this.render());
  }

  bindTabs() {
    for (const [index, tab] of this.tabs.entries()) {
      /** @param {number} step */
      const move = (step) => {
        const next = this.tabs[(index + step + this.tabs.length) % this.tabs.length];
        next.click();
        next.focus();
      };
      tab.onclick = () => this.exploration.update({ tab: tab.getAttribute("aria-controls") ?? "" });
      bindKeys(tab, { ArrowLeft: () => move(-1), ArrowRight: () => move(1) });
    }
  }

  bindFilters() {
    const { exploration } = this;
    const metric = control("metric", HTMLSelectElement);
    metric.append(...exploration.data.metrics.map(({ title, name }) => new Option(title, name)));
    metric.onchange = () => exploration.update({ metric: metric.selectedIndex });

    const frames = control("frames", HTMLSelectElement);
    part("frames-field").hidden = exploration.data.mixedCount === 0;
    frames.value = exploration.chosen.frames;
    frames.onchange = () => exploration.update({ frames: frames.value });

    const external = control("external", HTMLInputElement);
    external.checked = exploration.chosen.showsExternal;
    external.onchange = () => exploration.update({ showsExternal: external.checked });

    const search = control("search", HTMLInputElement);
    search.oninput = () => exploration.update({ search: search.value.trim() });
    bindKeys(search, { Enter: () => this.views[exploration.chosen.tab].findNext?.() });
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === search) return;
      event.preventDefault();
      search.select();
    });
  }

  render() {
    const current = this.exploration.chosen.tab;
    for (const tab of this.tabs) {
      const id = tab.getAttribute("aria-controls") ?? "";
      tab.ariaSelected = String(id === current);
      tab.tabIndex = id === current ? 0 : -1;
      part(id).hidden = id !== current;
    }
    part("tooltip").hidden = true;
    this.timeline.render();
    this.views[current].render();
  }
}

/** @param {Data} data */
function showMasthead({ command, facts, warnings }) {
  document.title = `${command} – cdbx`;
  part("command").textContent = part("command").title = command;
  part("facts").textContent = facts.join(" · ");
  part("warnings").hidden = warnings.length === 0;
  part("warnings").append(...warnings.map((warning) => element("li", "", warning)));
}

/**
 * Follows the system's theme until the reader picks one.
 * @param {() => void} onChange
 */
function bindTheme(onChange) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  /** @param {boolean} isDark */
  const apply = (isDark) => {
    dataset.theme = isDark ? "dark" : "light";
    part("theme").textContent = isDark ? "Light theme" : "Dark theme";
    onChange();
  };
  system.onchange = () => apply(system.matches);
  part("theme").onclick = () => apply(dataset.theme !== "dark");
  apply(system.matches);
}

async function main() {
  /** @type {Page | undefined} */
  let page = undefined;
  bindTheme(() => {
    page?.timeline.draw();
    page?.render();
  });
  try {
    const data = await loadData();
    showMasthead(data);
    page = new Page(data);
    page.render();
    document.body.ariaBusy = "false";
  } catch (error) {
    part("command").textContent = "This report cannot be opened";
    part("facts").textContent = `The file is damaged, or the browser is from before 2023: ${error}`;
  }
}

main();
