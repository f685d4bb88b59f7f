import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SpillMap } from '../../src/runtime/spill-map.js';

const aKey = fc.oneof(fc.constantFrom('', 'a', 'a\n', '"a"', '\ud800'), fc.string({ unit: 'binary' }));
const aValue = fc.oneof(fc.string({ unit: 'binary', size: 'medium' }), fc.array(fc.nat()), fc.constant(null));
const steps = fc.array(fc.tuple(aKey, aValue), { maxLength: 200, size: 'max' });

test('set and get give what a Map gives', () => {
  fc.assert(
    fc.property(steps, (entries) => {
      const [spilled, plain] = [new SpillMap(), new Map()];
      for (const [key, value] of entries) {
        expect(spilled.get(key)).toEqual(plain.get(key));
        for (const map of [spilled, plain]) map.set(key, value);
      }
      expect([...spilled]).toEqual([...plain]);
    }),
    { seed: 18, numRuns: 30 },
  );
});

test('all gives the values of a key in the order in which they were added', () => {
  fc.assert(
    fc.property(steps, aKey, (entries, asked) => {
      const map = new SpillMap();
      for (const [key, value] of entries) map.add(key, value);
      expect(map.all(asked)).toEqual(entries.filter(([key]) => key === asked).map(([, value]) => value));
    }),
    { seed: 18, numRuns: 50 },
  );
});

test('two keys with one hash stay apart', () => {
  const map = new SpillMap();
  vi.spyOn(Math, 'imul').mockReturnValue(7);
  onTestFinished(() => vi.restoreAllMocks());
  map.set('one', 1);
  map.set('other', 2);
  expect([map.get('one'), map.get('other'), map.has('third')]).toEqual([1, 2, false]);
});

test.each([
  ['in a file that has no name', ''],
  ['in memory if there is no folder for files', 'missing'],
])('values that grow, shrink and outnumber the memory are kept %s', (_, subfolder) => {
  const folder = mkdtempSync(join(tmpdir(), 'spill-'));
  vi.stubEnv('TMPDIR', join(folder, subfolder));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
  });
  const [spilled, plain] = [new SpillMap(), new Map()];
  for (const length of [20_000, 70_000, 100]) {
    for (let key = 0; key < 150; key += length === 20_000 ? 1 : 3)
      for (const map of [spilled, plain]) map.set(String(key), `${key}`.padEnd(length, 'é'));
  }
  expect([...spilled].every(([key, value]) => value === plain.get(key))).toBe(true);
  expect([spilled.size, readdirSync(folder)]).toEqual([150, []]);

  spilled.clear();
  spilled.set('1', 'again');
  expect([...spilled]).toEqual([['1', 'again']]);
});
