/** Park and Miller's generator. The same seed gives the same numbers. */
export class Random {
  #state;

  constructor(seed) {
    this.#state = seed;
  }

  /** From 0 up to, but not including, 1. */
  next() {
    this.#state = (this.#state * 48_271) % 2_147_483_647;
    return this.#state / 2_147_483_647;
  }

  below(bound) {
    return Math.floor(this.next() * bound);
  }

  chance(share) {
    return this.next() < share;
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  /** Takes the shares by name, which add up to 1, and gives one of the names. */
  choose(shares) {
    let rest = this.next();
    return Object.keys(shares).find((name) => (rest -= shares[name]) < 0) ?? Object.keys(shares)[0];
  }

  /** Of version 7, as OpenLineage's clients make them. */
  uuid(milliseconds) {
    const hex = (number, digits) => number.toString(16).padStart(digits, '0');
    const some = (digits) => hex(this.below(16 ** digits), digits);
    const time = hex(milliseconds, 12);
    return `${time.slice(0, 8)}-${time.slice(8)}-7${some(3)}-8${some(3)}-${some(6)}${some(6)}`;
  }
}
