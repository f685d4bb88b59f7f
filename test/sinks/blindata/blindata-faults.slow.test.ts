import { expect, test } from 'vitest';
import { codesIn, namesIn, preview } from '../../support/catalog.js';
import { deploy, eventually } from '../../support/deployment.js';
import { columnLineage, from, runEvent, schema, table } from '../../support/events.js';

const copy = (input, output, at = 0) =>
  runEvent({
    at,
    job: `to_${output}`,
    facets: { sql: { query: 'select n' } },
    outputs: [table(output, columnLineage({ n: [from(table(input), 'n')] }))],
  });
const EVENTS = [copy('a', 'b'), copy('b', 'c'), copy('c', 'odd')];

test('errors, throttling and dropped replies cost only time', async () => {
  const { serve, send, sandbox, catalog, json } = await deploy();
  for (const path of ['/systems', '/physicalentities', '/systemroutines', '/upload/dataflows']) {
    sandbox.addFault({ method: 'POST', path, dropReply: true, times: 2 });
    sandbox.addFault({ path, status: 500, times: 1 });
    sandbox.addFault({ path, status: 429, retryAfter: '1', times: 1 });
  }
  serve();
  expect((await send(EVENTS)).status).toBe('SUCCESS');
  sandbox.clearFaults();
  expect(await catalog()).toEqual((await preview(EVENTS)).catalog);
  expect((await json('dead-letters', 'list')).deadLetters).toEqual([]);
});

test('a refused object is a dead letter, blocks no other, and is written when sent again', async () => {
  const { serve, send, sandbox, catalog, json, folder, cli } = await deploy();
  sandbox.addFault({
    method: 'POST',
    path: '/physicalentities',
    bodyIncludes: 'shop.public.odd',
    status: 403,
  });
  serve();
  const { status, stdout } = await cli('send', folder.save('events.json', EVENTS), '--wait', '--json');
  expect(status).toBe(1);
  expect(codesIn(JSON.parse(stdout).reports[0])).toEqual(['FLOW_END_MISSING', 'WRITE_REFUSED']);
  expect(namesIn(await catalog())).toMatchObject({
    datasets: ['a', 'b', 'c'],
    columns: ['a.n > b.n', 'b.n > c.n'],
  });
  expect((await json('dead-letters', 'list')).deadLetters).toMatchObject([
    { code: 'WRITE_REFUSED', definition: 'etl' },
  ]);

  sandbox.clearFaults();
  expect((await send(EVENTS)).status).toBe('SUCCESS');
  expect(await catalog()).toEqual((await preview(EVENTS)).catalog);
});

test.each([
  ['discards', { discardRows: 'shop.public.odd.n' }],
  ['refuses the file for', { path: '/upload', bodyIncludes: 'shop.public.odd.n', status: 400 }],
])('a row that Blindata %s is reported, and the others are written', async (_, fault) => {
  const { serve, send, submit, drain, reportOf, json, sandbox, catalog } = await deploy();
  sandbox.addFault(fault);
  const batch = await submit(EVENTS);
  await drain();
  expect(await reportOf(batch)).toMatchObject({
    status: 'ERROR',
    objects: { flows: { created: 8 } },
    gaps: [
      {
        code: 'ROWS_DISCARDED',
        subject: 'openlineage|etl|to_odd',
        message: expect.stringContaining('1 of 3 flows'),
      },
    ],
  });
  expect((await catalog()).flows).toHaveLength(8);
  // It is not tried over and over.
  await drain();
  expect(await json('status')).toMatchObject({ deadLetters: 1, stages: Array(8).fill({ lag: 0 }) });

  sandbox.clearFaults();
  serve();
  expect((await send(EVENTS)).status).toBe('SUCCESS');
  expect((await catalog()).flows).toHaveLength(9);
});

test('a flow whose end was deleted creates it again', async () => {
  const { serve, send, produce, accountedFor, blindata, stored, catalog } = await deploy();
  serve();
  await send([copy('a', 'b')]);
  await blindata.entities.remove((await stored('b')).uuid);
  await produce([copy('b', 'c', 1)]);
  expect((await accountedFor(2)).at(-1).status).toBe('SUCCESS');
  expect(namesIn(await catalog()).columns).toContain('b.n > c.n');
});

test('a System that was deleted while cached is created again', async () => {
  const { serve, send, produce, blindata, stored, catalog } = await deploy();
  serve();
  await send([copy('a', 'b')]);
  await blindata.systems.remove((await stored('b')).system.uuid);
  await produce([copy('c', 'd', 1)]);
  await eventually(async () => expect(namesIn(await catalog()).columns).toEqual(['c.n > d.n']));
});

test('a call slower than the session timeout costs no rebalance', async () => {
  const { serve, send, sandbox } = await deploy({ kafka: { sessionTimeoutSeconds: 6 } });
  sandbox.addFault({ method: 'POST', path: '/physicalentities', delayMs: 8000, times: 1 });
  const server = serve();
  expect((await send(EVENTS)).objects.entities.created).toBe(7);
  expect(server.output.stderr.match(/\.sink".*Joined the group/g)).toHaveLength(1);
});

test('SIGTERM during an outage stops the process, and the next one loses nothing', async () => {
  const { serve, submit, reportOf, sandbox, catalog } = await deploy();
  sandbox.addFault({ path: '/physicalentities', status: 503 });
  const first = serve();
  const batch = await submit(EVENTS);
  await eventually(() => expect(first.output.stderr).toContain('503'));
  expect((await first.stop()).status).toBe(0);

  sandbox.clearFaults();
  serve();
  expect(await reportOf(batch)).toMatchObject({ status: 'SUCCESS', events: { read: 3 } });
  expect(await catalog()).toEqual((await preview(EVENTS)).catalog);
});

test('a refused update leaves the flows that the entity has', async () => {
  const { serve, send, sandbox, catalog } = await deploy();
  serve();
  await send([copy('a', 'b')]);
  const { flows } = await catalog();
  sandbox.addFault({ method: 'PUT', status: 403 });
  expect(
    (await send([runEvent({ at: 1, job: 'to_b', outputs: [table('b', schema('n', 'more'))] })])).status,
  ).toBe('ERROR');
  expect((await catalog()).flows).toEqual(flows);
});
