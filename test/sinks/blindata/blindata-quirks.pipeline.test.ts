import { expect, test } from 'vitest';
import { codesIn, namesIn, preview } from '../../support/catalog.js';
import { deploy } from '../../support/deployment.js';
import { asserted, columnLineage, documented, from, runEvent, table } from '../../support/events.js';

const copy = (input, output, facets = {}) =>
  runEvent({
    job: `to_${output}`,
    inputs: [asserted(table(input), { 'not_null n': true })],
    outputs: [table(output, { ...columnLineage({ n: [from(table(input), 'n')] }), ...facets })],
  });

test('under every quirk at once, a bad object is a dead letter and all else is right', async () => {
  const { serve, send, sandbox, catalog, json, cli } = await deploy();
  sandbox.setQuirks({
    ignoreFilters: true,
    abridgeListings: true,
    hideFields: true,
    ignoreNestedFields: true,
    hideCheckProperties: true,
    uploadMessage: true,
    int32Metrics: 'wrap',
    maxTextLength: 255,
  });
  sandbox.addFault({ method: 'POST', path: '/physicalentities', bodyIncludes: '"name":"odd"', status: 500 });
  const events = [copy('a', 'b', documented('word '.repeat(80))), copy('b', 'odd')];
  serve();
  expect(codesIn(await send(events)).sort()).toEqual(['TEXT_SHORTENED', 'WRITE_FAILED']);
  expect(namesIn(await catalog())).toMatchObject({ datasets: ['a', 'b'], columns: ['a.n > b.n'] });
  const { deadLetters } = await json('dead-letters', 'list');
  expect(deadLetters.map(({ code }) => code)).toEqual(['WRITE_FAILED', 'WRITE_FAILED']);

  sandbox.clearFaults();
  expect((await send(events)).status).toBe('SUCCESS');
  const verified = await cli('verify');
  expect(verified.status, verified.stdout).toBe(0);
  const { flows, checks } = (await preview(events)).catalog;
  expect(await catalog()).toMatchObject({ flows, checks });
});
