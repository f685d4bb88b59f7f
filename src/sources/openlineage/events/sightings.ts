/** What differs between the events that state the same: the time, the run and its parent, and the rows written. */
import { NO_RUN } from '../../../model/activity.js';
import { digest } from '../../../model/digest.js';
import { valueAt } from '../../../model/json.js';
import type { Sighting } from '../../../model/statement.js';
import type { JobEvent, LineageEvent } from './event.js';

/**
 * What a statement's sighting holds beside the time. `run`: the run. `lineage`: also its parent, and whether it has
 * completed. `dataset`: also the job. A list: also the rows written to the outputs at these indexes. `activity`: the run,
 * its state and the job.
 */
export type Detail = 'time' | 'run' | 'lineage' | 'activity' | 'dataset' | number[];

export class EventSightings {
  private readonly at: number;
  private readonly run?: string;
  private readonly parent?: string;
  private readonly state?: string;

  constructor(private readonly event: LineageEvent) {
    this.at = event.at;
    const run = event.kind === 'job' ? event.run : undefined;
    this.run = run && digest(run.id);
    this.parent = parentOf(run?.facets);
    this.state = run?.state;
  }

  /** `job` is the subject id of the event's job. The keys are in the order of the schema, as they are once stored. */
  of(detail: Detail, job: string | undefined): Sighting {
    const { at, run, parent, event } = this;
    if (detail === 'time' || event.kind === 'dataset') return { at };
    if (detail === 'run') return { at, run };
    const completed = this.state === 'COMPLETE' || undefined;
    if (detail === 'lineage') return { at, run, completed, parent };
    if (detail === 'activity')
      return { at, run: run ?? NO_RUN, completed, started: this.state === 'START' || undefined, job };
    return {
      at,
      run,
      completed,
      parent,
      job,
      rows: detail === 'dataset' ? undefined : rowsOf(event, detail),
    };
  }
}

function parentOf(runFacets: unknown): string | undefined {
  const id = valueAt(runFacets, 'parent', 'run', 'runId') ?? valueAt(runFacets, 'parentRun', 'run', 'runId');
  return typeof id === 'string' && id ? digest(id.toLowerCase()) : undefined;
}

/** Several outputs can be partitions of one dataset. */
function rowsOf({ outputs }: JobEvent, indexes: readonly number[]): number | undefined {
  let rows: number | undefined;
  for (const index of indexes) {
    const output: unknown = Array.isArray(outputs) ? outputs[index] : undefined;
    const count =
      valueAt(output, 'outputFacets', 'outputStatistics', 'rowCount') ??
      valueAt(output, 'facets', 'outputStatistics', 'rowCount');
    if (Number.isSafeInteger(count) && Number(count) >= 0) rows = (rows ?? 0) + Number(count);
  }
  return rows;
}
