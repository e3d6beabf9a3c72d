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
    element("h3", "", title),
    element("p", "", ...withCode(evidence)),
    element("p", "", element("strong", "", "Remedy: "), ...withCode(remedy)),
  );
}

class AdviceView {
  /** @param {Exploration} exploration */
  constructor(exploration) {
    this.exploration = exploration;
    part("advice-count").textContent = String(exploration.data.advice.length || "");
  }

  /** @param {Finding} finding */
  cardWithLink(finding) {
    const { functions, files } = this.exploration.data;
    const card = findingCard(finding);
    if (finding.function >= 0) {
      const place = finding.file < 0 ? "" : ` at ${baseName(files[finding.file].path)}:${finding.line}`;
      const link = card.appendChild(element("button", "cut", `Open ${functions[finding.function].label}${place}`));
      link.onclick = () => this.exploration.openCode(finding.function);
    }
    return card;
  }

  render() {
    const { advice } = this.exploration.data;
    const note =
      advice.length > 0
        ? element("p", "note", "Advice is drawn from the whole report, whatever is selected above.")
        : element("p", "empty", "No rule found anything to advise.");
    part("advice").replaceChildren(...advice.map((finding) => this.cardWithLink(finding)), note);
  }
}
