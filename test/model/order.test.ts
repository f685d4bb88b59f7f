import fc from 'fast-check';
import { expect, test } from 'vitest';
import { merge } from '../../src/engine/merge/merge.js';
import { Outcomes } from '../../src/engine/outcomes.js';
import { viewUnder } from '../../src/engine/view.js';
import { meaningOf } from '../../src/model/meaning.js';
import { subjectId } from '../../src/model/ref.js';
import { standingOf } from '../../src/model/standing.js';
import { statement } from '../../src/model/statement.js';
import { RUNS_REMEMBERED } from '../../src/model/sightings.js';
import { join } from '../../src/model/subject.js';
import { DAY } from '../../src/model/time.js';
import { Normalizer } from '../../src/sources/openlineage/events/normalize.js';
import { anEvent, aRun, redelivered, someRules } from '../support/arbitrary-events.js';
import { definitionOf, localPipeline, plain, previewBatches, withoutGone } from '../support/catalog.js';
import { bytesOf } from '../support/events.js';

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
    { seed, numRuns: 100 * scale, endOnFailure: true },
  );
});

test('any order of runs that fail, rewrite, drop and rename gives the same view of each subject', () => {
  const definition = definitionOf();
  const normalizer = new Normalizer(definition);
  const viewsAfter = (batches) => {
    const known = new Map();
    for (const batch of batches) {
      const facts = batch
        .flatMap(
          (event) => normalizer.judge({ bytes: bytesOf(event), sentAt: Date.now() }, [definition]).facts,
        )
        .map((fact) => ({ id: subjectId(fact.ref), ...fact }));
      for (let deliveries = [{ cause: { definition: 'etl' }, facts }]; deliveries.length > 0;) {
        const { updates, followUps } = merge(deliveries, known, new Outcomes());
        for (const update of updates) known.set(update.id, update);
        deliveries = followUps;
      }
    }
    return Object.fromEntries(
      Array.from(known.values(), ({ subject }) => {
        const { claims, entity, edges, lastRun, lastWrite } = viewUnder(subject, [definition]);
        const dropped = standingOf(subject, 'etl')?.droppedAt;
        return [subject.ref.name, plain({ claims, entity, edges, lastRun, lastWrite, dropped })];
      }),
    );
  };
  const deliveries = fc
    .array(aRun, { minLength: 2, maxLength: 12, size: 'max' })
    .map((runs) => runs.flat())
    .chain((events) => fc.tuple(fc.constant(events), redelivered(events)));
  fc.assert(
    fc.property(deliveries, ([events, batches]) => {
      expect(viewsAfter(batches)).toEqual(viewsAfter([events]));
    }),
    { seed, numRuns: 100 * scale, endOnFailure: true },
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
const at = fc.integer({ min: 0, max: 60 }).map((step) => (step * DAY) / 3);
const ofJob = fc.record({
  run: fc.nat(6).map((run) => `r${run}`),
  completed: fc.constantFrom(true, undefined),
  job: fc.constantFrom('j', 'k'),
});
const aStatement = fc.oneof(
  fc
    .tuple(definition, fc.nat(12), fc.subarray(['id', 'ID', 'total', 'day']), at, fc.option(ofJob))
    .map(([by, text, names, time, run]) =>
      statement(
        {
          kind: 'description',
          definition: by,
          attributes: { description: `text ${text}`, columns: names.map((name) => ({ name })) },
        },
        { at: time, ...run },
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
  .tuple(
    fc.nat(5),
    fc.constantFrom({ kind: 'lineage', declared: true, inputs: [], outputs: [] }, { kind: 'removed' }),
  )
  .map(([day, content]) => statement({ ...content, definition: 'a' }, { at: day * DAY }));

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
        ({ seen }) => seen.filter(({ completed }) => !completed).length >= RUNS_REMEMBERED,
      );
      if (isFull && atOnce.statements.length < new Set(statements.map(({ hash }) => hash)).size) forgot += 1;
    }),
    { seed, numRuns: 60 * scale },
  );
  expect(forgot).toBeGreaterThan(5);
});
