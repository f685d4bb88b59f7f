import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { Fold } from '../../src/engine/replay/fold.js';
import { MOST_ALIKE, MOST_OF_A_KIND } from '../../src/model/bounds.js';
import { chunks } from '../../src/model/collections.js';
import { subjectId } from '../../src/model/ref.js';
import { ofKind, statement } from '../../src/model/statement.js';
import { join } from '../../src/model/subject.js';
import { usersIn } from '../../src/model/usage.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { Normalizer } from '../../src/sources/openlineage/events/normalize.js';
import { redelivered } from '../support/arbitrary-events.js';
import { codesIn, definitionOf, namesIn, preview, task } from '../support/catalog.js';
import { CHANGING } from '../support/changing-names.js';
import {
  bytesOf,
  CLEANING,
  columnLineage,
  DAY,
  datasetEvent,
  dropped,
  from,
  runEvent,
  table,
} from '../support/events.js';

const seed = Number(process.env.SEED ?? 20261231);
const range = (count) => Array.from({ length: count }, (_, index) => index);
const sent = (event) => ({ bytes: bytesOf(event), sentAt: Date.now(), origin: 'a test' });
const inLetters = (number) => String(number).replace(/\d/g, (digit) => 'ghijklmnop'[digit]);

function largestState(events) {
  const definition = definitionOf();
  const normalizer = new Normalizer(definition);
  const fold = new Fold();
  for (let start = 0; start < events.length; start += 50)
    fold.addVerdicts(
      events.slice(start, start + 50).map((event) => normalizer.judge(sent(event), [definition])),
    );
  return Math.max(...[...fold.subjects.values()].map((subject) => JSON.stringify(subject).length));
}

test("a subject's state stops growing, whichever name changes in each run and however", () => {
  const RUNS = 500;
  const names = fc.oneof(
    fc.nat().map((first) => range(RUNS).map((index) => String(first + index))),
    fc.constant(range(RUNS).map((index) => new Date(index * 86_400_000).toISOString().slice(0, 10))),
    fc.uniqueArray(fc.noBias(fc.uuid()), { minLength: RUNS, maxLength: RUNS }),
  );
  fc.assert(
    fc.property(fc.constantFrom(...Object.keys(CHANGING)), names, (kind, all) => {
      const events = all.map((name, at) => CHANGING[kind](at, name));
      expect(largestState(events)).toBeLessThan(1.1 * largestState(events.slice(0, 1.2 * MOST_ALIKE)));
    }),
    { seed, numRuns: 10 },
  );
});

test('names with no pattern are bounded too', () => {
  const ref = { type: 'job', namespace: 'etl', name: 'load' };
  const lineage = range(1.5 * MOST_OF_A_KIND).map((at) =>
    statement(
      { kind: 'lineage', definition: 'etl', inputs: [{ ...ref, name: inLetters(at) }], outputs: [] },
      { at },
    ),
  );
  const kept = join(ref, lineage).statements.map(({ seen }) => seen[0].at);
  expect([kept.length, Math.min(...kept)]).toEqual([MOST_OF_A_KIND, 0.5 * MOST_OF_A_KIND]);
});

test('the join keeps its laws at its bounds', () => {
  const ref = { type: 'dataset', namespace: 'etl', name: 'orders' };
  const name = fc
    .tuple(fc.constantFrom('in', 'in', 'in', 'other'), fc.nat(170))
    .map((parts) => parts.join('_'));
  const said = fc
    .tuple(name, name, fc.nat(300), fc.nat(40))
    .map(([one, two, at, run]) => [
      statement(
        { kind: 'lineage', definition: 'a', inputs: [{ ...ref, name: one }], outputs: [] },
        { at, run: `r${run}` },
      ),
      statement(
        { kind: 'description', definition: 'a', attributes: { columns: [{ name: one }, { name: two }] } },
        { at },
      ),
      statement({ kind: 'usage', definition: 'a', by: ref, columns: [one] }),
    ]);
  const deliveries = fc
    .array(fc.noBias(said), { minLength: 400, maxLength: 450 })
    .map((parts) => parts.flat())
    .chain((statements) => fc.tuple(fc.constant(statements), redelivered(statements)));
  fc.assert(
    fc.property(deliveries, ([statements, batches]) => {
      const atOnce = join(ref, statements);
      const stepwise = [...chunks(batches.flat(), 50)].reduce(
        (state, batch) => join(ref, [...state.statements, ...join(ref, batch).statements]),
        join(ref, []),
      );
      expect(stepwise).toEqual(atOnce);
      for (const kind of ['lineage', 'usage'])
        expect(ofKind(atOnce.statements, kind).length).toBeLessThan(
          new Set(ofKind(statements, kind).map(({ hash }) => hash)).size,
        );
    }),
    { seed, numRuns: 8 },
  );
});

test('the latest lineage counts, a rare input is not pushed out, and the report says so', async () => {
  const monthly = runEvent({ at: 0, inputs: [table('rates')], outputs: [table('orders')] });
  const { tables, report } = await preview([monthly, ...range(150).map((at) => CHANGING.input(at + 1, at))]);
  expect(tables).toHaveLength(MOST_ALIKE + 2);
  expect(tables).toEqual(expect.arrayContaining(['rates > load', 'in_50 > load', 'in_149 > load']));
  expect(report.gaps).toMatchObject([{ code: 'NAMES_MULTIPLYING', subject: 'etl load' }]);
});

test('a job that loads another table in each run keeps them all', async () => {
  const loads = range(300).map((at) => runEvent({ at, outputs: [table(inLetters(at))] }));
  const { tables, report } = await preview(loads);
  expect([tables.length, codesIn(report)]).toEqual([300, []]);
});

test('a table forgets its removed jobs, keeps their columns, and hears of one that returns', async () => {
  const definition = definitionOf({ ...CLEANING, cleanup: { maxRemovalsPerRun: 100, staleJobDays: 30 } });
  const pipeline = new LocalPipeline([definition]);
  const run = (...events) => pipeline.run(definition, events.map(sent), task);
  const catalog = async () => namesIn(await readCatalog(pipeline.blindata));
  const reading = (job, at) =>
    runEvent({ job, at, outputs: [table('copy', columnLineage({ n: [from(table('hub'), job)] }))] });
  const hub = () =>
    [...pipeline.subjects.values()].find(({ subject }) => subject.ref.name.endsWith('hub')).subject;

  await run(...range(40).map((index) => reading(`job${index}`, 0)));
  await run(reading('live', 40 * DAY));
  expect(usersIn(hub().statements)).toMatchObject([{ name: 'live' }]);
  expect(ofKind(hub().statements, 'usage')).toHaveLength(2);
  expect(ofKind(hub().statements, 'description').flatMap(({ seen }) => seen)).toHaveLength(1);
  expect(new Set(ofKind(hub().statements, 'usage').flatMap(({ content }) => content.columns)).size).toBe(41);

  // On Kafka, usage that was sent within the hour is not sent again.
  const { facts } = new Normalizer(definition).judge(sent(reading('job0', 41 * DAY)), [definition]);
  const withoutUsage = facts
    .filter(({ statements }) => ofKind(statements, 'usage').length === 0)
    .map((fact) => ({ id: subjectId(fact.ref), ...fact }));
  await pipeline.deliver([{ cause: { definition: 'etl' }, facts: withoutUsage }], task);
  expect(
    usersIn(hub().statements)
      .map(({ name }) => name)
      .sort(),
  ).toEqual(['job0', 'live']);

  await run(runEvent({ job: 'tidy', at: 42 * DAY, outputs: [dropped(table('hub'))] }));
  await run(datasetEvent(table('hub'), 43 * DAY));
  expect((await catalog()).columns).toEqual(['hub.job0 > copy.n', 'hub.live > copy.n']);
});
