/** What producers send. All of it follows from the seed, so the undisturbed run gets the same. */
import { randomFor } from '../faults/random.js';
import {
  asserted,
  bytesOf,
  changed,
  columnLineage,
  dataset,
  datasetEvent,
  DAY,
  DB,
  documented,
  dropped,
  file,
  from,
  HIVE,
  jobEvent,
  renamed,
  runEvent,
  schema,
  SNAPSHOTS,
  symlink,
  table,
  under,
} from '../support/events.js';

export const STREAM = 'events';
export const REJECTED_KEY = 'to be rejected';
export const PASSWORD = 'hunter2-hunter2';
/** How long the events of one round take to arrive. */
export const ROUND_MS = 2000;

const RUNS_PER_ROUND = 5;
const SOURCES = ['orders', 'customers', 'payments'];
const EXTRA_COLUMN = { A: 'total', B: 'status', C: 'email' };

const tagged = (...fields) => ({
  tags: { tags: fields.map((field) => ({ key: 'pii', value: 'true', field })) },
});
const source = (name) => table(name, schema('id:int', 'total:numeric', 'status:text', 'email:text'));
const bare = ({ namespace, name }) => dataset(namespace, name);

/** The forms of a job differ in their input, and in one column with its lineage. */
function copying(input, form) {
  const column = EXTRA_COLUMN[form];
  return {
    ...schema('id:int', column),
    ...documented(`Form ${form}`),
    ...columnLineage({ id: [from(input, 'id')], [column]: [from(input, column)] }),
  };
}

/**
 * Each kind of producer gives the contents of the START and of the last event of one run, from the job's `name`,
 * its `form` and its `input`.
 */
const PRODUCERS = {
  /** Knows its SQL at the start, and its schemas only at the end. */
  airflow({ name, form, input }) {
    const facets = {
      sql: { query: `INSERT INTO ${name} SELECT id, ${EXTRA_COLUMN[form]} FROM ${input.name}` },
    };
    const withLogin = {
      ...input,
      namespace: input.namespace.replace(DB, DB.replace('//', `//etl:${PASSWORD}@`)),
    };
    return [
      { facets, inputs: [bare(withLogin)], outputs: [table(name)] },
      { facets, inputs: [input], outputs: [table(name, copying(input, form))] },
    ];
  },
  /** Rewrites a path, which only the last event shows to be a table. */
  spark({ name, form, input, run }) {
    const path = `warehouse/${name}`;
    const facets = { ...copying(input, form), ...symlink(HIVE, `lake.${name}`), ...changed('OVERWRITE') };
    const parent = under(`parent-${run}`);
    return [
      { ...parent, inputs: [bare(input)], outputs: [file(path)] },
      { ...parent, inputs: [input], outputs: [file(path, facets)] },
    ];
  },
  tests({ input, random }) {
    const outcomes = { 'not_null id': random.chance(0.7), unique: random.chance(0.9) };
    return [{ inputs: [bare(input)] }, { inputs: [asserted(bare(input), outcomes)] }];
  },
  /** Builds a table aside, renames it into place, and at times drops the result. */
  swap({ name, form, input, random }) {
    const [aside, final] = [table(`${name}_next`, copying(input, form)), table(name)];
    const built = { inputs: [input], outputs: [aside] };
    return [
      {},
      random.pick([built, built, { outputs: [renamed(aside, final)] }, { outputs: [dropped(final)] }]),
    ];
  },
};

function jobsOf(random) {
  const readable = SOURCES.map(source);
  const kinds = Array.from({ length: random.between(2, 3) }, () => random.pick(Object.keys(PRODUCERS)));
  return kinds.map((kind, index) => {
    const name = `${kind}${index}`;
    const [A, B, C] = random.shuffle(readable);
    if (kind !== 'tests') readable.push(kind === 'spark' ? file(`warehouse/${name}`) : table(name));
    return { kind, name, inputs: { A, B, C }, form: 'A' };
  });
}

/** Most runs repeat the last one. A change is as likely to go back to an earlier form as on to a new one. */
function runOf(job, at, random) {
  if (random.chance(0.35)) job.form = random.pick(['A', 'A', 'B', 'B', 'C']);
  const { kind, name, form, inputs } = job;
  const run = `${name}-${at}`;
  const [start, end] = PRODUCERS[kind]({ name, form, input: inputs[form], run, random });
  const ending = random.chance(0.8)
    ? ['COMPLETE']
    : random.pick([['FAIL'], ['ABORT'], ['FAIL', 'COMPLETE'], []]);
  const events = [
    ...(random.chance(0.6) ? [runEvent({ ...start, at, job: name, run, type: 'START' })] : []),
    ...ending.map((type, index) => runEvent({ ...end, at: at + 1 + index, job: name, run, type })),
  ];
  return events.map((event) => ({ event, label: `${event.eventType} of ${run} in form ${form}` }));
}

function streamOf(jobs, round, random) {
  const sent = [];
  for (let beat = 0; beat < RUNS_PER_ROUND; beat += 1) {
    const at = round * 4 * DAY + beat * 60;
    sent.push(...runOf(random.pick(jobs), at, random));
    if (random.chance(0.2)) {
      const name = random.pick(SOURCES);
      const about = table(name, {
        ...schema('id:int', 'total:numeric', 'email:text'),
        ...tagged(...random.pick([['email'], ['email', 'total'], ['id'], []])),
        ...documented(`At ${at}`),
      });
      sent.push({ event: datasetEvent(about, at), label: `DatasetEvent of ${name}` });
    }
    if (random.chance(0.1)) {
      const event = random.pick(['{"eventTime": ', runEvent({ namespace: 'other' })]);
      sent.push({ event, key: REJECTED_KEY, label: REJECTED_KEY });
    }
  }
  // A producer that gets no answer sends its event again, and some events are held up on their way.
  return sent
    .flatMap((one) => (random.chance(0.05) ? [one, one] : [one]))
    .map((one, index, all) => ({
      ...one,
      topic: STREAM,
      afterMs: random.chance(0.1) ? random.between(0, ROUND_MS) : Math.round((index / all.length) * ROUND_MS),
    }));
}

/** Two of four jobs, so that each snapshot is likely to remove some, and to bring others back. */
function snapshotOf(round, random) {
  const names = random.shuffle([...'abcd']).slice(0, 2);
  const id = `snapshot-${round}`;
  return names.map((name, index) => ({
    event: jobEvent({
      at: round * 4 * DAY,
      namespace: 'nightly',
      job: `export_${name}`,
      inputs: [table(random.pick(SOURCES))],
      outputs: [dataset('s3://exports', `${name}.csv`, schema('id', 'total'))],
    }),
    topic: 'snapshots',
    headers: {
      'tributary-batch-id': id,
      'tributary-batch-index': String(index),
      'tributary-batch-size': String(names.length),
    },
    label: `export_${name} of ${id}`,
    afterMs: random.between(0, ROUND_MS),
  }));
}

/** Gives the `setup` of a site, and the records of each of the `rounds`. */
export function trafficOf(seed) {
  const random = randomFor(seed, 'traffic');
  const partitions = random.pick([1, 2, 2]);
  const job = (name, topic, rules) => ({
    name,
    type: 'OPENLINEAGE',
    topics: [topic],
    runWindowSeconds: 2,
    removalGraceSeconds: 2,
    configuration: {
      allowedJobNamespaces: [name],
      outputOptions: { dryRun: false, targetConnectionName: 'tenant' },
      ...rules,
    },
  });
  const streamRules = {
    processLayer: random.chance(0.8),
    systemPolicies: [{ match: '*', cleanupMode: random.pick(['NONE', 'DAYS']) }],
  };
  const jobs = jobsOf(random);
  const hasSnapshots = random.chance(0.3);
  const rounds = [0, 1].map((round) =>
    [...streamOf(jobs, round, random), ...(hasSnapshots ? snapshotOf(round, random) : [])].map(
      ({ event, ...record }) => ({
        ...record,
        value: bytesOf(event),
        partition: random.between(0, partitions - 1),
      }),
    ),
  );
  const setup = {
    partitions,
    // With the lower limit, many records are written in chunks.
    maxRecordBytes: random.chance(0.15) ? '4000' : '1000000',
    jobs: [
      job('etl', STREAM, streamRules),
      ...(hasSnapshots ? [job('nightly', 'snapshots', SNAPSHOTS)] : []),
    ],
  };
  return { setup, rounds };
}
