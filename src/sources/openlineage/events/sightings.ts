/** What differs between the events that state the same: the time, the run and its parent, and the rows written. */
import { NO_RUN } from '../../../model/activity.js';
import { digest } from '../../../model/digest.js';
import { valueAt } from '../../../model/json.js';
import type { Sighting } from '../../../model/statement.js';
import type { JobEvent, LineageEvent } from './event.js';

/**
 * How much of an event a statement's sighting holds. `time`: only that. `run`: the run, for a failure. `lineage`: its
 * parent and completion too. `activity` and `dataset`: the job, and the state of the run. A list is the same as
 * `dataset`, with the rows written to the outputs at these indexes.
 */
export type Detail = 'time' | 'run' | 'lineage' | 'activity' | 'dataset' | number[];

export class EventSightings {
  private readonly at: number;
  private readonly run?: string;
  private readonly state?: string;

  constructor(private readonly event: LineageEvent) {
    this.at = event.at;
    const run = event.kind === 'job' ? event.run : undefined;
    this.run = run && digest(run.id);
    this.state = run?.state;
  }

  /** `job` is the subject id of the event's job. The keys are in the order of the schema, as they are once stored. */
  of(detail: Detail, job: string | undefined): Sighting {
    const { at, run, event } = this;
    if (detail === 'time' || event.kind === 'dataset') return { at };
    if (detail === 'run') return { at, run };
    const completed = this.state === 'COMPLETE' || undefined;
    if (detail === 'lineage') return { at, run, completed, parent: parentOf(event) };
    if (detail === 'activity')
      return { at, run: run ?? NO_RUN, completed, started: this.state === 'START' || undefined, job };
    return { at, run, completed, job, rows: detail === 'dataset' ? undefined : rowsOf(event, detail) };
  }
}

function parentOf({ run }: JobEvent): string | undefined {
  const id =
    valueAt(run?.facets, 'parent', 'run', 'runId') ?? valueAt(run?.facets, 'parentRun', 'run', 'runId');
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
