import { expect, test } from 'vitest';
import { namesIn } from '../support/catalog.js';
import { deploy, eventually, service } from '../support/deployment.js';
import { columnLineage, datasetEvent, documented, from, runEvent, table } from '../support/events.js';
import { relayTo } from '../support/relay.js';

const describing = (text, at) => datasetEvent(table('t', documented(text)), at);

test('a repeat travels without its content, and its time survives an emptied Redis', async () => {
  const { serve, produce, accountedFor, stored, emptyRedis, pipeline } = await deploy();
  serve();
  for (const [count, event] of [describing('A', 0), describing('A', 10), describing('B', 5)].entries()) {
    await produce([event]);
    await accountedFor(count + 1);
    await emptyRedis();
  }
  expect((await stored('t')).description).toBe('A');
  const sent = [];
  for await (const { value } of pipeline.topics.facts.readAll())
    sent.push(value.facts[0].statements.filter(({ content }) => content).length);
  expect(sent).toEqual([2, 0, 1]);
});

test('content that merge has forgotten is fetched from where it was first sent', async () => {
  const { serve, send, stored } = await deploy();
  serve();
  await send([describing('A', 0)]);
  await send(Array.from({ length: 20 }, (_, at) => describing(`other ${at}`, at + 1)));
  expect((await send([describing('A', 30)])).status).toBe('SUCCESS');
  expect((await stored('t')).description).toBe('A');
});

test.each([
  ['Redis', 'REDIS_URL', 'redis', 'Redis cannot be used'],
  ['the registry', 'SCHEMA_REGISTRY_URL', 'schemaRegistry', 'The schema registry did not register'],
])('with %s down, events wait and none is a dead letter', async (_, variable, key, words) => {
  const { serve, submit, reportOf, configure, catalog, json } = await deploy();
  const relay = await relayTo(service(variable));
  configure({ settings: { [key]: { url: relay.url } } });
  relay.cut();
  const server = serve();
  const batch = await submit([runEvent({ inputs: [table('a')] })]);
  await eventually(() => expect(server.output.stderr).toContain(words));

  relay.restore();
  expect((await reportOf(batch)).status).toBe('SUCCESS');
  expect(namesIn(await catalog()).tables).toEqual(['a > load']);
  expect((await json('dead-letters', 'list')).deadLetters).toEqual([]);
});

test('after Redis is emptied, rechecking a view for a job leaves its own flows', async () => {
  const { serve, send, produce, accountedFor, emptyRedis, catalog, sandbox } = await deploy();
  const view = table('view', columnLineage({ n: [from(table('base'), 'n')] }));
  const server = serve();
  await send([datasetEvent(view), runEvent({ inputs: [table('view')] })]);
  await emptyRedis();
  await produce([runEvent({ at: 1, outputs: [table('out')] })]);
  await accountedFor(3);
  await server.stop();
  await serve('--drain').finished;
  expect(namesIn(await catalog())).toMatchObject({
    tables: ['base > view', 'load > out', 'view > load'],
    columns: ['base.n > view.n'],
  });
  expect(sandbox.calls().byRoute).not.toHaveProperty(['DELETE /api/v1/dataflows/{uuid}']);
});
