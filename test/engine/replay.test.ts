import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MemoryCache } from '../../src/clients/redis/cache.js';
import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { newResults } from '../../src/engine/merge/merge.js';
import { Checkpoint, correctionsFor, Fold, Stored } from '../../src/engine/replay/fold.js';
import { replacedSources } from '../../src/engine/replay/history.js';
import { decideAndCarryOut } from '../../src/engine/runs/decide.js';
import { ofLatestRevision } from '../../src/model/rebuilding.js';
import { join } from '../../src/model/subject.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { Normalizer } from '../../src/sources/openlineage/events/normalize.js';
import { anEvent } from '../support/arbitrary-events.js';
import { definitionOf, namesIn, plain, preview, task, withoutGone } from '../support/catalog.js';
import { asserted, bytesOf, changed, runEvent, schema, table, WAREHOUSE } from '../support/events.js';
import { historyIn, linesOf } from '../support/table-history.js';

const seed = Number(process.env.SEED ?? 20260302);
const scale = Number(process.env.RUNS ?? 1);
const sent = (events) =>
  events.map((event) => ({ bytes: bytesOf(event), sentAt: Date.now(), origin: 'a test' }));

function foldOf(events, definition) {
  const [fold, normalizer] = [new Fold(), new Normalizer(definition)];
  for (const event of sent(events)) fold.addVerdicts([normalizer.judge(event, [definition])]);
  return fold;
}

/** A tenant in memory that is filled under one set of rules, and replayed under others. */
async function filled(events, rules) {
  const pipeline = new LocalPipeline([definitionOf(rules)]);
  await pipeline.run(pipeline.tenant.definitions[0], sent(events), task);
  const subjects = () => new Map(Array.from(pipeline.subjects, ([id, { subject }]) => [id, subject]));
  const resultsOf = (fold) =>
    [...fold.subjects.values()].flatMap(({ statements }) => newResults([], statements, []));
  let results = resultsOf(foldOf(events, definitionOf(rules)));
  let runs = 0;
  const replay = async (newRules, { history = events, isWhole = true, meanwhile = [] } = {}) => {
    const [definition, run] = [definitionOf(newRules), `replay ${(runs += 1)}`];
    pipeline.tenant.definitions = [definition];
    const fold = foldOf(history, definition);
    fold.finish([]);
    const stored = Object.assign(new Stored(), { subjects: subjects() });
    stored.addResults(results);
    const corrections = correctionsFor('etl', stored, fold.subjects, { isWhole, now: 1 });
    const [facts, removals] = [[...corrections.facts.values()], corrections.removals];
    if (meanwhile.length > 0) await pipeline.run(definition, sent(meanwhile), task);

    const context = pipeline.context(definition, task, results);
    results = resultsOf(fold);
    await context.append({ type: 'open', run, kind: 'replay' });
    // Twice, as after a crash.
    const deliveries = [{ cause: { definition: 'etl', run }, facts }];
    await context.deliver(deliveries).then(() => context.deliver(deliveries));
    await context.append({ type: 'replayed', run, ...fold.tally, removals });
    await decideAndCarryOut(run, context);
    return {
      facts,
      report: pipeline.close(definition, run),
      catalog: plain(await readCatalog(pipeline.blindata)),
    };
  };
  return { replay, subjects, blindata: pipeline.blindata };
}

const namingRules = fc.record(
  {
    ignoredJobs: fc.constantFrom(['ship'], ['load']),
    ignoredDatasets: fc.constantFrom(['*.orders'], ['sales.*'], ['warehouse/*']),
    ignoredNamespaces: fc.constant([WAREHOUSE]),
    nameRewrites: fc.constantFrom(
      [{ of: 'DATASET', pattern: 'daily', replacement: 'orders' }],
      [{ of: 'JOB', pattern: 'ship', replacement: 'load' }],
    ),
    processLayer: fc.boolean(),
  },
  { requiredKeys: [] },
);
const someEvents = fc.array(anEvent, { minLength: 1, maxLength: 12, size: 'max' });

test('after any changes of the rules, a replay gives what a fresh start gives, and another has nothing to correct', async () => {
  await fc.assert(
    fc.asyncProperty(someEvents, namingRules, namingRules, namingRules, async (events, first, ...later) => {
      const { replay } = await filled(events, first);
      for (const rules of later)
        expect(withoutGone((await replay(rules)).catalog)).toEqual(
          withoutGone((await preview(events, rules)).catalog),
        );
      const { report } = await replay(later.at(-1));
      for (const counts of Object.values(report.objects))
        expect(counts).toMatchObject({ created: 0, updated: 0, removed: 0 });
    }),
    { seed, numRuns: 40 * scale },
  );
});

test('read with the older states that the topic still holds, in either order, a corrected subject stays corrected', async () => {
  let corrected = 0;
  await fc.assert(
    fc.asyncProperty(someEvents, namingRules, async (events, rules) => {
      const { replay, subjects } = await filled(events, {});
      const before = subjects();
      await replay(rules);
      for (const [id, { ref, statements: old }] of before) {
        const after = subjects().get(id);
        expect(join(ref, ofLatestRevision(old, after.statements)).statements).toEqual(after.statements);
        expect(join(ref, ofLatestRevision(after.statements, old)).statements).toEqual(after.statements);
        if (join(ref, [...old, ...after.statements]).statements.length > after.statements.length)
          corrected += 1;
      }
    }),
    { seed, numRuns: 30 * scale },
  );
  expect(corrected).toBeGreaterThan(5);
});

const writing = (job, at = 0) => runEvent({ job, at, outputs: [table(job)] });

test('an event that comes during a replay stands', async () => {
  const { replay } = await filled([writing('load'), writing('lost')], {});
  const { catalog } = await replay(
    {},
    { history: [writing('load')], meanwhile: [writing('lost', 5), writing('new', 5)] },
  );
  expect(namesIn(catalog).tables).toEqual(['load > load', 'lost > lost', 'new > new']);
});

test('with part of the history gone it only adds, and over the cap it holds its removals back', async () => {
  const { replay } = await filled([writing('load'), writing('old')], {});
  const history = [writing('load'), writing('new')];
  expect(namesIn((await replay({}, { history, isWhole: false })).catalog).jobs).toEqual([
    'load',
    'new',
    'old',
  ]);

  const capped = await replay({ cleanup: { maxRemovalsPerRun: 1 } }, { history });
  expect(capped.report).toMatchObject({
    removals: [],
    heldRemovals: [{ reason: 'NOT_IN_HISTORY' }, { reason: 'NOT_IN_HISTORY' }],
  });
  expect(namesIn(capped.catalog).tables).toContain('old > old');
});

test('results that history no longer gives go, and a check goes with its last, unless people documented it', async () => {
  const checking = (job, at, outcomes) =>
    runEvent({ job, at, inputs: [asserted(table('orders'), outcomes)] });
  const events = [
    checking('load', 0, { 'unique id': true }),
    checking('trial', 1, { 'unique id': false, 'not_null id': false }),
  ];
  const quality = { enabled: true };
  const { replay, blindata } = await filled(events, { quality });
  for (const rules of [
    { ignoredJobs: ['trial'] },
    {},
    { nameRewrites: [{ of: 'DATASET', pattern: 'orders', replacement: 'sales' }] },
  ])
    expect((await replay({ quality, ...rules })).catalog).toEqual(
      (await preview(events, { quality, ...rules })).catalog,
    );

  const [check] = blindata.checks.find();
  await blindata.checks.replace({ ...check, description: 'By a steward' });
  expect((await replay({})).catalog.checks).toMatchObject([{ description: 'By a steward', results: [] }]);
});

test('a checkpoint is believed only whole, and under the same rules', async () => {
  const cache = new MemoryCache();
  const fold = foldOf([writing('load')], definitionOf());
  const checkpoint = new Checkpoint(cache, 'etl', 'rules');
  await checkpoint.save(fold);
  const loaded = await checkpoint.load();
  expect([loaded.tally, [...loaded.subjects]]).toEqual([fold.tally, [...fold.subjects]]);
  expect(await new Checkpoint(cache, 'etl', 'other rules').load()).toBeUndefined();
  await cache.delete((await cache.get(['replay:etl']))[0].shards);
  expect(await checkpoint.load()).toBeUndefined();
});

test('history is not whole if a topic was taken out, or created again', () => {
  const counted = { 'old[0] a': 3, 'short[0] b': 9, 'short[0] c': 1, 'whole[0] d': 4 };
  const partitions = ['short', 'whole'].map((topic) => ({ topic, partition: 0, start: 0, end: 5 }));
  expect(replacedSources(counted, partitions)).toEqual([
    'Events were once read from old[0], which the definition no longer has',
    'short[0] has fewer records than were once read from it',
  ]);
});

test("a replay restores a table's history, and does not show a change of rules as a change of the table", async () => {
  const events = Array.from({ length: 60 }, (_, at) => {
    const isChanged = at >= 20 && at < 40;
    const facets = { ...schema('id', ...(isChanged ? [] : ['note'])), ...changed('OVERWRITE') };
    return runEvent({
      at,
      inputs: [table('scratch'), table(isChanged ? 'b' : 'a')],
      outputs: [table('orders', facets)],
    });
  });
  const changesIn = ({ subjects }) =>
    linesOf(historyIn(new Map(Array.from(subjects(), ([id, subject]) => [id, { subject }])), 'orders'));
  const ignoring = { ignoredDatasets: ['*scratch'] };

  const site = await filled(events.slice(50), {});
  await site.replay({}, { history: events });
  expect(changesIn(site)).toEqual(changesIn(await filled(events, {})));
  await site.replay(ignoring, { history: events });
  expect(changesIn(site)).toEqual(changesIn(await filled(events, ignoring)));
  expect(changesIn(site).join()).toMatch(/^(?!.*scratch).*40 COLUMN_ADDED note/);
});
