/** The memory of the console's index, against that of the subjects themselves, and how long its answers take. */
import { parseArgs } from 'node:util';
import { CatalogIndex } from '../../dist/app/console/catalog-index.js';
import { ANSWERS } from '../../dist/app/console/core/answers/all.js';
import { TypedTopic } from '../../dist/clients/kafka/typed-topic.js';
import { stateKey } from '../../dist/engine/catalog/keys.js';
import { CatalogRecord } from '../../dist/engine/records.js';
import { OpenLineageConfiguration } from '../../dist/sources/openlineage/events/settings.js';
import { defineOpenLineage } from '../../dist/sources/openlineage/plugin.js';
import { subjectsOf } from './subjects.mjs';

const { values: flags } = parseArgs({ options: { tables: { type: 'string', default: '50000' } } });
const definition = defineOpenLineage(
  { name: 'bench', type: 'OPENLINEAGE' },
  OpenLineageConfiguration.parse({ allowedJobNamespaces: ['*'] }),
);
const channel = new TypedTopic(undefined, CatalogRecord);
// The values are outside the heap, so they count in neither figure.
const records = Array.from(subjectsOf(Number(flags.tables), definition), ([id, subject]) => ({
  key: stateKey(id, 0),
  value: Buffer.from(JSON.stringify({ version: 1, subject })),
}));

function measure(work) {
  const heap = () => (globalThis.gc(), process.memoryUsage().heapUsed);
  const [before, start] = [heap(), process.cpuUsage()];
  const result = work();
  const { user, system } = process.cpuUsage(start);
  return { megabytes: (heap() - before) / 1e6, seconds: (user + system) / 1e6, result };
}

const { megabytes: whole } = measure(() => records.map((record) => channel.decode(record)));
const {
  megabytes,
  seconds,
  result: { graph },
} = measure(() => {
  const index = new CatalogIndex(channel, [definition]);
  index.take(records);
  return index;
});

const ask = (question, asked) => ANSWERS[question]({ graph }, new URLSearchParams(asked));
const [hot] = ask('catalog', {}).items;
const [{ name: column }] = ask('columns', { id: hot.id }).items;
const jobs = [...graph.nodes.values()].filter(({ type }) => type === 'job').length;
console.log(
  `${graph.nodes.size - jobs} tables and ${jobs} jobs; the hottest table has ${graph.nodes.get(hot.id).down.length} readers`,
);
console.log(
  `Index: ${megabytes.toFixed(0)} MB, ${(megabytes / whole).toFixed(2)} of the subjects' ${whole.toFixed(0)} MB`,
);
console.log(`Building it: ${seconds.toFixed(1)} s`);
for (const [title, question, asked] of [
  ['A search for one name', 'catalog', { q: hot.name }],
  ['A search that matches nearly all', 'catalog', { q: 'e' }],
  ['The graph of the hottest table, with all columns', 'graph', { id: hot.id, open: 'all' }],
  ['The trace of its first column', 'graph', { id: hot.id, column }],
]) {
  const times = Array.from({ length: 5 }, () => measure(() => ask(question, asked)).seconds * 1000);
  console.log(`${title}: ${times.sort((a, b) => a - b)[2].toFixed(0)} ms`);
}
