/** What differs between the events that state the same: the time, the run and its parent, and the rows written. */
import { NO_RUN } from '../../../model/activity.js';
import { digest } from '../../../model/digest.js';
import { valueAt } from '../../../model/json.js';
import type { Sighting } from '../../../model/statement.js';
import type { LineageEvent } from './event.js';

/**
 * What a statement's sighting holds beside the time. `run`: the run. `lineage`: also its parent, and whether it has
 * completed. `dataset`: also the job. A list: also the rows written to the outputs at these indexes. `activity`: the run,
 * its state and the job. `result`: the run, and an event outside any run is a run of its own.
 */
export type Detail = 'time' | 'run' | 'result' | 'lineage' | 'activity' | 'dataset' | number[];

/** Holds nothing of the event itself, as thousands of these are kept while a batch is read. */
export class EventSightings {
  private readonly at: number;
  private readonly isOfJob: boolean;
  private readonly run?: string;
  private readonly parent?: string;
  private readonly state?: string;
  /** By the index of the output. */
  private readonly rows: (number | undefined)[];

  constructor(event: LineageEvent) {
    const { run, outputs } = event.kind === 'job' ? event : {};
    this.at = event.at;
    this.isOfJob = event.kind === 'job';
    this.run = run && digest(run.id);
    this.parent = parentOf(run?.facets);
    this.state = run?.state;
    this.rows = Array.isArray(outputs) ? outputs.map(rowsOf) : [];
  }

  /** `job` is the subject id of the event's job. The keys are in the order of the schema, as they are once stored. */
  of(detail: Detail, job: string | undefined): Sighting {
    const { at, run, parent, state } = this;
    if (detail === 'result') return { at, run: run ?? String(at) };
    if (detail === 'time' || !this.isOfJob) return { at };
    if (detail === 'run') return { at, run };
    const completed = state === 'COMPLETE' || undefined;
    if (detail === 'lineage') return { at, run, completed, parent };
    if (detail === 'activity')
      return { at, run: run ?? NO_RUN, completed, started: state === 'START' || undefined, job };
    return { at, run, completed, parent, job, rows: detail === 'dataset' ? undefined : this.rowsAt(detail) };
  }

  /** Several outputs can be partitions of one dataset. */
  private rowsAt(indexes: readonly number[]): number | undefined {
    const counts = indexes.map((index) => this.rows[index]).filter((count) => count !== undefined);
    return counts.length > 0 ? counts.reduce((sum, count) => sum + count) : undefined;
  }
}

function parentOf(runFacets: unknown): string | undefined {
  const id = valueAt(runFacets, 'parent', 'run', 'runId') ?? valueAt(runFacets, 'parentRun', 'run', 'runId');
  return typeof id === 'string' && id ? digest(id.toLowerCase()) : undefined;
}

function rowsOf(output: unknown): number | undefined {
  const count =
    valueAt(output, 'outputFacets', 'outputStatistics', 'rowCount') ??
    valueAt(output, 'facets', 'outputStatistics', 'rowCount');
  return Number.isSafeInteger(count) && Number(count) >= 0 ? Number(count) : undefined;
}
