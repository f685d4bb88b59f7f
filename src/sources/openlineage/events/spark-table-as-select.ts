/**
 * Since Spark 3.5, CREATE or REPLACE TABLE AS SELECT is two job runs: the statement, and the write inside it. If the
 * write fails, only the write sends FAIL. The statement sends COMPLETE, with the columns that the table was to get.
 */
import { isObject, textAt, valueAt } from '../../../model/json.js';
import type { JobEvent } from './event.js';

const STATEMENT_JOB = /\.atomic_(?:create|replace)_table_as_select\b/;

/**
 * The statement's COMPLETE has `outputStatistics` once an Iceberg table has been written. If it has none, it is not
 * believed about the table. That loses nothing, because the run of the write says the same.
 */
export function withoutUnprovenWrites(event: JobEvent): JobEvent {
  const { job, run, outputs } = event;
  if (run?.state !== 'COMPLETE' || !STATEMENT_JOB.test(job.name) || !Array.isArray(outputs)) return event;
  const engine = valueAt(run.facets, 'processing_engine');
  const hasInnerRun = isAtLeast(textAt(engine, 'version'), '3.5');
  const sendsStatistics = isAtLeast(textAt(engine, 'openlineageAdapterVersion'), '1.38');
  return hasInnerRun && sendsStatistics ? { ...event, outputs: outputs.map(withoutUnprovenFacets) } : event;
}

function withoutUnprovenFacets(output: unknown): unknown {
  if (!isObject(output) || !isObject(output.facets)) return output;
  const isIceberg = textAt(output.facets, 'storage', 'storageLayer') === 'iceberg';
  if (!isIceberg || valueAt(output, 'outputFacets', 'outputStatistics')) return output;
  const unproven = { schema: undefined, columnLineage: undefined, lifecycleStateChange: undefined };
  return { ...output, facets: { ...output.facets, ...unproven } };
}

function isAtLeast(version: string | undefined, least: string): boolean {
  return version !== undefined && version.localeCompare(least, 'en', { numeric: true }) >= 0;
}
