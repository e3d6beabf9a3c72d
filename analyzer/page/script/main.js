// Puts the page together: the masthead, the tabs, and the controls that all views share.
"use strict";

const FUNCTION_TABS = ["tree", "functions", "flame", "chart", "code"];
const SYSTEM_IS_DARK = matchMedia("(prefers-color-scheme: dark)");

/** @param {string} theme or "" for the system's */
function showTheme(theme) {
  const isDark = theme ? theme === "dark" : SYSTEM_IS_DARK.matches;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  part("theme").textContent = isDark ? "Light theme" : "Dark theme";
}

/** @param {Element} tab */
function panelOf(tab) {
  return tab.getAttribute("aria-controls") ?? "";
}

/**
 * Gives the page the tabs that its data calls for, and returns all of them.
 * @param {Data} data
 */
function addTabs({ reports, processes, threads }) {
  for (const { name, title } of reports) {
    const tab = Object.assign(element("button", "", title), { role: "tab" });
    tab.setAttribute("aria-controls", name);
    part("advice-tab").before(tab);
    part("advice").before(Object.assign(element("section", "split"), { id: name, role: "tabpanel", ariaLabel: title }));
  }
  part("process-tab").textContent = processes.length > 1 ? "Processes" : "Threads";
  if (processes.length < 2 && threads.length < 2) part("process-tab").remove();
  return [...part("tabs").querySelectorAll("button")];
}

/**
 * A made-up function that a warning names, such as <Truncated-stack>, leads to its calls.
 * @param {Exploration} exploration
 */
function showWarnings(exploration) {
  const { warnings, functions } = exploration.data;
  /** @param {string} piece */
  const linked = (piece) => {
    const index = functions.findIndex(({ name }) => name === piece);
    if (index < 0) return withCode(piece);
    return [Object.assign(button(piece, () => exploration.update({ function: index, root: 0, tab: "tree" })), { className: "inline" })];
  };
  part("warnings").hidden = warnings.length === 0;
  for (const warning of warnings) {
    part("warnings").append(element("p", "", element("strong", "", "Warning: "), ...warning.split(/(<[\w-]+>)/).flatMap(linked)));
  }
}

class Page {
  /** @param {Data} data */
  constructor(data) {
    this.tabs = addTabs(data);
    const exploration = new Exploration(data, this.tabs.map(panelOf), (hasMoved) => this.render(hasMoved));
    this.exploration = exploration;
    this.memo = new Memo();
    this.timeline = new Timeline(exploration);
    this.functionBar = new FunctionBar(exploration);
    this.search = new Search(exploration, () => this.view);
    /** @type {Record<string, () => View>} by the ID of their panels */
    this.viewMakers = {
      tree: () => new TreeView(exploration),
      functions: () => new FunctionView(exploration),
      flame: () => new FlameView(exploration),
      chart: () => new ChartView(exploration),
      code: () => new CodeView(exploration),
      processes: () => new ProcessView(exploration),
      advice: () => new AdviceView(exploration),
      ...Object.fromEntries(data.reports.map((report) => [report.name, () => new ReportView(exploration, report, part(report.name))])),
    };
    showWarnings(exploration);
    this.bindTabs();
    this.bindSwitches();
    addEventListener("resize", () => this.render(false));
    SYSTEM_IS_DARK.onchange = () => this.render(false);
  }

  /** A view is made when it is first shown. */
  get view() {
    const { tab } = this.exploration.chosen;
    return this.memo.get(`view ${tab}`, [], this.viewMakers[tab]);
  }

  bindTabs() {
    for (const [index, tab] of this.tabs.entries()) {
      /** @param {number} step */
      const move = (step) => {
        const next = this.tabs[(index + step + this.tabs.length) % this.tabs.length];
        next.click();
        next.focus();
      };
      tab.onclick = () => this.exploration.update({ tab: panelOf(tab) });
      bindKeys(tab, { ArrowLeft: () => move(-1), ArrowRight: () => move(1) });
    }
  }

  bindSwitches() {
    const { exploration } = this;
    const { data } = exploration;
    const [metric, frames] = ["metric", "frames"].map((id) => control(id, HTMLSelectElement));
    const [external, compare] = ["external", "compare"].map((id) => control(id, HTMLInputElement));
    metric.append(...data.metrics.map(({ title, name }) => new Option(title, name)));
    metric.onchange = () => exploration.update({ metric: metric.selectedIndex });
    frames.onchange = () => exploration.update({ frames: frames.value });
    external.onchange = () => exploration.update({ showsExternal: external.checked });
    compare.onchange = () => exploration.update({ compares: compare.checked });
    part("theme").onclick = () => exploration.update({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" });
    part("frames-field").hidden = data.mixedCount === 0;
    part("compare-field").hidden = data.inputs.length !== 2;
    part("compare-field").title = `The base is ${data.inputs[0]}, and the new is ${data.inputs[1]}`;
  }

  /** @param {boolean} hasMoved by Back or Forward */
  render(hasMoved) {
    const { chosen } = this.exploration;
    showTheme(chosen.theme);
    control("metric", HTMLSelectElement).selectedIndex = chosen.metric;
    control("frames", HTMLSelectElement).value = chosen.frames;
    control("external", HTMLInputElement).checked = chosen.showsExternal;
    control("compare", HTMLInputElement).checked = chosen.compares;
    for (const tab of this.tabs) {
      const isOpen = panelOf(tab) === chosen.tab;
      tab.ariaSelected = String(isOpen);
      tab.tabIndex = isOpen ? 0 : -1;
      part(panelOf(tab)).hidden = !isOpen;
    }
    part("tooltip").hidden = true;
    this.functionBar.render(FUNCTION_TABS.includes(chosen.tab));
    this.timeline.render();
    this.view.render(this.memo.isNew("tab", [chosen.tab]) || hasMoved);
    this.search.render();
  }
}

/** @param {Data} data */
function showMasthead({ command, facts, advice }) {
  document.title = `${command} – cdbx`;
  part("command").textContent = part("command").title = command;
  part("facts").textContent = facts.join(" · ");
  part("advice-count").textContent = String(advice.length || "");
}

async function main() {
  showTheme("");
  try {
    const data = await loadData();
    showMasthead(data);
    new Page(data).render(true);
    document.body.ariaBusy = "false";
  } catch (error) {
    part("command").textContent = "This report cannot be opened";
    part("facts").textContent = `The file is damaged, or the browser is from before 2023: ${error}`;
  }
}

main();
