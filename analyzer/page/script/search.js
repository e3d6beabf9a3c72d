// The search box. Each view marks or filters by the search itself; this counts and steps.
"use strict";

/**
 * The calls whose function matches. The root changes if it would hide the one that is chosen.
 * @param {Exploration} exploration
 * @param {(node: number, root: number) => boolean} isVisible
 * @returns {Finder}
 */
function callFinder(exploration, isVisible = () => true) {
  const { matchingNodes: nodes, tree, root } = exploration;
  return {
    count: nodes.length,
    noun: "call",
    position: nodes.indexOf(exploration.node),
    choose(position) {
      const node = nodes[position];
      const above = tree.path(node);
      const newRoot = [root, ROOT_NODE].find((each) => above.includes(each) && isVisible(node, each)) ?? node;
      exploration.update({ ...exploration.choiceOf(node), root: tree.stackOfNode[newRoot] }, false);
    },
  };
}

/**
 * The spans, markers and waits on the timeline whose name or label matches, the longest first.
 * @param {Exploration} exploration
 * @returns {Finder}
 */
function intervalFinder(exploration) {
  const { data, chosen } = exploration;
  const found = exploration.memo.get("intervals", [chosen.search], () =>
    [...data.spans, ...data.waits].filter(({ name }) => exploration.isMatch(name)),
  );
  return {
    count: found.length,
    noun: "bar",
    position: found.findIndex(({ fromUs, toUs }) => fromUs === chosen.range?.fromUs && toUs === chosen.range.toUs),
    choose: (position) => exploration.update(locate(exploration, found[position])),
  };
}

class Search {
  /**
   * @param {Exploration} exploration
   * @param {() => View} currentView
   */
  constructor(exploration, currentView) {
    this.exploration = exploration;
    this.currentView = currentView;
    this.input = control("search", HTMLInputElement);
    this.input.oninput = () => {
      exploration.update({ search: this.input.value });
      const [inView] = this.finders();
      if (exploration.isSearching && inView.count > 0 && inView.position < 0) inView.choose(0);
    };
    bindKeys(this.input, { Enter: ({ shiftKey }) => this.step(shiftKey ? -1 : 1) });
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === this.input) return;
      event.preventDefault();
      this.input.focus();
      this.input.select();
    });
  }

  finders() {
    return [this.currentView().finder?.() ?? callFinder(this.exploration), intervalFinder(this.exploration)];
  }

  /** @param {number} direction */
  step(direction) {
    const finder = this.finders().find(({ count }) => count > 0);
    if (!finder || !this.exploration.isSearching) return;
    finder.choose(finder.position < 0 ? 0 : (finder.position + direction + finder.count) % finder.count);
  }

  render() {
    const { chosen, isSearching } = this.exploration;
    if (this.input.value !== chosen.search) this.input.value = chosen.search;
    const counts = (isSearching ? this.finders() : [])
      .filter(({ count }) => count > 0)
      .map(({ count, noun, position }) => `${position < 0 || count === 1 ? "" : `${position + 1} of `}${formatCount(count, noun)}`);
    part("matches").textContent = isSearching ? counts.join(", ") || "No match" : "";
  }
}
