/** All that a sandbox holds, stamps included, read without the client that is under test. */
import { SANDBOX_CREDENTIALS } from '../../src/sandbox/server.js';

const COLLECTIONS = [
  'systems',
  'physicalentities',
  'systemroutines',
  'dataflows',
  'query-parser/buckets',
  'query-parser/statements',
  'data-quality/suites',
  'data-quality/checks',
  'data-quality/results',
];
/** The sandbox makes these up itself. */
const OWN_KEYS = ['uuid', 'creationDate', 'modificationDate'];

const { tenant, user, apiKey } = SANDBOX_CREDENTIALS;
const headers = { 'x-bd-tenant': tenant, 'x-bd-user': user, 'x-bd-apikey': apiKey };

async function listAll(url, collection) {
  const objects = [];
  for (let page = 0; ; page += 1) {
    const response = await fetch(`${url}/api/v1/${collection}?size=200&page=${page}`, { headers });
    const { content, totalElements } = await response.json();
    objects.push(...content);
    if (objects.length >= totalElements) return objects;
  }
}

/** Claims and flow names bear a mark of their deployment, in which the two sites differ. */
const unmarked = (text) => text.replace(/ [@~][\w-]{8}\.[\w.-]+/, '');

/** Lists are sets here: the order of fields is in their `ordinalPosition`. */
function canonical(value) {
  if (Array.isArray(value))
    return `[${value
      .filter((one) => one?.name !== 'tributary.stated')
      .map(canonical)
      .sort()}]`;
  if (typeof value === 'string') return JSON.stringify(unmarked(value));
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  const entries = Object.entries(value).filter(([key, one]) => one !== null && !OWN_KEYS.includes(key));
  return `{${entries.map(([key, one]) => `${key}:${canonical(one)}`).sort()}}`;
}

const endOf = (flow, side) => [flow[`${side}PhysicalEntity`]?.name, flow[`${side}PhysicalField`]?.name];

/** What makes two objects the same thing to a reader, even where the sandbox would take both. */
function identityOf(collection, object) {
  const { system, schema, bucket, qualityCheck, startedAt, code, name, scope } = object;
  const parts =
    collection === 'dataflows'
      ? [scope, ...endOf(object, 'from'), '>', ...endOf(object, 'to')]
      : [system?.name, schema, bucket?.name, qualityCheck?.code, startedAt, code ?? name];
  return [collection, ...parts].filter(Boolean).join(' ').toLowerCase();
}

/** A column that came and went between two writes is never created, so only one of the sites may have its field. */
function withLiveFields(object) {
  const isStale = (field) => field.additionalProperties?.some(({ name }) => name === 'tributary.stale');
  return { ...object, physicalFields: object.physicalFields?.filter((field) => !isStale(field)) };
}

export async function contentsOf({ url }) {
  const contents = [];
  for (const collection of COLLECTIONS) {
    for (const object of await listAll(url, collection))
      contents.push({ identity: identityOf(collection, object), text: canonical(withLiveFields(object)) });
  }
  return contents;
}

/** Both texts, around the first place at which they part. */
function contrast(expected, found) {
  let at = 0;
  while (expected[at] === found[at]) at += 1;
  const around = (text) => text.slice(Math.max(0, at - 100), at + 200);
  return `\n    expected …${around(expected)}\n    found    …${around(found)}`;
}

export function differences(expected, actual) {
  const wanted = new Map(expected.map(({ identity, text }) => [identity, text]));
  const [found, seen] = [[], new Set()];
  for (const { identity, text } of actual) {
    if (seen.has(identity)) found.push(`duplicate: ${identity}`);
    else if (!wanted.has(identity)) found.push(`surplus: ${identity}`);
    else if (wanted.get(identity) !== text)
      found.push(`different: ${identity}${contrast(wanted.get(identity), text)}`);
    seen.add(identity);
  }
  for (const identity of wanted.keys()) if (!seen.has(identity)) found.push(`missing: ${identity}`);
  return found;
}
