import fc from 'fast-check';
import { expect, test } from 'vitest';
import { meaningOf } from '../../src/model/meaning.js';
import { statement } from '../../src/model/statement.js';
import { RUNS_REMEMBERED } from '../../src/model/sightings.js';
import { join } from '../../src/model/subject.js';
import { anEvent, redelivered, someRules } from '../support/arbitrary-events.js';
import { localPipeline, previewBatches, withoutGone } from '../support/catalog.js';

const seed = Number(process.env.SEED ?? 20260302);
const scale = Number(process.env.RUNS ?? 1);

test('any order, duplication and batching of events gives one catalog', async () => {
  const deliveries = fc
    .array(anEvent, { minLength: 1, maxLength: 14, size: 'max' })
    .chain((events) => fc.tuple(fc.constant(events), redelivered(events)));
  await fc.assert(
    fc.asyncProperty(deliveries, someRules, async ([events, batches], rules) => {
      const [inOrder, jumbled] = [
        await previewBatches([events], rules),
        await previewBatches(batches, rules),
      ];
      expect(inOrder.report.events.accepted).toBe(events.length);
      expect(withoutGone(jumbled.catalog)).toEqual(withoutGone(inOrder.catalog));
      expect([...inOrder.gaps, ...jumbled.gaps]).toEqual([]);
    }),
    { seed, numRuns: 200 * scale, endOnFailure: true },
  );
});

test('events that are sent again write nothing', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(anEvent, { minLength: 1, maxLength: 10 }), someRules, async (events, rules) => {
      const pipeline = localPipeline(rules);
      await pipeline.run(...events);
      const { objects } = await pipeline.run(...events.toReversed());
      for (const counts of Object.values(objects))
        expect(counts).toMatchObject({ created: 0, updated: 0, removed: 0 });
    }),
    { seed, numRuns: 60 * scale },
  );
});

const ref = { type: 'job', namespace: 'etl', name: 'load' };
const definition = fc.constantFrom('a', 'a', 'a', 'b');
const at = fc.integer({ min: 0, max: 60 });
const aStatement = fc.oneof(
  fc
    .tuple(definition, fc.nat(12), fc.subarray(['id', 'ID', 'total', 'day']), at)
    .map(([by, text, names, time]) =>
      statement(
        {
          kind: 'description',
          definition: by,
          attributes: { description: `text ${text}`, columns: names.map((name) => ({ name })) },
        },
        { at: time },
      ),
    ),
  {
    weight: 2,
    arbitrary: fc
      .tuple(
        definition,
        fc.constantFrom('x', 'x', 'x', 'y'),
        fc.nat(RUNS_REMEMBERED * 3),
        fc.constantFrom(true, undefined, undefined),
        at,
      )
      .map(([by, name, run, completed, time]) =>
        statement(
          { kind: 'lineage', definition: by, inputs: [{ ...ref, name }], outputs: [] },
          { at: time, run: `r${run}`, completed },
        ),
      ),
  },
);
const aDeclaration = fc
  .integer({ min: 0, max: 15 })
  .map((time) =>
    statement({ kind: 'lineage', definition: 'a', declared: true, inputs: [], outputs: [] }, { at: time }),
  );

test('the join keeps its laws where it has to forget', () => {
  const deliveries = fc
    .tuple(fc.array(aStatement, { minLength: 80, maxLength: 160 }), fc.array(aDeclaration, { maxLength: 2 }))
    .map((parts) => parts.flat())
    .chain((statements) => fc.tuple(fc.constant(statements), redelivered(statements)));
  let forgot = 0;
  fc.assert(
    fc.property(deliveries, ([statements, batches]) => {
      const atOnce = join(ref, statements);
      const stepwise = batches.reduce(
        (state, batch) => join(ref, [...state.statements, ...join(ref, batch).statements]),
        join(ref, []),
      );
      expect(stepwise).toEqual(atOnce);
      expect(meaningOf(stepwise)).toBe(meaningOf(atOnce));
      const isFull = atOnce.statements.some(
        ({ seen }) => seen.filter(({ completed }) => !completed).length === RUNS_REMEMBERED,
      );
      if (isFull && atOnce.statements.length < new Set(statements.map(({ hash }) => hash)).size) forgot += 1;
    }),
    { seed, numRuns: 60 * scale },
  );
  expect(forgot).toBeGreaterThan(5);
});
