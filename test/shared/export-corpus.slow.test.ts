import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { anEvent, someRules } from '../support/arbitrary-events.js';
import { ROOT } from '../support/cli.js';
import { EXAMPLE_GRAPH } from '../support/dataform.js';
import { exportBatches, STYLES } from '../support/export.js';
import { ALL, expectGraphRoundTrip, expectRoundTrip, problemsOf, read, SHARED } from './round-trip.js';

const CORPUS = join(SHARED, 'corpus/openlineage');

test('the validation can fail', async () => {
  const { whole } = await exportBatches([read(ROOT, 'examples/events.json')], ALL, 'RUN');
  const event = whole.find(({ outputs }) => outputs[0]?.facets.schema);
  delete event.outputs[0].facets.schema.fields[0].name;
  event.run.runId = 'first';
  expect(problemsOf(event).join()).toMatch(/must match format "uuid".*required property 'name'/);
});

describe.each(STYLES)('%s events are valid, and give the same catalog as their input', (style) => {
  test.each(['events.json', 'load-orders.json'])('examples/%s', (name) =>
    expectRoundTrip([[read(ROOT, 'examples', name)].flat()], ALL, style),
  );

  const corpus = readdirSync(CORPUS).filter((name) => name.endsWith('.ndjson'));
  const linesOf = (name) => readFileSync(join(CORPUS, name), 'utf8').split('\n').filter(Boolean);
  test.each(corpus)('%s, an event at a time', (name) =>
    expectRoundTrip(
      linesOf(name).map((line) => [line]),
      ALL,
      style,
    ),
  );

  test.each([
    {},
    { cleanup: { enabled: false } },
    { cleanup: { enabled: false }, processLayer: false, includeIndirect: true },
  ])('the whole corpus under %j', (rules) =>
    expectRoundTrip([corpus.flatMap(linesOf)], { ...ALL, ...rules }, style),
  );

  test('the Dataform example', async () => {
    const { columns } = await expectGraphRoundTrip([EXAMPLE_GRAPH], style);
    expect(columns.length).toBeGreaterThan(5);
  });

  test('random events are exported as valid ones', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(anEvent, { minLength: 1, maxLength: 6 }),
        someRules,
        async (events, rules) => {
          const { changes } = await exportBatches(
            events.map((event) => [event]),
            rules,
            style,
          );
          expect(changes.flatMap(problemsOf)).toEqual([]);
        },
      ),
      { seed: 9, numRuns: 40 },
    ));
});
