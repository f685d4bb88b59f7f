import { expect, test } from 'vitest';
import { graphAmong } from '../../../src/sources/dataform/compile-project.js';
import { excessIn, MAX_EVENT_VALUES } from '../../../src/model/json-limits.js';
import { decodeEvent } from '../../../src/sources/openlineage/events/decode.js';
import { Normalizer } from '../../../src/sources/openlineage/events/normalize.js';
import { definitionOf } from '../../support/catalog.js';
import { bytesOf, columnLineage, from, runEvent, schema, table } from '../../support/events.js';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(`n${index}`));

/** The definition is not the first reader of its topic, and must still answer for its own event. */
function judge(event, rules = {}) {
  const definition = definitionOf(rules);
  const readers = [definitionOf({ allowedJobNamespaces: ['other'] }, 'other'), definition];
  return new Normalizer(definition).judge(
    { bytes: bytesOf(event), sentAt: Date.now(), origin: 'a' },
    readers,
  );
}

test.each([
  [{ 'a,"[': [[], {}, ',\\'], b: { c: null } }, 7],
  [{ 33: { 34: {} } }, 9],
])('%j counts as %i values', (json, count) => {
  const filled = (values) => `[${JSON.stringify(json, null, 1)}${',0'.repeat(values - 1 - count)}]`;
  expect(excessIn(filled(MAX_EVENT_VALUES))).toBeUndefined();
  expect(excessIn(filled(MAX_EVENT_VALUES + 1))?.code).toBe('EVENT_TOO_LARGE');
});

test('millions of empty objects are not parsed, as an event or as a graph', () => {
  const bytes = Buffer.from(`{"tables":[${'{},'.repeat(MAX_EVENT_VALUES)}{}]}`);
  expect(decodeEvent(bytes)).toMatchObject({
    code: 'EVENT_TOO_LARGE',
    message: `The event has more than ${MAX_EVENT_VALUES} JSON values`,
  });
  expect(() => graphAmong([{ line: 1, bytes }], 'a.json')).toThrow(`more than ${MAX_EVENT_VALUES} values`);
});

const filtered = runEvent({
  outputs: [
    table('b', {
      ...schema(...times(500, String)),
      ...columnLineage(
        {},
        times(500, (name) => from(table('a'), name)),
      ),
    }),
  ],
});
const manyToMany = runEvent({
  inputs: times(500, table),
  outputs: times(500, (name) => table(`out_${name}`)),
});

test.each([
  ['columns times indirect edges', filtered, { includeIndirect: true }],
  ['inputs times outputs', manyToMany, { processLayer: false }],
])('%s are refused only where they would be drawn', (_, event, rules) => {
  expect(judge(event).outcome).toBe('accepted');
  expect(judge(event, rules).reason).toMatchObject({
    code: 'EVENT_TOO_LARGE',
    message: expect.stringMatching(/more than \d+ edges/),
  });
});

test.each([
  ['entries', { inputs: [table('a', { schema: { fields: Array(300_000).fill({}) } })] }],
  ['datasets', { inputs: times(20_001, table) }],
  [
    'characters',
    { inputs: [table('a', schema({ name: 'x'.repeat(10_000), fields: times(4000, (name) => ({ name })) }))] },
  ],
])('too many %s are refused', (what, parts) => {
  expect(judge(runEvent(parts)).reason).toMatchObject({
    code: 'EVENT_TOO_LARGE',
    message: expect.stringContaining(what),
  });
});
