/** Events from which format version 1 made entities, fields and flows that today's rules do not. */
import {
  columnLineage,
  dataset,
  DAY,
  file,
  from,
  HIVE,
  runEvent,
  schema,
  symlink,
} from '../support/events.js';

const MANAGED = '5d0c1f7e-92ab-4c3d-8e41-6f7a2b9c0d13';
const QUERY_IDS = ['20260302_080000_00012_abcde', '20260303_080000_00057_abcde'];
const DAILY_FILES = ['stock_2026-03-02.csv', 'stock_2026-03-03.csv'];
const OVERWRITE = { lifecycleStateChange: { lifecycleStateChange: 'OVERWRITE' } };

const hive = (name, facets?) => dataset(HIVE, `depot.${name}`, facets);
const trino = (name) => dataset('trino://trino.internal:8080', `lake.depot.${name}`);

const EVENTS = [
  runEvent({
    job: 'compact',
    inputs: [file('delta/pallets'), file('delta/pallets/_delta_log')],
    outputs: [file(`__unitystorage/tables/${MANAGED}`, symlink('unity-catalog', 'main.depot.loads'))],
  }),
  ...DAILY_FILES.map((name, day) =>
    runEvent({ job: 'ingest', at: day * DAY, inputs: [file(`in/${name}`)], outputs: [hive('stock')] }),
  ),
  ...QUERY_IDS.map((job, day) =>
    runEvent({
      job,
      at: day * DAY,
      facets: {
        jobType: { processingType: 'BATCH', integration: 'TRINO', jobType: 'QUERY' },
        sql: { query: 'INSERT INTO lake.depot.counts SELECT count(*) FROM lake.depot.scans' },
      },
      inputs: [trino('scans')],
      outputs: [trino('counts')],
    }),
  ),
  runEvent({
    job: 'weigh',
    inputs: [hive('crates', schema('kilos'))],
    outputs: [
      hive('weights', { ...schema('total'), ...columnLineage({ _0: [from(hive('crates'), 'kilos')] }) }),
    ],
  }),
  ...['old_routes', 'routes'].map((input, at) =>
    runEvent({ job: 'plan', at, inputs: [hive(input)], outputs: [hive('tours', OVERWRITE)] }),
  ),
];

/** Their jobs have a namespace of their own, so that `withoutLake` can tell them apart. */
export const PHANTOM_EVENTS = EVENTS.map((event) => ({ ...event, job: { ...event.job, namespace: 'lake' } }));

/** The part of a catalog that these events have no share in. */
export function withoutLake({ systems, entities, routines, flows, ...rest }) {
  const isOfLake = (text) => /lake|hive|trino|unity/i.test(text);
  const isElsewhere = ({ system, schema: schemaName }) => !isOfLake(`${system} ${schemaName}`);
  return {
    ...rest,
    systems: systems.filter(({ name }) => !isOfLake(name)),
    entities: entities.filter(isElsewhere),
    routines: routines.filter(isElsewhere),
    flows: flows.filter(({ scope }) => !isOfLake(scope)),
  };
}

/** The names of the entities that stand for nothing. A steward describes the last. */
export const PHANTOMS = [MANAGED, '_delta_log', ...QUERY_IDS, ...DAILY_FILES];
export const INVENTED_FIELD = 'fields weights._0';
export const OUTDATED_LINK = 'old_routes > plan';
