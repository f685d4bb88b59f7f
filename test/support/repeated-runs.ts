/** Seeded histories of a few jobs over a few tables. The jobs mostly repeat themselves, in all the ways that real ones do. */
import { Random } from '../../bench/pipeline/random.mjs';
import {
  changed,
  columnLineage,
  dataset,
  datasetEvent,
  DAY,
  documented,
  file,
  from,
  HIVE,
  jobEvent,
  runEvent,
  schema,
  symlink,
  table,
  under,
} from './events.js';

const NAMES = [
  table('a'),
  table('b'),
  table('c'),
  dataset(HIVE, 'sales.visits'),
  file('warehouse/visits'),
  file('warehouse/visits', symlink(HIVE, 'sales.visits')),
];
const SCHEMAS = [
  ...[[], [], ['id', 'n', 'day'], ['id', 'n', 'day'], ['id:int', 'n', 'day'], ['id:text', 'n']],
  ...[['id'], ['n', 'day'], ['day', 'n', 'id'], ['ID', 'n', 'day', 'more'], ['id', 7]],
];

/** Each gives the inputs and outputs of a run's first and last event. */
const STYLES = [
  (inputs, outputs) => [
    { inputs, outputs },
    { inputs, outputs },
  ],
  (inputs, outputs) => [{ inputs }, { inputs, outputs }],
  (inputs, outputs) => [
    { inputs: inputs.slice(1), outputs: outputs.map(bare) },
    { inputs, outputs },
  ],
  (inputs, outputs) => [
    { inputs: outputs.map(asRead) },
    { inputs: [...inputs, ...outputs.map(asRead)], outputs },
  ],
  (inputs, outputs) => [{}, { inputs, outputs }],
  (inputs, outputs) => [
    { inputs, outputs },
    { inputs: inputs.map(bare), outputs: outputs.map(bare) },
  ],
  (inputs, outputs) => [{ inputs, outputs }, {}],
  (inputs, outputs) => [{ inputs }, { outputs }],
];
const bare = (one) => ({ ...one, facets: { symlinks: one.facets.symlinks } });
const asRead = (one) => ({ ...one, facets: { symlinks: one.facets.symlinks, ...schema('id') } });

/** Gives pairs of a definition's name and an event, nearly in the order of time. */
export function repeatedRuns(seed, runCount) {
  const random = new Random(seed * 7919 + 1);
  const some = (most, make) => Array.from({ length: random.below(most + 1) }, make);
  const named = (more = {}) => {
    const [name, columns] = [random.pick(NAMES), random.pick(SCHEMAS)];
    const documentation = random.chance(0.15) && documented(random.pick(['A', 'B']));
    return {
      ...name,
      facets: { ...name.facets, ...(columns.length > 0 && schema(...columns)), ...documentation, ...more },
    };
  };
  const output = (inputs) =>
    named({
      ...(random.chance(0.4) && changed('OVERWRITE')),
      ...(inputs[0] &&
        random.chance(0.5) &&
        columnLineage({ [random.pick(['id', 'x'])]: [from(inputs[0], 'n')] })),
    });
  const version = () => {
    const inputs = some(2, () => named());
    const outputs = Array.from({ length: random.pick([0, 1, 1, 1, 1, 2]) }, () => output(inputs));
    return { inputs, outputs, style: random.pick(STYLES) };
  };
  const jobs = ['load', 'ship', 'audit'].slice(random.below(3)).map((job) => ({
    job,
    definition: random.chance(0.15) ? 'b' : 'a',
    facets: random.chance(0.1) ? { jobType: { processingType: 'STREAMING' } } : undefined,
    hasParent: random.chance(0.5),
    versions: [version()],
  }));
  const minutesPerRun = random.pick([10, DAY / 4, DAY]);
  const unrest = random.pick([0.02, 0.05, 0.15]);

  const events = [];
  for (let run = 0; run < runCount; run += 1) {
    const { job, definition, facets, hasParent, versions } = random.pick(jobs);
    const at = run * minutesPerRun - runCount * DAY;
    const send = (event) => events.push([definition, event]);
    if (random.chance(unrest))
      versions.push(random.pick([version(), { ...version(), inputs: versions[0].inputs }, versions[0]]));
    const { inputs, outputs, style } = versions.at(-1);
    const [first, last] = style(inputs, outputs);
    const parent = hasParent && under(`parent ${Math.floor(run / 2)}`);
    const ofRun = (type, minutes, said) =>
      runEvent({ job, facets, run, type, at: at + minutes, ...parent, ...said });

    const oddity = random.chance(unrest * 2) ? random.below(9) : undefined;
    if (oddity !== 0) send(ofRun('START', 0, first));
    if (oddity === 1 || oddity === 2) send(ofRun('FAIL', 1, random.pick([first, last, {}])));
    if (oddity !== 2 && oddity !== 3 && (!facets || oddity === 0)) send(ofRun('COMPLETE', 2, last));
    if (oddity === 4) send(datasetEvent(named(), at + 3));
    if (oddity === 5) send(jobEvent({ job, at: at + 3, ...last }));
    if (oddity === 6) {
      const lifecycle = random.pick([changed('DROP'), changed('RENAME', random.pick(NAMES))]);
      send(runEvent({ job: 'alter', run, at: at + 3, outputs: [named(lifecycle)] }));
    }
    // A run is heard of again, long after it ended.
    if (oddity === 7)
      send(ofRun(random.pick(['RUNNING', 'COMPLETE']), 3, { ...last, run: random.below(run + 1) }));
  }
  for (let index = 0; index < events.length; index += 1)
    if (random.chance(unrest)) events.splice(index + random.below(12), 0, ...events.splice(index, 1));
  return events;
}
