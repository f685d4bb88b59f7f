/** An earlier release fills Kafka, the registry, Redis and the sandbox, and stops with work under way. Today's code takes over. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CatalogLog } from '../../src/engine/catalog/log.js';
import { collect } from '../../src/sinks/blindata/client/blindata.js';
import { codesIn, namesIn, task } from '../support/catalog.js';
import { start } from '../support/cli.js';
import { graphOf, JOB, LIVE } from '../support/dataform.js';
import { deploy, eventually, plainKafka, service, total } from '../support/deployment.js';
import {
  asserted,
  bytesOf,
  columnLineage,
  DB,
  dropped,
  from,
  runEvent,
  schema,
  table,
} from '../support/events.js';
import { lockedDown } from './locked-registry.js';
import { INVENTED_FIELD, OUTDATED_LINK, PHANTOM_EVENTS, PHANTOMS, withoutLake } from './phantoms.js';
import { buildRelease, RELEASES } from './releases.js';

/** The phantoms are in other namespaces, and so under the default policy. There are too many of them for this cap. */
const RULES = {
  allowedJobNamespaces: ['etl', 'lake'],
  systemPolicies: [{ match: DB, cleanupMode: 'DAYS' }],
  quality: { enabled: true },
  cleanup: { maxRemovalsPerRun: 3 },
};
const SECRET = 'MadeUp7Qx';
const STEWARDS = 'Ask finance first';

const copy = (job, input, output, more = {}) =>
  runEvent({
    job,
    inputs: [asserted(table(input, schema('id:int', 'total')), { 'not_null id': true })],
    outputs: [table(output, columnLineage({ total: [from(table(input), 'total')] }))],
    ...more,
  });
const UNLOAD = `UNLOAD ('select 1') TO 's3://lake/out' MASTER_SYMMETRIC_KEY '${SECRET}'`;
const SETTLED = [
  copy('load', 'orders', 'paid', {
    facets: { sql: { query: "SELECT total FROM orders WHERE status = 'paid'" } },
  }),
  copy('unload', 'paid', 'extract', { facets: { sql: { query: UNLOAD } } }),
  copy('script', 'paid', 'scratch', {
    facets: { sourceCode: { language: 'bash', sourceCode: `mysql -p${SECRET}` } },
  }),
];
const DROP = [runEvent({ job: 'tidy', at: 5, outputs: [dropped(table('scratch'))] })];
const GRAPH = graphOf({
  revenue: 'SELECT total FROM raw.orders',
  best: 'SELECT MAX(total) AS most FROM mart.revenue',
});
/** One for each topic that the earlier release leaves a backlog in, from the last stage to the first. */
const UNDER_WAY = ['normalize,merge,resolve', 'normalize,merge', 'normalize'].map((roles, index) => ({
  roles,
  event: copy(`pending${index}`, 'paid', `pending${index}`, {
    at: 10 + index,
    facets: { sql: { query: UNLOAD } },
  }),
}));
const BATCH = [
  copy('first_half', 'paid', 'left', { at: 20 }),
  copy('second_half', 'paid', 'right', { at: 20 }),
];

const inBatch = (index) => ({
  'tributary-batch-id': 'across-the-upgrade',
  'tributary-batch-index': String(index),
  'tributary-batch-size': String(BATCH.length),
});

async function fillWith(root, { folder, topic, blindata, stored }) {
  const cli = async (...args) => {
    const { status, stderr } = await start(args, { root, cwd: folder.path }).finished;
    expect(status, stderr).toBe(0);
  };
  const producer = await plainKafka('producer');
  const produce = (event, headers?) =>
    producer.send({ topic, messages: [{ value: bytesOf(event), headers }] });

  const serving = start(['serve'], { root, cwd: folder.path });
  await eventually(() => expect(serving.output.stderr).toContain('Serving'));
  await produce('not an event');
  await produce(BATCH[0], inBatch(0));
  const inputs = Object.entries({ SETTLED, DROP, GRAPH, PHANTOM_EVENTS }).map(([name, content]) =>
    folder.save(`${name}.json`, content),
  );
  await cli('send', ...inputs, '--wait');
  await serving.stop();

  for (const name of ['paid', PHANTOMS.at(-1)])
    await blindata.entities.replace({ ...(await stored(name)), description: STEWARDS });
  for (const { roles, event } of UNDER_WAY) {
    await produce(event);
    await cli('serve', '--drain', '--roles', roles);
  }
}

async function objectsIn(blindata) {
  const kinds = ['systems', 'entities', 'routines', 'flows', 'buckets', 'statements', 'checks', 'results'];
  const objects = new Map();
  for (const kind of kinds)
    for (const { uuid, name, physicalFields } of await collect(blindata[kind].list())) {
      objects.set(uuid, `${kind} ${name}`);
      for (const field of physicalFields ?? []) objects.set(field.uuid, `fields ${name}.${field.name}`);
    }
  return objects;
}

test.each(RELEASES)(
  "today's code takes over from format version $version",
  { timeout: 300_000 },
  async ({ commit }) => {
    const root = await buildRelease(commit);
    const deployment = await deploy({
      rules: RULES,
      job: { removalGraceSeconds: 0 },
      crawls: { analytics: { configuration: { ...JOB, outputOptions: LIVE } } },
      settings: {
        schemaRegistry: { url: service('SCHEMA_REGISTRY_URL') },
        destinations: [{ name: 'archive', type: 'OPENLINEAGE', file: 'export.ndjson' }],
      },
      beforeOpening: (site) => fillWith(root, site),
    });
    const {
      blindata,
      catalog,
      cli,
      configure,
      folder,
      json,
      pipeline,
      produce,
      reports,
      reportOf,
      sandbox,
      serve,
    } = deployment;
    const before = { objects: await objectsIn(blindata), reports: await reports() };
    expect(JSON.stringify(await catalog())).toContain(SECRET);

    const registry = await lockedDown(service('SCHEMA_REGISTRY_URL'));
    configure({
      settings: {
        schemaRegistry: { url: registry.url },
        destinations: [{ name: 'archive', type: 'OPENLINEAGE', file: 'export.ndjson' }],
      },
    });
    const serving = serve();
    await (
      await plainKafka('producer')
    ).send({ topic: deployment.topic, messages: [{ value: bytesOf(BATCH[1]), headers: inBatch(1) }] });
    expect(await reportOf('across-the-upgrade')).toMatchObject({
      status: 'SUCCESS',
      events: { accepted: 2 },
    });
    // A removal that the earlier release made still outranks an older event.
    await produce([SETTLED[2]]);
    await eventually(async () => {
      const all = await reports();
      expect(
        all
          .filter(({ kind }) => kind === 'reconcile')
          .map(({ definition }) => definition)
          .sort(),
      ).toEqual(['analytics', 'etl']);
      expect(total(all, 'read') - total(before.reports, 'read')).toBeGreaterThanOrEqual(
        UNDER_WAY.length + BATCH.length + 1,
      );
      expect((await json('status')).stages.filter(({ lag }) => lag > 0)).toEqual([]);
    });

    // Nothing is lost or recreated. Source code is no longer stored unless the definition asks for it.
    const after = await objectsIn(blindata);
    expect([...before.objects].filter(([uuid]) => !after.has(uuid)).map(([, name]) => name)).toEqual([
      'routines script',
    ]);
    expect(await reports()).toEqual(expect.arrayContaining(before.reports));
    expect((await reports()).flatMap(codesIn).filter((code) => code !== 'LINEAGE_INCOMPLETE')).toEqual([
      'INVALID_JSON',
    ]);
    expect((await json('dead-letters', 'list')).deadLetters).toMatchObject([{ code: 'INVALID_JSON' }]);
    expect(registry.denied).toEqual([]);

    // Apart from the phantoms, the catalog is what today's code makes of the same input, with the steward's text.
    const rest = folder.save('rest.json', [...UNDER_WAY.map(({ event }) => event), ...BATCH]);
    const job = folder.save('job.json', RULES);
    const inputs = ['SETTLED.json', 'DROP.json', 'GRAPH.json', 'PHANTOM_EVENTS.json', rest];
    const { catalog: fresh } = await json('preview', ...inputs, '--job', job);
    namesIn(fresh).entity('paid').description = STEWARDS;
    expect(withoutLake(await catalog())).toEqual(withoutLake(fresh));
    expect(JSON.stringify(fresh)).not.toContain(SECRET);
    for await (const subject of new CatalogLog(pipeline.topics.catalog).scan(task.signal))
      expect(JSON.stringify(subject)).not.toContain(SECRET);
    const exported = readFileSync(join(folder.path, 'export.ndjson'), 'utf8').trim().split('\n');
    const latest = new Map(exported.map((line) => [JSON.parse(line).job?.name, line]));
    expect([...latest.keys()]).toEqual(expect.arrayContaining(['unload', 'pending2', 'second_half']));
    expect([...latest.values()].join()).not.toContain(SECRET);

    // A replay of the source finds the phantoms, and the cap holds them until they are approved.
    expect(namesIn(await catalog()).tables).toContain(OUTDATED_LINK);
    const [held] = (await json('replay', '--from', 'source', '--job', 'etl')).reports;
    expect(held.heldRemovals).toHaveLength(PHANTOMS.length);
    for (const name of PHANTOMS)
      expect(namesIn(await catalog()).entity(name), name).not.toHaveProperty('gone');
    await json('removals', 'approve', held.id);

    // They are deleted under the default policy too, but for the one that the steward described.
    const { entities, ...replayed } = await catalog();
    expect(entities.filter(({ gone }) => gone)).toMatchObject([
      { name: PHANTOMS.at(-1), description: STEWARDS },
    ]);
    expect({ ...replayed, entities: entities.filter(({ gone }) => !gone) }).toEqual(fresh);
    const remaining = await objectsIn(blindata);
    const deleted = [...after].filter(([uuid]) => !remaining.has(uuid)).map(([, name]) => name);
    expect(deleted.filter((name) => /^(?:systems|entities|fields) /.test(name)).sort()).toEqual(
      [...PHANTOMS.slice(0, -1).map((name) => `entities ${name}`), INVENTED_FIELD].sort(),
    );

    // Kafka alone holds the same.
    await deployment.emptyRedis();
    sandbox.resetCalls();
    await json('replay', '--from', 'source');
    expect((await cli('verify')).status).toBe(0);
    expect(sandbox.calls().writes).toBe(0);
    expect((await serving.stop()).status).toBe(0);
  },
);
