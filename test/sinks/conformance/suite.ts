/**
 * What every sink must do, through real Kafka and Redis. The properties are checked in sequence on one deployment,
 * because starting one costs more than all of them. An adapter has:
 *
 * - `configure(settings)`: turns the settings of a deployment that writes to Blindata into its own.
 * - `groups`: matches the sink's consumer groups.
 * - `read()`: what the target holds, as `{ tables: { name: [column] }, edges: ['a.n > b.n'] }`, in any order.
 * - `stop()`, `start()`: begin and end an outage of the target.
 * - `refusePoison()`: makes the target refuse for good whatever holds `POISON`, with the dead letter `refusalCode`.
 * - `empty()`: makes the target lose everything. `replayFlags` select the sink for `tributary replay`.
 * - `root`, optionally: a build other than this one.
 */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { start } from '../../support/cli.js';
import { deploy, eventually, plainKafka } from '../../support/deployment.js';
import {
  CLEANING,
  columnLineage,
  datasetEvent,
  dropped,
  from,
  runEvent,
  schema,
  table,
} from '../../support/events.js';

export const POISON = 'poison'.repeat(30);

const copy = (at, input, output, ...columns) =>
  runEvent({
    at,
    job: `to_${output}`,
    inputs: [table(input)],
    outputs: [
      table(output, { ...schema('n', ...columns), ...columnLineage({ n: [from(table(input), 'n')] }) }),
    ],
  });

const declared = (at, name, ...columns) => datasetEvent(table(name, schema(...columns)), at);

/** `adapterFor` is given the deployment. */
export async function expectConformance(adapterFor) {
  const deployment = await deploy({ rules: CLEANING, job: { removalGraceSeconds: 0 } });
  const { folder, pipeline, prefix, submit, send, reportOf, emptyRedis } = deployment;
  const sink = await adapterFor(deployment);
  const settings = JSON.parse(readFileSync(join(folder.path, 'tributary.yaml'), 'utf8'));
  const config = folder.save('sink.yaml', sink.configure(settings));
  const launch = (...args) => start([...args, '--config', config], { root: sink.root });
  const run = async (...args) => {
    const { status, stdout, stderr } = await launch(...args).finished;
    expect(status, stderr).toBe(0);
    return stdout;
  };

  const expected = { tables: {}, edges: [] };
  const expectHeld = async (property) => {
    const { tables, edges } = await sink.read();
    const sorted = Object.entries(tables).map(([name, columns]) => [name, columns.toSorted()]);
    expect({ tables: Object.fromEntries(sorted), edges: edges.toSorted() }, property).toEqual(expected);
  };
  const deadLetterCount = async () => (await pipeline.topics['dead-letters'].extents())[0].end;

  const server = launch('serve');
  await send([copy(0, 'a', 'b', 'old')]);
  Object.assign(expected, { tables: { a: ['n'], b: ['n', 'old'] }, edges: ['a.n > b.n'] });
  await eventually(() => expectHeld('delivery'));

  // Outage: the sink says that it is waiting, sets nothing aside, and catches up.
  await sink.stop();
  const logged = server.output.stderr.length;
  const batch = await submit([copy(1, 'b', 'c')]);
  await eventually(() => expect(server.output.stderr.slice(logged)).toContain('"level":"warn"'));
  await sink.start();
  Object.assign(expected.tables, { c: ['n'] });
  expected.edges.push('b.n > c.n');
  await eventually(() => expectHeld('outage'));
  await reportOf(batch);
  expect(await deadLetterCount(), 'outage').toBe(0);

  // Poison object: it becomes a dead letter, holds up no other, and is written once its producer has mended it.
  await sink.refusePoison();
  const wide = Array.from({ length: 20 }, (_, index) => `${POISON}${index}`);
  await send([declared(2, 'odd', ...wide), declared(2, 'sound', 'n')]);
  Object.assign(expected.tables, { sound: ['n'] });
  await eventually(async () => expect(await deadLetterCount()).toBeGreaterThan(0));
  await eventually(() => expectHeld('poison object'));
  const { deadLetters } = JSON.parse(await run('dead-letters', 'list', '--json'));
  expect(new Set(deadLetters.map(({ code }) => code))).toEqual(new Set([sink.refusalCode]));
  await send([declared(3, 'odd', 'n')]);
  Object.assign(expected.tables, { odd: ['n'] });
  await eventually(() => expectHeld('mended object'));

  // Removal: of a column, and of a table with the lineage into it.
  await send([copy(4, 'a', 'b'), runEvent({ at: 4, job: 'tidy', outputs: [dropped(table('c'))] })]);
  delete expected.tables.c;
  expected.tables.b = ['n'];
  expected.edges = ['a.n > b.n'];
  await eventually(() => expectHeld('removal'));

  // Replay: the catalog refills a target that has lost everything, without what was removed.
  await sink.empty();
  expect(await sink.read()).toEqual({ tables: {}, edges: [] });
  await run('replay', '--from', 'catalog', ...sink.replayFlags);
  await expectHeld('replay');

  // Redelivery: with Redis emptied, the sink gets its whole history again, and ends where it was.
  expect((await server.stop()).status).toBe(0);
  const admin = await plainKafka('admin');
  const groups = (await admin.listGroups()).groups
    .map(({ groupId }) => groupId)
    .filter((group) => group.startsWith(`${prefix}.`) && sink.groups.test(group.slice(prefix.length + 1)));
  const consumed = async () => {
    const offsets = await Promise.all(groups.map((groupId) => admin.fetchOffsets({ groupId })));
    const partitions = offsets.flat().flatMap((topic) => topic.partitions);
    return partitions.reduce((sum, { offset }) => sum + Math.max(Number(offset), 0), 0);
  };
  const history = await consumed();
  expect(history).toBeGreaterThan(0);
  await admin.deleteGroups(groups);
  await emptyRedis();
  await run('serve', '--drain');
  expect(await consumed()).toBeGreaterThanOrEqual(history);
  await expectHeld('redelivery');
}

/** The part of an adapter that all sinks made by `batchSink` share. Their deployment has no Blindata. */
export function exportingTo(destination, ...connections) {
  const withoutBlindata = (job) => ({
    ...job,
    configuration: { ...job.configuration, outputOptions: { dryRun: false } },
  });
  return {
    configure: (settings) => ({
      ...settings,
      connections,
      jobs: settings.jobs.map(withoutBlindata),
      destinations: [destination],
    }),
    groups: /^export\./,
    refusalCode: 'EXPORT_REFUSED',
    replayFlags: ['--destination', destination.name],
  };
}

/** `shop.public.a` is `a`. */
export const shortName = (name) => name.split('.').at(-1);
