import { expect, test } from 'vitest';
import { consoleOf } from '../support/console.js';
import { deploy, eventually } from '../support/deployment.js';
import { runEvent, table } from '../support/events.js';
import { endpoint } from '../support/export.js';

const rolesIn = (log) => JSON.parse(log.split('\n').find((line) => line.includes('"Serving"'))).roles;

test('the console is a default role only with its key, and never of a drain', async () => {
  const site = await deploy();
  const byDefault = async () => {
    const server = site.serve();
    const roles = await eventually(() => rolesIn(server.output.stderr));
    await server.stop('SIGKILL');
    return roles;
  };
  expect(await byDefault()).not.toContain('console');
  site.configure({ settings: { console: { port: 0 } } });
  expect(await byDefault()).toContain('console');
  expect(rolesIn(await site.drain('--roles', 'console'))).toEqual([]);
});

test("it shows a destination's lag, writes and refusals, and a definition that has no Blindata", async () => {
  const hub = await endpoint();
  hub.answer = () => 400;
  const site = await deploy({
    rules: { outputOptions: { dryRun: false } },
    settings: { console: { port: 0 }, destinations: [{ name: 'hub', type: 'OPENLINEAGE', url: hub.url }] },
  });
  const url = await consoleOf(site.serve());
  const ask = async (question) => (await fetch(`${url}api/${question}`)).json();
  await site.send([runEvent({ outputs: [table('orders')] })]);

  await eventually(async () => {
    const { gaps, letters } = await ask('mentions?q=orders');
    expect([gaps.items[0].source.name, letters.items[0].destination]).toEqual(['hub', 'hub']);
    const [{ id }] = (await ask('catalog?q=orders')).items;
    expect((await ask(`subject?id=${id}`)).whereabouts[0].explanation).toContain('writes only to hub');
  });
  expect(await ask('overview')).toMatchObject({
    definitions: [{ isDryRun: false }],
    writes: [{ destination: 'hub' }],
  });
  expect((await ask('activity')).stages.map(({ stage }) => stage)).toContain('export.hub');
});
