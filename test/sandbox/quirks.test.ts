import { expect, test } from 'vitest';
import { crawl, sandboxTenant } from '../support/tenant.js';

/** A tenant with one table and one check, and plain calls that make up for no quirk. */
async function withQuirks(quirks) {
  const { sandbox, blindata, connection, stored } = await sandboxTenant();
  const additionalProperties = [{ name: 'owner', value: 'sales' }];
  await crawl(
    blindata,
    { name: 'db' },
    { 's.t': { physicalFields: [{ name: 'id' }], additionalProperties } },
  );
  const scoring = { scoreStrategy: 'PERCENTAGE', successThreshold: 100, warningThreshold: 100 };
  const suite = { code: 'suite', name: 'suite' };
  const check = { code: 'c', name: 'c', ...scoring, additionalProperties };
  await blindata.importCheck(suite, check);
  const entity = await stored('t');
  sandbox.setQuirks(quirks);
  const headers = {
    'X-BD-Tenant': connection.tenant,
    'X-BD-User': connection.user,
    'X-BD-ApiKey': connection.apiKey,
    'Content-Type': 'application/json',
  };
  const call = async (path, method = 'GET', body?) =>
    (await fetch(`${sandbox.url}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) })).json();
  const first = async (path) => (await call(path)).content[0];
  return { blindata, call, first, entity, path: `physicalentities/${entity.uuid}`, suite, check };
}

test('ignoreFilters', async () => {
  const { first } = await withQuirks({ ignoreFilters: true });
  expect((await first('physicalentities?name=other')).name).toBe('t');
});

test('abridgeListings', async () => {
  const { first, call, path } = await withQuirks({ abridgeListings: true });
  expect((await first('physicalentities')).additionalProperties).toEqual([]);
  expect((await call(path)).additionalProperties).toHaveLength(1);
});

test('hideFields', async () => {
  const { first, call, path } = await withQuirks({ hideFields: true });
  expect((await call(path)).physicalFields).toEqual([]);
  expect((await first('physicalfields')).name).toBe('id');
});

test('ignoreNestedFields', async () => {
  const { call, path, entity } = await withQuirks({ ignoreNestedFields: true });
  const written = await call(path, 'PUT', { ...entity, physicalFields: [{ name: 'other' }] });
  expect(written.physicalFields).toMatchObject([{ name: 'id' }]);
});

test('hideCheckProperties', async () => {
  const { first } = await withQuirks({ hideCheckProperties: true });
  expect((await first('data-quality/checks')).additionalProperties).toEqual([]);
  expect((await first('data-quality/checks?includeProperties=true')).additionalProperties).toHaveLength(1);
});

test('uploadMessage', async () => {
  const { blindata, suite, check } = await withQuirks({ uploadMessage: true });
  const taken = { complete: true, message: 'Import completed' };
  expect([await blindata.importCheck(suite, check), await blindata.uploadFlows([])]).toEqual([taken, taken]);
});

test('int32Metrics', async () => {
  const { blindata, first } = await withQuirks({ int32Metrics: 'wrap' });
  await blindata.uploadResults([
    { code: 'c', metric: 2 ** 32 + 5, totalElements: 1, startedAt: '2026-01-01T00:00:00.000Z' },
  ]);
  expect((await first('data-quality/results')).metric).toBe(5);
});

test('maxTextLength', async () => {
  const { call } = await withQuirks({ maxTextLength: 255, unlimitedTexts: ['description'] });
  const post = (value) =>
    call('systems', 'POST', {
      name: 'new',
      description: 'x'.repeat(999),
      additionalProperties: [{ name: 'p', value }],
    });
  expect((await post('x'.repeat(256))).status).toBe('500');
  expect((await post('x'.repeat(255))).name).toBe('new');
});
