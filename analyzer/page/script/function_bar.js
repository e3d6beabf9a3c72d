// The chosen function, under every view of functions: its whole name, and what can be done with it.
"use strict";

class FunctionBar {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    const { functions } = exploration.data;
    this.exploration = exploration;
    part("copy-name").onclick = () => copyText(functions[exploration.chosen.function].name);
    part("copy-stack").onclick = () => {
      const { tree, node } = exploration;
      copyText(tree.path(node).slice(1).reverse().map((each) => functions[tree.function[each]].name).join("\n"));
    };
    part("open-source").onclick = () => exploration.openCode(exploration.chosen.function);
    part("whole-name").onclick = () => (part("whole-name").ariaExpanded = String(part("function-bar").classList.toggle("whole")));
  }

  /** @param {boolean} isWanted */
  render(isWanted) {
    const { data, chosen, node } = this.exploration;
    const name = data.functions[chosen.function]?.name;
    part("function-bar").hidden = !isWanted || !name;
    part("chosen-name").textContent = name ?? "";
    part("chosen-module").textContent = name ? this.exploration.moduleName(chosen.function) : "";
    part("copied").textContent = "";
    control("copy-stack", HTMLButtonElement).disabled = node <= ROOT_NODE;
    control("open-source", HTMLButtonElement).disabled = chosen.tab === "code";
  }
}
