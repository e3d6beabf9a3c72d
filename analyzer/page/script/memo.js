// Results that are kept for as long as what they were made from stays the same.
"use strict";

class Memo {
  constructor() {
    /** @type {Map<string, {basis: unknown[], value: unknown}>} */
    this.entries = new Map();
  }

  /**
   * @template Value
   * @param {string} name
   * @param {unknown[]} basis compared by identity
   * @param {() => Value} make
   */
  get(name, basis, make) {
    let entry = this.entries.get(name);
    if (!entry?.basis.every((each, index) => each === basis[index])) this.entries.set(name, (entry = { basis, value: make() }));
    return /** @type {Value} */ (entry.value);
  }

  /**
   * Whether `basis` differs from what it was at the last call.
   * @param {string} name
   * @param {unknown[]} basis
   */
  isNew(name, basis) {
    const token = {};
    return this.get(name, basis, () => token) === token;
  }
}
