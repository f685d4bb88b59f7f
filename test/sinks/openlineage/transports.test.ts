import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { FileTransport } from '../../../src/sinks/openlineage/file.js';
import { HttpTransport } from '../../../src/sinks/openlineage/http.js';
import { OpenLineageDestinationSettings } from '../../../src/sinks/openlineage/settings.js';
import { task } from '../../support/catalog.js';
import { scratchFolder } from '../../support/cli.js';
import { endpoint } from '../../support/export.js';

const event = (n, name = 'a') => ({
  ids: [],
  about: { type: 'dataset', namespace: 'db', name },
  json: { n },
});
const over = (url, more = {}) =>
  new HttpTransport(OpenLineageDestinationSettings.parse({ name: 'out', type: 'OPENLINEAGE', url, ...more }));

describe('over HTTP', () => {
  test('a URL with no path gets the standard one, and any other is kept', async () => {
    const { url, requests } = await endpoint();
    await over(url, { token: 'sesame', headers: { 'X-Tenant': 'shop' } }).send([event(1)], task);
    await over(`${url}/openapi/lineage?env=prod`).send([event(1)], task);
    expect(requests).toMatchObject([
      {
        path: '/api/v1/lineage',
        headers: { authorization: 'Bearer sesame', 'x-tenant': 'shop', 'content-type': 'application/json' },
      },
      { path: '/openapi/lineage?env=prod' },
    ]);
  });

  test('an outage is waited out as long as it asks, in order, and repeats nothing that was taken', async () => {
    const answers = [200, [429, { 'Retry-After': '1' }], 500, [302, { Location: '/elsewhere' }]];
    const { url, events, requests } = await endpoint(() => answers.shift() ?? 200);
    expect(await over(url).send([event(1), event(2), event(3)], task)).toEqual([]);
    expect(events).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
    expect(requests[2].at - requests[1].at).toBeGreaterThan(950);
    expect(new Set(requests.map(({ path }) => path)).size).toBe(1);
  });

  test('a refused event blocks no other, and its reason holds no secret', async () => {
    const echo = ({ n }, { url, headers }) =>
      n === 1 ? [500, {}, `${url} ${headers.authorization.slice(7)} ${headers['x-key']}`] : 200;
    const { url, events } = await endpoint(echo);
    const settings = { token: 'sesame', headers: { 'X-Key': 'hunter2' }, refusalStatuses: [500] };
    const refused = await over(`${url}/in?k=swordfish`, settings).send([event(1), event(2)], task);
    expect(refused).toEqual([{ event: event(1), message: `${url}/in answered 500: /in?k=*** *** ***` }]);
    expect(events).toEqual([{ n: 2 }]);
  });

  test.each([
    [400, 'ok'],
    [401, 'failed'],
    [404, 'failed'],
    [500, 'warning'],
  ])('the check takes %i for %s', async (status, finding) => {
    expect(await over((await endpoint(() => status)).url).check(task)).toMatchObject({ status: finding });
  });

  test('the check fails if no answer comes', async () => {
    const { url } = await endpoint(() => new Promise(() => undefined));
    expect(await over(url, { timeoutSeconds: 0.05 }).check(task)).toMatchObject({
      status: 'failed',
      message: expect.stringContaining('did not answer'),
    });
  });
});

describe('to a file', () => {
  test('a line that was cut short spoils no other', async () => {
    const path = scratchFolder().save('out.ndjson', '{"eventTime":0}\n{"n"');
    for (const n of [1, 2]) await new FileTransport(path).send([event(n)]);
    expect(readFileSync(path, 'utf8')).toBe('{"eventTime":0}\n{"n"\n{"n":1}\n{"n":2}\n');
  });

  test('a missing folder is an outage, and fails the check', async () => {
    const { path } = scratchFolder();
    const astray = new FileTransport(join(path, 'none/out.ndjson'));
    await expect(astray.send([event(1)])).rejects.toThrow('Cannot write to');
    expect(await astray.check()).toMatchObject({ status: 'failed' });
    expect(await new FileTransport(join(path, 'out.ndjson')).check()).toMatchObject({ status: 'ok' });
  });
});
