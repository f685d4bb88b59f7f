/** Seeded random lineage with cycles and STRUCTs, and a plain search over the catalog's flows to check answers by. */
import fc from 'fast-check';
import { expect } from 'vitest';
import { columnLineage, from, runEvent, schema, table } from './events.js';

const struct = (name, ...fields) => ({ name, type: 'struct', fields });
const text = (name) => ({ name, type: 'text' });
const SCHEMA = schema(
  ...['id', 'Code', 'code'].map(text),
  ...['home', 'work'].map((name) => struct(name, text('city'), struct('geo', text('lat'), text('lon')))),
);
const FIELDS = ['.city', '.geo.lat', '.geo.lon'];
const LEAVES = [
  'id',
  'Code',
  'code',
  ...['home', 'work'].flatMap((name) => FIELDS.map((field) => name + field)),
];
const PLAIN = [...LEAVES.map((name) => [name]), ['home'], ['work.geo']];
const leavesOf = (column) => LEAVES.filter((leaf) => leaf === column || leaf.startsWith(`${column}.`));

/** A STRUCT flows only into one of its own shape, or into a text. */
const pair = fc.oneof(
  fc.tuple(fc.constantFrom(...PLAIN.flat()), fc.constantFrom(...LEAVES)),
  fc.tuple(fc.constantFrom('id', 'code'), fc.constantFrom('home', 'work.geo')),
  fc.tuple(fc.constantFrom('home', 'work'), fc.constantFrom('home', 'work')),
  fc.tuple(fc.constantFrom('home.geo', 'work.geo'), fc.constantFrom('home.geo', 'work.geo')),
);

/** The events of one graph. Its tables are `<prefix>0` and so on, and any job can write any of them. */
export function randomLineage(seed, prefix = 't', tables = 7) {
  const index = fc.nat(tables - 1);
  const edge = fc.record({ source: index, pair, use: fc.constantFrom('value', 'value', 'value', 'window') });
  const job = fc.record({
    output: index,
    edges: fc.array(edge, { minLength: 2, maxLength: 6 }),
    filter: fc.option(fc.record({ source: index, column: fc.constantFrom(...LEAVES) }), { freq: 2 }),
  });
  const [jobs] = fc.sample(fc.array(job, { minLength: 6, maxLength: 10 }), {
    seed,
    numRuns: 1,
    unbiased: true,
  });
  const tableAt = (at, facets = {}) => table(prefix + at, { ...SCHEMA, ...facets });

  return jobs.map(({ output, edges: all, filter }, at) => {
    const edges = all.filter(({ source }) => source !== output);
    const filters = filter && filter.source !== output && at % 3 === 0 ? [filter] : [];
    const fields = {};
    for (const { source, pair, use } of edges)
      (fields[pair[1]] ??= []).push(
        from(tableAt(source), pair[0], use === 'value' ? 'DIRECT' : 'INDIRECT WINDOW'),
      );
    const rows = filters.map(({ source, column }) => from(tableAt(source), column, 'INDIRECT FILTER'));
    const inputs = new Set([...edges, ...filters].map(({ source }) => source));
    return runEvent({
      at,
      job: `${prefix}_job${at}`,
      inputs: [...inputs].map((source) => tableAt(source)),
      outputs: [tableAt(output, columnLineage(fields, rows))],
    });
  });
}

/** Every question about the graph's tables: each as a whole, and some of its columns. */
export function questionsAbout(events) {
  const tables = new Set(
    events
      .flatMap(({ inputs, outputs }) => [...inputs, ...outputs])
      .map(({ name }) => name.split('.').at(-1)),
  );
  return [...tables].flatMap((table) =>
    ['impact', 'trace'].flatMap((question) =>
      [undefined, 'Code', 'code', 'home', 'home.city', 'work.geo.lat'].map((column) => ({
        question,
        table,
        column,
      })),
    ),
  );
}

const keyOf = ({ scope, from, to }) => [scope, from.name, from.field, to.name, to.field].join();

function search(arrows, starts) {
  const depths = new Map(starts.map((start) => [start, 0]));
  for (const [near, depth] of depths)
    for (const [one, far] of arrows) if (one === near && !depths.has(far)) depths.set(far, depth + 1);
  for (const start of starts) depths.delete(start);
  return depths;
}

/** Flows between the leaves of STRUCTs. One that is passed on whole pairs its leaves, and any other use joins all to all. */
function leafArrows(flows, isDirect) {
  return flows.flatMap(({ from, to }) => {
    if (!from.field) return [];
    const [sources, targets] = [from, to].map(({ name, field }) =>
      leavesOf(field).map((leaf) => `${name}.${leaf}`),
    );
    return isDirect && sources.length > 1 && targets.length > 1
      ? sources.map((source, index) => [source, targets[index]])
      : sources.flatMap((source) => targets.map((target) => [source, target]));
  });
}

/** `direct` and `all` are the catalog's flows without and with `includeIndirect`. */
export function expectPlainSearch({ question, table, column }, items, { direct, all }) {
  const oriented = (arrows) => (question === 'impact' ? arrows : arrows.map(([a, b]) => [b, a]));
  const isDirect = (flow) => direct.some((one) => keyOf(one) === keyOf(flow));
  const ofValues = oriented(leafArrows(direct, true));
  const ofAll = [
    ...ofValues,
    ...oriented(
      leafArrows(
        all.filter((flow) => !isDirect(flow)),
        false,
      ),
    ),
  ];
  const starts = (column ? leavesOf(column) : LEAVES).map((leaf) => `${table}.${leaf}`);
  const [byValue, byAny] = [search(ofValues, starts), search(ofAll, starts)];
  const columns = [...byAny].map(([name, depth]) =>
    byValue.has(name) ? `${name} DIRECT ${byValue.get(name)}` : `${name} INDIRECT ${depth}`,
  );

  const about = `${question} ${table} ${column}`;
  const leaves = items.filter(({ field }) => LEAVES.includes(field));
  expect(
    leaves.map(({ name, field, kind, depth }) => `${name}.${field} ${kind} ${depth}`).sort(),
    about,
  ).toEqual(columns.sort());
  if (column) return;
  const links = oriented(direct.flatMap(({ from, to }) => (from.field ? [] : [[from.name, to.name]])));
  const nodes = [...search(links, [table])].map(([name, depth]) => `${name} ${Math.ceil(depth / 2)}`);
  expect(items.flatMap(({ name, field, depth }) => (field ? [] : `${name} ${depth}`)).sort(), about).toEqual(
    nodes.sort(),
  );
}
