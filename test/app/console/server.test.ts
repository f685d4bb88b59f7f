import { once } from 'node:events';
import { request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { knowledgeOf } from '../../../dist/app/console/core/knowledge.js';
import { LetterBox } from '../../../dist/app/console/letter-box.js';
import { listen } from '../../../dist/app/console/server.js';
import { ConsoleSettings } from '../../../dist/app/config/console.js';
import { scratchFolder, tributary } from '../../support/cli.js';

const TOKEN = 'the-token-of-the-console';

/** From `dist`, where the page is. */
async function started(settings = {}) {
  const stop = new AbortController();
  const known = knowledgeOf({
    summaries: [],
    reports: [],
    definitions: [],
    whereabouts: {},
    lastActivities: {},
  });
  const { url } = await new Promise((info, fail) => {
    listen(ConsoleSettings.parse({ port: 0, ...settings }), known, {
      signal: stop.signal,
      log: { info },
    }).catch(fail);
  });
  onTestFinished(() => stop.abort());
  const call = async (path, options = {}) =>
    (await once(request(url + path, options).end(), 'response'))[0].resume();
  return {
    call,
    port: Number(new URL(url).port),
    status: async (...args) => (await call(...args)).statusCode,
  };
}

test('with no token, only requests that name this machine are answered', async () => {
  const { status } = await started();
  const statuses = (hosts) => Promise.all(hosts.map((host) => status('api/state', { headers: { host } })));
  expect(await statuses(['localhost:8470', 'LOCALHOST', '127.0.0.1:1', '[::1]:8470'])).toEqual([
    200, 200, 200, 200,
  ]);
  expect(await statuses(['example.com', 'localhost.example.com', '127.0.0.1.example.com:1'])).toEqual([
    403, 403, 403,
  ]);
});

test('with a token, any host has the page, and only the token has answers', async () => {
  const { status } = await started({ token: TOKEN });
  const host = 'lineage.example.com';
  expect(await status('', { headers: { host } })).toBe(200);
  expect(await status('api/state', { headers: { host, authorization: `Bearer ${TOKEN}` } })).toBe(200);
  expect(await status('api/state', { headers: { authorization: `Bearer ${TOKEN}x` } })).toBe(401);
  expect(await status('api/overview')).toBe(401);
});

test('it only reads, knows only its routes, and allows the page no other origin', async () => {
  const { call, status, port } = await started();
  expect(await status('api/state', { method: 'POST' })).toBe(405);
  for (const path of ['api/constructor', 'api/graph?id=x', 'api/report?key=9', 'server.js'])
    expect(await status(path)).toBe(404);
  expect((await call('')).headers['content-security-policy']).toMatch(
    /^default-src 'none'; script-src 'self';/,
  );
  await expect(started({ port })).rejects.toThrow(`The console cannot listen on 127.0.0.1:${port}`);
});

test('a host other than loopback needs the token', () => {
  const problemWith = (settings) => ConsoleSettings.safeParse(settings).error?.issues[0].path;
  for (const host of ['0.0.0.0', '::', 'lineage.internal']) expect(problemWith({ host })).toEqual(['token']);
  for (const settings of [{}, { host: '::1' }, { host: '0.0.0.0', token: TOKEN }])
    expect(problemWith(settings)).toBeUndefined();
});

test('dead letters count once, go when sent again, and cannot be searched for a secret', () => {
  const dead = (offset, from) => {
    const source = { topic: 'events', partition: 0, offset: from, timestamp: 0 };
    const reason = { code: 'INVALID_JSON', subject: 'a', message: 'b', source };
    const value = Buffer.from(
      `${' '.repeat(20_000)}{"namespace": "pg://me:hunter2@db", "name":"shop.t${from}"`,
    );
    return { offset, value, headers: { 'tributary-dead-letter': Buffer.from(JSON.stringify(reason)) } };
  };
  const box = new LetterBox();
  box.settle([{ offsets: [0] }]);
  box.take([dead(0, 10), dead(1, 11), dead(2, 11), dead(3, 12)]);
  expect(box.latest().map(({ text }) => /shop\.t\d+/.exec(text)[0])).toEqual(['shop.t12', 'shop.t11']);
  expect(JSON.stringify(box.latest())).not.toContain('hunter2');
  box.settle([{ offsets: [1, 2] }]);
  expect(box.latest()).toHaveLength(1);
});

test('preview names a page that it cannot write', async () => {
  const html = `${scratchFolder().path}/no/such/folder.html`;
  const { status, stderr } = await tributary(['preview', 'examples/events.json', '--html', html]);
  expect([status, stderr]).toEqual([2, expect.stringContaining(`Cannot write ${html}`)]);
});
