import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RunReducer } from '../../src/engine/runs/state.js';
import { noEffects } from '../../src/model/report.js';

function fold(entries) {
  const ledger = new RunReducer();
  const apply = (entry, index) =>
    ledger.apply({ definition: 'etl', dryRun: false, at: 0, entry }, String(index));
  const early = entries.flatMap((entry, index) => apply(entry, index) ?? []);
  return [
    ...early,
    ...ledger.states.flatMap(({ runs }) => runs).map(({ id }) => apply({ type: 'close', run: id }, 'end')),
  ];
}
const read = (events, more = {}) => ({
  type: 'read',
  source: 'topic[0]',
  windowLimit: 1000,
  batches: [],
  events,
  ...more,
});
const offsets = (from, to) => Array.from({ length: to - from }, (_, index) => ({ offset: from + index }));
const ofBatch = (size, ...indexes) =>
  read(
    indexes.map(([offset, index]) => ({ offset, batch: 0, index })),
    { batches: [{ id: 'b', size }] },
  );
const effects = (outcome, run?) => {
  const counted = noEffects();
  counted.objects.entities[outcome] = 1;
  return { type: 'effects', run, effects: counted };
};

test('events count once, however the stretches delivered again overlap', () => {
  fc.assert(
    fc.property(
      fc.array(fc.tuple(fc.nat(8), fc.integer({ min: 1, max: 8 })), { minLength: 1 }),
      fc.integer({ min: 1, max: 20 }),
      (steps, windowLimit) => {
        let end = 0;
        const entries = steps.map(([back, length]) => {
          const from = Math.max(0, end - back);
          end = Math.max(end, from + length);
          return read(
            offsets(from, from + length).map((event) => ({
              ...event,
              rejected: event.offset % 3 === 0 || undefined,
            })),
            { windowLimit },
          );
        });
        const reports = fold(entries);
        const sum = (key) => reports.reduce((total, { events }) => total + events[key], 0);
        expect([sum('read'), sum('rejected')]).toEqual([end, Math.ceil(end / 3)]);
        expect(reports).toHaveLength(Math.ceil(end / windowLimit));
        expect(new Set(reports.map(({ id }) => id)).size).toBe(reports.length);
      },
    ),
    { seed: 4 },
  );
});

test('an event that its sender wrote twice counts once in its batch', () => {
  expect(fold([ofBatch(3, [0, 2], [1, 0], [2, 0], [3, 1])])).toMatchObject([
    { id: 'b', status: 'SUCCESS', events: { read: 3 } },
  ]);
});

test('a batch that closes early says so, and so does the report of what comes late', () => {
  expect(
    fold([ofBatch(2, [0, 0]), { type: 'close', run: 'b' }, { type: 'close', run: 'b' }, ofBatch(2, [1, 1])]),
  ).toMatchObject([
    {
      kind: 'batch',
      status: 'WARNING',
      gaps: [{ code: 'INCOMPLETE_BATCH', message: '1 of 2 events arrived' }],
    },
    { id: 'b', events: { read: 1 }, gaps: [{ message: expect.stringContaining('late, or duplicates') }] },
  ]);
});

test.each([
  ['after its report', [{ type: 'close', run: 'b' }]],
  ['before its report', []],
])('a batch that is sent again under its id %s is a batch again', (_, between) => {
  const first = ofBatch(2, [0, 0], [1, 1]);
  first.events[1].rejected = true;
  const reports = fold([first, ...between, ofBatch(2, [2, 0]), ofBatch(2, [3, 1]), ...between]);
  expect(reports).toMatchObject([
    { id: 'b', kind: 'batch', events: { accepted: 1, rejected: 1 } },
    { id: 'b', kind: 'batch', events: { accepted: 2, rejected: 0 }, gaps: [] },
  ]);
});

test('effects find their run even when they come before its count', () => {
  const reports = fold([
    effects('created', 'b'),
    effects('unchanged'),
    ofBatch(1, [0, 0]),
    read(offsets(1, 2)),
  ]);
  expect(reports.map(({ objects }) => objects.entities)).toMatchObject([
    { created: 1, unchanged: 0 },
    { created: 0, unchanged: 1 },
  ]);
});

test('finding things unchanged opens no window', () => {
  expect(fold([effects('unchanged')])).toEqual([]);
});

test('of two decisions for one run, the first counts', () => {
  const decide = (name) => ({
    type: 'decide',
    run: 'b',
    decision: { removals: [], held: [{ ref: { name } }], gaps: [] },
  });
  expect(fold([ofBatch(1, [0, 0]), decide('first'), decide('late')])).toMatchObject([
    { heldRemovals: [{ ref: { name: 'first' } }] },
  ]);
});
