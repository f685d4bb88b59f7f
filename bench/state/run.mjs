/**
 * `npm run bench:state`: what one event costs after 100 and after 10,000 runs of a producer whose names keep changing.
 * Exits with 1 if its time or its bytes more than double.
 */
import { LocalPipeline } from '../../dist/app/preview/pipeline.js';
import { Intake } from '../../dist/engine/intake.js';
import { merge } from '../../dist/engine/merge/merge.js';
import { Outcomes } from '../../dist/engine/outcomes.js';
import { chunks } from '../../dist/model/collections.js';
import { createLog } from '../../dist/runtime/log.js';
import { resolve } from '../../dist/sinks/blindata/resolve/resolve.js';
import { Normalizer } from '../../dist/sources/openlineage/events/normalize.js';
import { OpenLineageConfiguration } from '../../dist/sources/openlineage/events/settings.js';
import { defineOpenLineage } from '../../dist/sources/openlineage/plugin.js';

const SIZES = [100, 10_000];
const TIMED_EVENTS = 100;
const MOST_GROWTH = 2;

const task = { log: createLog('silent'), signal: new AbortController().signal };
const definition = defineOpenLineage(
  { name: 'bench', type: 'OPENLINEAGE' },
  OpenLineageConfiguration.parse({
    allowedJobNamespaces: ['etl'],
    snapshotMode: 'BATCH_SNAPSHOT',
    cleanup: { maxRemovalsPerRun: 10_000 },
  }),
);

function copy(run, { job = 'load', input = 'staged', output = 'orders', column = 'total' }) {
  const namespace = 'postgres://db.internal:5432';
  const schema = { fields: [{ name: 'id', type: 'int' }, { name: column }] };
  const columnLineage = {
    fields: { [column]: { inputFields: [{ namespace, name: `shop.${input}`, field: column }] } },
  };
  const event = {
    eventType: 'COMPLETE',
    eventTime: new Date(Date.UTC(2026, 0, 1, 0, run)).toISOString(),
    producer: 'https://example.com/bench',
    run: { runId: `run-${run}` },
    job: { namespace: 'etl', name: job },
    inputs: [{ namespace, name: `shop.${input}`, facets: { schema } }],
    outputs: [{ namespace, name: `shop.${output}`, facets: { schema, columnLineage } }],
  };
  return { bytes: Buffer.from(JSON.stringify(event)), sentAt: Date.now(), origin: `run ${run}` };
}

const KINDS = {
  'A new input in each run': (run) => copy(run, { input: `staged_${run}` }),
  'A new output in each run': (run) => copy(run, { output: `orders_${run}` }),
  'A new column in each run': (run) => copy(run, { column: `metric_${run}` }),
  'A new job in each run, later removed': Object.assign((run) => copy(run, { job: `load_${run}` }), {
    isRemoved: true,
  }),
};

/** Normalize and merge, with each state parsed from text as it is from Redis. */
function fold(events, pipeline, isKept) {
  const intake = new Intake(definition, 'bench');
  const normalizer = new Normalizer(definition);
  events.forEach((event, offset) => intake.add(offset, undefined, normalizer.judge(event, [definition])));
  const deliveries = intake.deliveries();
  const ids = deliveries
    .flatMap(({ facts }) => facts.map(({ id }) => id))
    .filter((id) => pipeline.subjects.has(id));
  const known = new Map(ids.map((id) => [id, JSON.parse(JSON.stringify(pipeline.subjects.get(id)))]));
  const { updates } = merge(deliveries, known, new Outcomes());
  if (isKept) for (const { id, subject, meaning } of updates) pipeline.subjects.set(id, { subject, meaning });
  return updates;
}

async function pipelineAfter(runs, eventOf) {
  const pipeline = new LocalPipeline([definition]);
  const events = Array.from({ length: runs }, (_, run) => eventOf(run));
  if (!eventOf.isRemoved) for (const some of chunks(events, 20)) fold(some, pipeline, true);
  // Each snapshot removes the jobs of the one before it.
  else
    for (const some of [...chunks(events, 1000), [eventOf(runs)]]) await pipeline.run(definition, some, task);
  return pipeline;
}

/** The median time of an event up to the sink, and the bytes that it writes to `catalog`, `changes` and `flows`. */
async function costOf(pipeline, runs, eventOf) {
  const milliseconds = [];
  let bytes = 0;
  for (let run = runs + 1; run <= runs + TIMED_EVENTS; run += 1) {
    const event = eventOf(run);
    const start = performance.now();
    const updates = fold([event], pipeline, false);
    const changes = await resolve(
      updates.filter(({ isNews }) => isNews),
      pipeline.tenant,
      new Outcomes(),
      task,
    );
    bytes += JSON.stringify([updates.map(({ subject }) => subject), changes]).length;
    milliseconds.push(performance.now() - start);
  }
  return {
    milliseconds: milliseconds.sort((a, b) => a - b)[TIMED_EVENTS / 2],
    kilobytes: bytes / TIMED_EVENTS / 1000,
  };
}

for (const [kind, eventOf] of Object.entries(KINDS)) {
  const pipelines = [];
  for (const runs of SIZES) pipelines.push(await pipelineAfter(runs, eventOf));
  // The first pass only warms the compiler up.
  await costOf(pipelines[0], SIZES[0], eventOf);
  const [few, many] = [
    await costOf(pipelines[0], SIZES[0], eventOf),
    await costOf(pipelines[1], SIZES[1], eventOf),
  ];
  const figures = Object.keys(few).map((unit) => {
    const ratio = many[unit] / few[unit];
    if (ratio > MOST_GROWTH) process.exitCode = 1;
    return `${few[unit].toPrecision(3)} and ${many[unit].toPrecision(3)} ${unit} (${ratio.toFixed(2)})`;
  });
  console.log(`${kind}: ${figures.join('; ')}`);
}
