import { expect, test } from 'vitest';
import { preview } from '../support/catalog.js';
import { deploy } from '../support/deployment.js';
import { asserted, runEvent, table } from '../support/events.js';

const QUALITY = { quality: { enabled: true, metricsEnabled: true } };
const checking = (at, more = {}) => {
  const input = asserted(table('t'), { 'unique id': at % 2 === 0 });
  return runEvent({ at, inputs: [{ ...input, facets: { dataQualityMetrics: { rowCount: at } } }], ...more });
};

test.each([
  ['entity', { method: 'POST', path: '/physicalentities', bodyIncludes: 'shop.public.t', status: 403 }],
  ['flow', { path: '/upload/dataflows', discardRows: '' }],
  ['check', { path: '/import-objects', discardRows: 'unique' }],
  ['result', { path: '/upload/quality-results', discardRows: '' }],
])('a refused %s is written by a retry once Blindata takes it', async (kind, fault) => {
  const { produce, drain, sandbox, json, reports, catalog } = await deploy({ rules: QUALITY });
  const expected = (await preview([checking(0)], QUALITY)).catalog;
  sandbox.addFault(fault);
  await produce([checking(0)]);
  await drain();
  expect((await reports())[0].status).toBe('ERROR');
  expect(await catalog()).not.toEqual(expected);

  sandbox.clearFaults();
  await drain();
  expect((await json('dead-letters', 'retry')).retried).toBeGreaterThan(0);
  await drain();
  // Results that waited for the entity are no dead letter, and come with the next reconcile.
  const parts = kind === 'entity' ? ['entities', 'flows'] : ['entities', 'flows', 'checks'];
  for (const part of parts) expect((await catalog())[part]).toEqual(expected[part]);
  expect((await json('status')).deadLetters).toBe(0);
});
