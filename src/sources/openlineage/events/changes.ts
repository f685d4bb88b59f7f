/** What a job's event does to its datasets: which it writes, rewrites, renames and drops. */
import { isStreamingType } from '../../../model/activity.js';
import { distinctBy, groupBy } from '../../../model/collections.js';
import { type Ref, refKey } from '../../../model/ref.js';
import type { Attributes, ContentOf, DroppedTable } from '../../../model/statement.js';
import type { Listed, Mention } from './datasets.js';
import type { JobEvent } from './event.js';

/** What an event says of a dataset beside its attributes. */
export type Role = Pick<ContentOf<'description'>, 'written' | 'replaces' | 'renamed' | 'streaming'>;

export class Changes {
  /** They count only if the run completes. */
  readonly dropped: DroppedTable[];
  readonly isDbtNode: boolean;
  private readonly outputs: Map<string, Listed[]>;
  /** By the old name. */
  private readonly newNames = new Map<string, Ref>();
  private readonly isRun: boolean;
  private readonly isStreaming: boolean;

  /** `gone` are the names that the event drops or renames away from. */
  constructor(
    event: JobEvent,
    jobType: Attributes['jobType'],
    outputs: readonly Listed[],
    gone: readonly Ref[],
  ) {
    this.isRun = event.run !== undefined;
    this.isDbtNode = isDbtNode(event, jobType);
    this.isStreaming = isStreamingType(jobType);
    this.outputs = groupBy(outputs, ({ mention }) => refKey(mention.name.ref));
    for (const { mention } of outputs)
      if (mention.renamedFrom) this.newNames.set(refKey(mention.renamedFrom), mention.name.ref);
    this.dropped = distinctBy(this.isRun ? gone : [], refKey).map((dataset) => ({
      dataset,
      renamedTo: this.newNames.get(refKey(dataset)),
    }));
  }

  /** Where the dataset stands among the outputs, if it does. Several can be partitions of one dataset. */
  outputIndexes(dataset: Ref): number[] | undefined {
    return this.outputs.get(refKey(dataset))?.map(({ index }) => index);
  }

  rewrites(dataset: Ref): boolean {
    const output = this.isRun ? this.outputs.get(refKey(dataset))?.[0] : undefined;
    return output !== undefined && (this.isDbtNode || output.mention.isRewritten);
  }

  renames(dataset: Ref): boolean {
    return this.newNames.has(refKey(dataset));
  }

  roleOf({ name: { ref }, mayLackColumns, renamedFrom }: Mention): Role {
    const isRenamed = this.isRun && renamedFrom !== undefined;
    return {
      written: this.outputs.has(refKey(ref)) || undefined,
      replaces: isRenamed || (this.rewrites(ref) && !mayLackColumns) || undefined,
      renamed: isRenamed || undefined,
      streaming: this.isStreaming || undefined,
    };
  }
}

/** A dbt node states all its sources in each run, and a single statement of one does not. Early dbt sent no type. */
function isDbtNode({ producer }: JobEvent, jobType: Attributes['jobType']): boolean {
  if (!jobType?.integration) return /\/integration\/dbt\b/.test(producer ?? '');
  return jobType.integration.toUpperCase() === 'DBT' && jobType.jobType?.toUpperCase() !== 'SQL';
}
