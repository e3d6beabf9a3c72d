// The call tree: stacks merged by function. A node's number is greater than its parent's.
"use strict";

const ROOT_NODE = 0;

class CallTree {
  /**
   * @param {Data} data
   * @param {boolean} showsExternal if not, each run of system frames becomes one node
   * @param {boolean} mergesNames makes one function of those with one name, as two builds need
   */
  constructor(data, showsExternal, mergesNames) {
    const most = data.stackCount;
    this.count = 1;
    this.parent = new Int32Array(most);
    this.function = new Int32Array(most);
    this.depth = new Int32Array(most);
    // The root is nobody's child, so its number ends these two lists.
    this.firstChild = new Int32Array(most);
    this.nextSibling = new Int32Array(most);
    this.nodeOfStack = new Int32Array(most);
    /** One of each node's stacks, by which the state names it in any tree. */
    this.stackOfNode = new Int32Array(most);
    const lastWithName = new Map(mergesNames ? data.functions.map(({ name }, index) => [name, index]) : []);
    /** The function that stands for each function in this tree. */
    this.shownAs = Int32Array.from(data.functions, ({ name, object }, index) =>
      !showsExternal && data.objects[object].isExternal ? EXTERNAL_FUNCTION : (lastWithName.get(name) ?? index),
    );
    /** 1 unless the function is also further out: recursion counts once. */
    this.isOutermost = new Uint8Array(most);
    /** @type {Map<number, Set<number>>} the objects that each folded node covers */
    this.foldedObjects = new Map();
    this.addStacks(data);
    this.markOutermost(data.functions.length);
  }

  /** @param {Data} data */
  addStacks({ stacks, frames, functions, stackCount }) {
    const slots = new Int32Array(2 ** Math.ceil(Math.log2(2 * stackCount)));
    for (let stack = 1; stack < stackCount; stack++) {
      const parent = this.nodeOfStack[stacks.parent[stack]];
      const callee = frames.function[stacks.frame[stack]];
      const isFolded = this.shownAs[callee] === EXTERNAL_FUNCTION;
      const node = isFolded && this.function[parent] === EXTERNAL_FUNCTION ? parent : this.child(slots, parent, this.shownAs[callee]);
      this.nodeOfStack[stack] = node;
      this.stackOfNode[node] ||= stack;
      if (isFolded) this.foldedObjects.set(node, (this.foldedObjects.get(node) ?? new Set()).add(functions[callee].object));
    }
  }

  /**
   * Finds or adds a node.
   * @param {Int32Array} slots an open-addressed table of nodes
   * @param {number} parent
   * @param {number} callee
   */
  child(slots, parent, callee) {
    const mask = slots.length - 1;
    const hash = Math.imul(parent, 0x9e3779b1) ^ Math.imul(callee, 0x85ebca6b);
    let slot = (hash ^ (hash >>> 15)) & mask;
    for (; slots[slot] !== ROOT_NODE; slot = (slot + 1) & mask) {
      const node = slots[slot];
      if (this.parent[node] === parent && this.function[node] === callee) return node;
    }
    const node = this.count++;
    slots[slot] = node;
    this.parent[node] = parent;
    this.function[node] = callee;
    this.depth[node] = this.depth[parent] + 1;
    this.nextSibling[node] = this.firstChild[parent];
    this.firstChild[parent] = node;
    return node;
  }

  /**
   * Walks the whole tree without recursion, since stacks may be very deep.
   * @param {(node: number) => void} enter
   * @param {(node: number) => void} leave
   */
  walk(enter, leave) {
    let node = ROOT_NODE;
    do {
      enter(node);
      if (this.firstChild[node] !== ROOT_NODE) {
        node = this.firstChild[node];
        continue;
      }
      for (leave(node); node !== ROOT_NODE && this.nextSibling[node] === ROOT_NODE; leave(node)) node = this.parent[node];
      node = this.nextSibling[node];
    } while (node !== ROOT_NODE);
  }

  /** @param {number} functionCount */
  markOutermost(functionCount) {
    const active = new Int32Array(functionCount);
    this.walk(
      (node) => (this.isOutermost[node] = Number(active[this.function[node]]++ === 0)),
      (node) => active[this.function[node]]--,
    );
  }

  /**
   * The nodes from the root down to `node`.
   * @param {number} node
   */
  path(node) {
    const nodes = [node];
    while (node !== ROOT_NODE) nodes.push((node = this.parent[node]));
    return nodes.reverse();
  }
}
