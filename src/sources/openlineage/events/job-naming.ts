import { LRUCache } from 'lru-cache';
import { exporterOf } from '../../../model/export-mark.js';
import { textAt, valueAt } from '../../../model/json.js';
import { withoutRunIds } from '../../../model/names/run-ids.js';
import type { OmissionRule } from '../../../model/omission.js';
import type { Ref } from '../../../model/ref.js';
import { dbtJobType, eventOfNode } from './dbt.js';
import type { JobEvent } from './event.js';
import type { Naming } from './naming.js';
import { eventsOfQuery, hasQueryId } from './query-jobs.js';

/** What the definition's rules make of a name that was sent. */
interface Names {
  /** After `nameRewrites`. */
  rewritten: Ref;
  /** After the built-in rewrite too. */
  stable: Ref;
  isQuery: boolean;
  ignoredBy: OmissionRule[];
}

/**
 * Decides which job of the catalog an event is about. It runs before the event's fingerprint is taken, so a job with
 * a new name in each run is still recognized as a repeat.
 */
export class JobNaming {
  private readonly recent = new LRUCache<string, Names>({
    maxSize: 5_000_000,
    sizeCalculation: (_, key) => key.length,
  });

  constructor(
    private readonly naming: Naming,
    private readonly cutsRunIds: boolean,
  ) {}

  /** The events to read in place of this one, under the job's final name. There is none if it is left out. */
  eventsFor(sent: JobEvent): JobEvent[] {
    const event = eventOfNode(sent);
    if (!event) return [];
    const { rewritten, stable, isQuery, ignoredBy } = this.namesOf(event.job);
    if (ignoredBy.length > 0 || (event.job !== sent.job && this.rulesIgnoring(sent).length > 0)) return [];
    // A dbt node is named by its file, and an exported job by the catalog, so their dates and numbers are there to stay.
    const isDbtNode = (dbtJobType(sent) ?? 'JOB') !== 'JOB';
    if (isDbtNode || exporterOf(sent)) return [{ ...event, job: rewritten }];
    if (isQuery) {
      return eventsOfQuery({ ...event, job: rewritten }).filter(({ job }) => !this.naming.ignoresJob(job));
    }
    // A date or an id stays in the job's name if it stays in the name of a table that the job writes.
    const tables = stable.name === rewritten.name ? [] : this.tablesWrittenBy(event);
    const job = tables.length > 0 ? { ...rewritten, name: withoutRunIds(rewritten.name, tables) } : stable;
    return [{ ...event, job }];
  }

  /** The rules of `ignoredJobs` that leave the event out. */
  rulesIgnoring(sent: JobEvent): OmissionRule[] {
    const { rewritten, isQuery, ignoredBy } = this.namesOf(sent.job);
    if (ignoredBy.length > 0 || !isQuery) return ignoredBy;
    const query = eventsOfQuery({ ...sent, job: rewritten }).at(-1);
    return query ? this.naming.rulesIgnoringJob(query.job) : [];
  }

  /** The catalog's names for the tables among the outputs and their symlinks, if those names have numbers. */
  private tablesWrittenBy({ outputs }: JobEvent): string[] {
    const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
    return listOf(outputs)
      .flatMap((output) => [output, ...listOf(valueAt(output, 'facets', 'symlinks', 'identifiers'))])
      .flatMap((sent) => {
        const named = this.naming.table(textAt(sent, 'namespace') ?? '', textAt(sent, 'name') ?? '');
        const isTable = named?.store.family === 'database' || textAt(sent, 'type') === 'TABLE';
        return named && isTable && !named.isInternal && /\d/.test(named.ref.name) ? named.ref.name : [];
      });
  }

  private namesOf(job: Ref): Names {
    // A job's namespace cannot have a vertical bar.
    const key = `${job.namespace}|${job.name}`;
    let names = this.recent.get(key);
    if (!names) {
      const rewritten = this.naming.rewrittenJob(job);
      names = {
        rewritten,
        stable: this.naming.job(job),
        isQuery: this.cutsRunIds && hasQueryId(rewritten.name),
        ignoredBy: this.naming.rulesIgnoringJob(job),
      };
      this.recent.set(key, names);
    }
    return names;
  }
}
