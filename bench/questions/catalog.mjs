/** A deep catalog, written straight to the topic: loading 200,000 tables through the pipeline would measure the pipeline. */
import { stateKey, timesKey } from '../../dist/engine/catalog/keys.js';
import { chunks, getOrAdd } from '../../dist/model/collections.js';
import { subjectId } from '../../dist/model/ref.js';
import { join } from '../../dist/model/subject.js';
import { Normalizer } from '../../dist/sources/openlineage/events/normalize.js';
import { JOB_NAMESPACE } from '../pipeline/estate.mjs';

export const TABLES_PER_JOB = 4;
/** How many jobs read the output of one job, as their main input. */
export const FAN = 3;
const COLUMNS = ['id', 'customer_id', 'status', 'amount', 'note', 'updated_at'];
const HOUR = 3_600_000_000;

export const martOf = (job) => `warehouse.marts.model_${job}`;
export const parentOf = (job) => Math.floor((job - 1) / FAN);
const dataset = (name, facets) => ({
  namespace: 'postgres://db.internal:5432',
  name,
  facets: { schema: { fields: COLUMNS.map((column) => ({ name: column, type: 'text' })) }, ...facets },
});

/** A job takes three columns from the output of an earlier one, joins three sources of its own, and filters on one. */
function eventOf(job) {
  const sources = [0, 1, 2].map((index) => dataset(`warehouse.raw.source_${job}_${index}`));
  const main = job === 0 ? [] : [dataset(martOf(parentOf(job)))];
  const use = ({ namespace, name }, field, type, subtype) => ({
    namespace,
    name,
    field,
    transformations: [{ type, subtype }],
  });
  const fields = COLUMNS.map((column, index) => [
    column,
    { inputFields: [use(sources[index - 3] ?? main[0] ?? sources[0], column, 'DIRECT', 'IDENTITY')] },
  ]);
  const rows = [...main, ...sources].map((input) => use(input, 'id', 'INDIRECT', 'JOIN'));
  return {
    eventType: 'COMPLETE',
    eventTime: new Date(Date.now() - 7_200_000).toISOString(),
    run: { runId: `run-${job}` },
    job: {
      namespace: JOB_NAMESPACE,
      name: `build_model_${job}`,
      facets: { ownership: { owners: [{ name: `team:${job % 40}` }] } },
    },
    inputs: [...main, ...sources],
    outputs: [dataset(martOf(job), { columnLineage: { fields: Object.fromEntries(fields), dataset: rows } })],
  };
}

/** Writes the subjects in the order of their ids, which scatters neighbours, and then a later run of each job. */
export async function writeCatalog(catalog, definition, jobs) {
  const normalizer = new Normalizer(definition);
  const subjects = new Map();
  for (let job = 0; job < jobs; job += 1) {
    const sent = {
      bytes: Buffer.from(JSON.stringify(eventOf(job))),
      sentAt: Date.now(),
      origin: 'the benchmark',
    };
    for (const { ref, statements } of normalizer.judge(sent, [definition]).facts)
      getOrAdd(subjects, subjectId(ref), () => ({ ref, statements: [] })).statements.push(...statements);
  }
  const ids = [...subjects.keys()].sort();
  const publish = async (someIds, keyOf, valueOf) => {
    for (const some of chunks(someIds, 2000)) {
      const entryOf = (id) => ({
        partition: catalog.topic.partitionOf(id),
        key: keyOf(id, 0),
        value: valueOf(subjects.get(id)),
      });
      await catalog.publish(some.map(entryOf));
    }
  };
  await publish(ids, stateKey, ({ ref, statements }) => ({ subject: join(ref, statements) }));
  await publish(
    ids.filter((id) => subjects.get(id).ref.type === 'job'),
    timesKey,
    ({ statements }) => ({
      seen: statements.map(({ hash, seen }) => ({
        hash,
        seen: seen.map((one) => ({ ...one, at: one.at + HOUR, run: one.run && 'later' })),
      })),
    }),
  );
}
