import { getOrAdd } from '../../dist/model/collections.js';
import { subjectId } from '../../dist/model/ref.js';
import { join } from '../../dist/model/subject.js';
import { Normalizer } from '../../dist/sources/openlineage/events/normalize.js';
import { Estate, TABLES_PER_JOB } from '../pipeline/estate.mjs';

/** What `catalog` holds once each job of the pipeline's benchmark has run. Here a quarter also read one table. */
export function* subjectsOf(tables, definition) {
  const estate = new Estate(Math.ceil(tables / TABLES_PER_JOB));
  const [hot] = estate.jobs[0].inputs;
  for (const job of estate.jobs.filter((_, index) => index % 4 === 3)) job.inputs.unshift(hot);

  const normalizer = new Normalizer(definition);
  const known = new Map();
  for (const { value } of estate.firstRuns()) {
    if (!value.includes('"COMPLETE"')) continue;
    const sent = { bytes: Buffer.from(value), sentAt: Date.now(), origin: 'the benchmark' };
    for (const { ref, statements } of normalizer.judge(sent, [definition]).facts)
      getOrAdd(known, subjectId(ref), () => ({ ref, statements: [] })).statements.push(...statements);
  }
  for (const [id, { ref, statements }] of known) yield [id, join(ref, statements)];
}
