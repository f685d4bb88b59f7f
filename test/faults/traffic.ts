/** What is sent in each round. All of it follows from the seed, the round and the beat. */
import { graphOf, PROJECT } from '../support/dataform.js';
import {
  asserted,
  columnLineage,
  documented,
  file,
  from,
  jobEvent,
  runEvent,
  schema,
  table,
} from '../support/events.js';
import { randomFor } from './random.js';

export const PARTITIONS = 3;
export const REJECTED_KEY = 'to be rejected';

const MINUTES_PER_ROUND = 2000;
const HOT_TABLES = ['orders', 'customers', 'payments', 'refunds'];
const hot = (name) => table(name, schema('id:int', 'total:numeric', 'status:text'));

export const minuteOf = (round, beat) => round * MINUTES_PER_ROUND + beat;
/** The table that is new in this beat. */
export const tableOf = (round, beat) => `t${round}_${beat}`;

/** The forms of a job differ in input, SQL, description, one column and its lineage. */
function runOf(seed, name, form, at) {
  const inputs = randomFor(seed, name).shuffle(HOT_TABLES);
  const [input, column] = [inputs['ABC'.indexOf(form)], form === 'B' ? 'status' : 'total'];
  const output = table(name, {
    ...schema('id:int', column),
    ...documented(`Form ${form} of ${name}`),
    ...columnLineage({ id: [from(table(input), 'id')], [column]: [from(table(input), column)] }),
  });
  const facets = { sql: { query: `SELECT id, ${column} FROM ${input}` } };
  return runEvent({ at, job: `load_${name}`, facets, inputs: [hot(input)], outputs: [output] });
}

/**
 * One beat of the stream. A job starts as A, turns into B, and may turn back. After that nothing names it
 * in this round, and each quality result is stated once: so no later event covers up a loss or a stale write.
 */
export function beatOf(seed, round, beat) {
  const random = randomFor(seed, round, 'beat', beat);
  const at = minuteOf(round, beat);
  const aged = (age, form) => (beat < age ? [] : [runOf(seed, tableOf(round, beat - age), form, at)]);
  const checked = asserted(hot(random.pick(HOT_TABLES)), { 'not_null id': random.chance(0.7) });
  const accepted = [
    ...aged(0, 'A'),
    ...aged(2, 'B'),
    ...aged(4, random.pick(['A', 'A', 'B'])),
    // This one is in Blindata already, so that it takes an update however far the stages lag.
    ...(round > 0 ? [runOf(seed, tableOf(round - 1, beat), 'C', at)] : []),
    runEvent({ at, job: `check_${checked.name}`, inputs: [checked] }),
  ];
  const rejected = beat % 5 === 0 ? [random.pick(['{"eventTime": ', runEvent({ namespace: 'other' })])] : [];
  return [
    ...accepted.map((event) => ({ key: null, event })),
    ...rejected.map((event) => ({ key: REJECTED_KEY, event })),
  ].map((record) => ({ ...record, partition: random.between(0, PARTITIONS - 1) }));
}

/** Four of seven names. Each round drops two, which come back in a later one. */
function namesIn(seed, round) {
  const ring = randomFor(seed, 'ring').shuffle([...'abcdefg']);
  return [0, 1, 2, 3].map((place) => ring[(2 * round + place) % ring.length]);
}

export function snapshotOf(seed, round) {
  const random = randomFor(seed, round, 'snapshot');
  return namesIn(seed, round).map((name) =>
    jobEvent({
      at: round * MINUTES_PER_ROUND,
      namespace: 'nightly',
      job: `export_${name}`,
      inputs: [table(random.pick(HOT_TABLES))],
      outputs: [file(`out/${name}.csv`, schema('id', 'total'))],
    }),
  );
}

/** Makes the round's Dataform project the live one in the Google stand-in, and runs it once. */
export function releaseProject(google, repository, seed, round) {
  const random = randomFor(seed, round, 'project');
  const names = namesIn(seed, round);
  const queries = names.map((name) => {
    const source = `shop-raw.sales.${random.pick(HOT_TABLES)}`;
    google.addTable(source, { fields: ['id', 'total', 'tax'], createdAt: 0 });
    google.addTable(`${PROJECT}.mart.${name}`, { fields: ['id', 'amount'], createdAt: 0 });
    return [name, `SELECT id, ${random.pick(['total', 'tax'])} AS amount FROM \`${source}\``];
  });
  const assertion = `no_debt_${names[0]}`;
  const assertions = { [assertion]: `SELECT id FROM \`${PROJECT}.mart.${names[0]}\` WHERE amount < 0` };
  repository.release('production', graphOf(Object.fromEntries(queries), { assertions }));
  repository.invoke({ outcomes: { [assertion]: random.pick(['SUCCEEDED', 'BAD_DATA']) } });
}
