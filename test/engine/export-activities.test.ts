import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Outlines } from '../../src/engine/export/activities.js';
import { viewOf } from '../../src/engine/export/subjects.js';
import { subjectId } from '../../src/model/ref.js';
import { definitionOf, plain } from '../support/catalog.js';
import { runEvent, schema, table } from '../support/events.js';
import { pipelineAfter } from '../support/export.js';

const anEvent = fc
  .record({
    job: fc.constantFrom('load', 'fix'),
    run: fc.nat(3),
    at: fc.nat(20),
    type: fc.constantFrom('START', 'COMPLETE', 'FAIL', 'ABORT'),
    rowCount: fc.option(fc.nat(9), { nil: undefined }),
  })
  .map(({ rowCount, ...event }) =>
    runEvent({
      ...event,
      inputs: [table('a')],
      outputs: [{ ...table('b', schema('n')), outputFacets: { outputStatistics: { rowCount } } }],
      runFacets: event.type === 'FAIL' ? { errorMessage: { message: `Lost ${event.run}` } } : undefined,
    }),
  );

test('an outline and the moved times give the last run and write of the whole subject', async () => {
  const definition = definitionOf({});
  const found = new Set();
  await fc.assert(
    fc.asyncProperty(fc.array(anEvent, { minLength: 1, maxLength: 10 }), async (events) => {
      const { subjects } = await pipelineAfter([definition], [[definition, ...events]]);
      for (const { subject } of subjects.values()) {
        // The state is written when each statement is first seen, and the rest comes as times.
        const outlines = new Outlines([definition]);
        const statements = subject.statements.map((one) => ({ ...one, seen: one.seen.slice(-1) }));
        outlines.put({ ...subject, statements });
        const expected = viewOf(subject, [definition]).entity?.activity;
        if (!expected || !viewOf({ ...subject, statements }, [definition]).entity) continue;
        const { ref, ...activity } = outlines.activityOf(subjectId(subject.ref), subject.statements);
        expect([ref, plain(activity)]).toEqual([subject.ref, plain(expected)]);
        found.add(activity.lastRun?.state ?? typeof activity.lastWrite?.rows);
      }
    }),
    { seed: 15, numRuns: 40 },
  );
  expect([...found].sort()).toEqual(['ABORT', 'COMPLETE', 'FAIL', 'RUNNING', 'number', 'undefined']);
});
