// The call tree: stacks merged by function. A node's number is greater than its parent's.
"use strict";

const ROOT_NODE = 0;

class CallTree {
  /**
   * @param {Data} data
   * @param {boolean} showsExternal if not, each run of system frames becomes one node
   */
  constructor(data, showsExternal) {
    const most = data.stackCount;
    this.count = 1;
    this.parent = new Int32Array(most);
    this.function = new Int32Array(most);
    this.depth = new Int32Array(most);
    // The root is nobody's child, so its number ends these two lists.
    this.firstChild = new Int32Array(most);
    this.nextSibling = new Int32Array(most);
    this.nodeOfStack = new Int32Array(most);
    /** 1 unless the function is also further out: recursion counts once. */
    this.isOutermost = new Uint8Array(most);
    /** @type {Map<number, Set<number>>} the objects that each folded node covers */
    this.foldedObjects = new Map();
    this.addStacks(data, showsExternal);
    this.markOutermost(data.functions.length);
  }

  /**
   * @param {Data} data
   * @param {boolean} showsExternal
   */
  addStacks({ stacks, frames, functions, objects, stackCount }, showsExternal) {
    const slots = new Int32Array(2 ** Math.ceil(Math.log2(2 * stackCount)));
    const isFolded = functions.map(({ object }) => !showsExternal && objects[object].isExternal);
    for (let stack = 1; stack < stackCount; stack++) {
      const parent = this.nodeOfStack[stacks.parent[stack]];
      const callee = frames.function[stacks.frame[stack]] | 0;
      if (!isFolded[callee]) {
        this.nodeOfStack[stack] = this.child(slots, parent, callee);
        continue;
      }
      const node = this.function[parent] === EXTERNAL_FUNCTION ? parent : this.child(slots, parent, EXTERNAL_FUNCTION);
      this.nodeOfStack[stack] = node;
      this.foldedObjects.set(node, (this.foldedObjects.get(node) ?? new Set()).add(functions[callee].object));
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
