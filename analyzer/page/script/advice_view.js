// The findings of the `advice` report.
"use strict";

/** @param {string} text in which backquotes enclose code */
function withCode(text) {
  return text.split("`").map((piece, index) => (index % 2 ? element("code", "", piece) : piece));
}

/** @param {Finding} finding */
function findingCard({ title, evidence, remedy }) {
  return element(
    "article",
    "finding",
    element("h2", "", title),
    element("p", "", ...withCode(evidence)),
    element("p", "", element("strong", "", "Remedy: "), ...withCode(remedy)),
  );
}

class AdviceView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    this.fill();
  }

  /** @param {Finding} finding */
  cardWithLink(finding) {
    const { exploration } = this;
    const { data, owners } = exploration;
    const { phase } = finding;
    const links = element("div", "actions");
    if (finding.function >= 0) {
      const label = `Open ${data.functions[finding.function].label}${describeLine(data, finding)}`;
      links.append(button(label, () => exploration.openCode(finding.function, { line: lineToOpen(data, finding) })));
    }
    if (phase) {
      const selection = owners.choose(data.processes.length > 1 ? owners.ofProcess(phase.process) : []);
      const range = { fromUs: phase.fromUs, toUs: phase.toUs };
      links.append(button("Select that time", () => exploration.update({ ...selection, range, tab: "tree" })));
    }
    const card = findingCard(finding);
    card.append(links);
    return card;
  }

  /** Nothing in it depends on the state. */
  render() {}

  fill() {
    const { advice } = this.exploration.data;
    const note =
      advice.length > 0
        ? element("p", "note", "Advice is drawn from the whole report, whatever is selected above.")
        : element("p", "empty", "No rule found anything to advise.");
    part("advice").replaceChildren(...advice.map((finding) => this.cardWithLink(finding)), note);
  }
}
