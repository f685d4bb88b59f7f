import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { EntityIndex } from '../../../src/sinks/blindata/write/entity-index.js';

const system = { uuid: 'warehouse', name: 'Warehouse' };
const place = { system, schema: 'sales', name: 'absent', ignoresCase: true };

beforeEach(() => vi.useFakeTimers({ toFake: ['Date'] }));
afterEach(() => vi.useRealTimers());

/** How many seconds pass, with a batch in each, until a System is listed a second time. */
async function secondsTrusted(entityCount, listingSeconds) {
  let listings = 0;
  async function* list() {
    listings += 1;
    for (let n = 0; n < entityCount; n += 1) yield { uuid: `${n}`, system, schema: 'sales', name: `t${n}` };
    vi.advanceTimersByTime(listingSeconds * 1000);
  }
  const index = new EntityIndex();
  for (let seconds = 0; ; seconds += 1) {
    index.dropExpired();
    await index.find({ entities: { list } }, place, false);
    if (listings === 2) return seconds;
    vi.advanceTimersByTime(1000);
  }
}

test.each([
  ['a small System is listed for each batch, however slowly', 499, 10, 1],
  ['a listing is trusted by its size', 5000, 0, 20],
  ['up to five minutes', 100_000, 1, 300],
  ['but listing never takes more than a twentieth of the time', 5000, 60, 1200],
])('%s', async (_, entityCount, listingSeconds, seconds) => {
  expect(await secondsTrusted(entityCount, listingSeconds)).toBe(seconds);
});
