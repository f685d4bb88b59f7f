/** What the records of `catalog`, `results` and `reports` mean for one destination. */
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { distinct } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { subjectId } from '../../model/ref.js';
import type { Report } from '../../model/report.js';
import { checkRef, tablesOf } from '../../model/results.js';
import { type CatalogLog, holdsState, holdsTimes, subjectIdOf, versionOf } from '../catalog/log.js';
import type { Definition } from '../definition.js';
import type { DeadLetter, ResultRecord } from '../records.js';
import type { Topics } from '../topics.js';
import { Outlines } from './activities.js';
import type {
  Exported,
  ExportedActivity,
  ExportedReport,
  ExportedResult,
  ExportedSubject,
} from './destination.js';
import { viewOf } from './subjects.js';

export type Change = (
  | {
      kind: 'subject';
      item: ExportedSubject;
      /** Merge wrote the subject again because an end of its lineage has come or gone. */
      isRevisit: boolean;
      /** The destination wants the subject even if only its last run or write has changed. */
      isActivityDue?: boolean;
    }
  | { kind: 'activity'; item: ExportedActivity }
  | { kind: 'result'; item: ExportedResult }
  | { kind: 'report'; item: ExportedReport }
) & { source: DeadLetter['source'] };

export type ChangeOf<Kind extends Change['kind']> = Extract<Change, { kind: Kind }>;

type Unversioned<Item extends Exported> = Omit<Item, 'version' | 'changedAt'>;

export function activityId(subject: string): string {
  return `${subject}-activity`;
}

export class ChangeReader {
  /** Absent if the destination does not follow last runs and writes. */
  private readonly outlines?: Outlines;

  constructor(
    private readonly topics: Pick<Topics, 'catalog' | 'results' | 'reports'>,
    private readonly definitions: readonly Definition[],
    private readonly log: CatalogLog,
    followsActivities = false,
  ) {
    this.outlines = followsActivities ? new Outlines(definitions) : undefined;
  }

  /** Another process may have read changes of these subjects meanwhile. */
  onAssigned(): void {
    this.outlines?.clear();
  }

  /** Fetches together what `read` needs for these records, which is the state of each subject whose times come first. */
  async prepare(records: readonly KafkaRecord[], signal: AbortSignal): Promise<void> {
    const { outlines, topics } = this;
    if (!outlines || records[0]?.topic !== topics.catalog.topic.name) return;
    const inBatch = new Set(records.filter(holdsState).map(subjectIdOf));
    const missing = distinct(records.filter(holdsTimes).map(subjectIdOf)).filter(
      (id) => !inBatch.has(id) && !outlines.has(id),
    );
    for await (const subject of this.log.get(missing, signal)) outlines.put(subject);
  }

  /** All records pass through here first, so that the last one of each identity is the one that counts. */
  async follow(records: KafkaRecord[], signal: AbortSignal): Promise<KafkaRecord[]> {
    return records[0]?.topic === this.topics.catalog.topic.name ? this.log.changes(records, signal) : records;
  }

  /** Of two records with the same identity, only the higher version counts. A record with no identity is skipped. */
  identityOf(record: KafkaRecord): string | undefined {
    const { topic, key, value, offset } = record;
    if (!value) return undefined;
    if (topic !== this.topics.catalog.topic.name)
      return String(topic === this.topics.results.topic.name ? key : offset);
    if (holdsState(record)) return subjectIdOf(record);
    return this.outlines && holdsTimes(record) ? activityId(subjectIdOf(record)) : undefined;
  }

  versionOf(record: KafkaRecord): string {
    return record.topic === this.topics.catalog.topic.name ? versionOf(record) : versionOf(record, 0);
  }

  /** A record that is not in its format gives nothing. The other reader of its topic makes it a dead letter. */
  read(record: KafkaRecord): Change[] {
    const { catalog, results, reports } = this.topics;
    const { topic, partition, offset, timestamp } = record;
    const source = { topic, partition, offset, timestamp };
    const dated = { version: this.versionOf(record), changedAt: timestamp };
    if (topic === catalog.topic.name) {
      const { subject, seen = [], causes = [] } = catalog.decode(record) ?? {};
      const id = subjectIdOf(record);
      const changes: Change[] = [];
      const view = subject && viewOf(subject, this.definitions);
      const isRevisit = causes.some(({ recheck }) => recheck === 'ends');
      if (view) changes.push({ kind: 'subject', item: { id, ...dated, ...view }, isRevisit, source });
      if (subject) this.outlines?.put(subject);
      const activity = this.outlines?.activityOf(id, seen);
      if (activity)
        changes.push({ kind: 'activity', item: { id: activityId(id), ...dated, ...activity }, source });
      return changes;
    }
    if (topic === results.topic.name) {
      const value = results.decode(record);
      const result = value && this.takes(value) ? resultOf(value) : undefined;
      return result ? [{ kind: 'result', item: { ...result, ...dated }, source }] : [];
    }
    const report = reports.decode(record);
    if (!report || report.dryRun || !this.takes(report)) return [];
    return [{ kind: 'report', item: { ...reportOf(report), ...dated }, source }];
  }

  private takes({ definition }: { definition: string }): boolean {
    return this.definitions.some(({ name }) => name === definition);
  }
}

/** Nothing for a record that only defines its check. */
export function resultOf(record: ResultRecord): Unversioned<ExportedResult> | undefined {
  const { definition, check, run, at, metric, isWithdrawn = false } = record;
  if (metric === undefined) return undefined;
  const checkId = subjectId(checkRef(check));
  const id = digest([definition, checkId, run]);
  return { id, definition, checkId, check, tables: tablesOf(check), run, at, metric, isWithdrawn };
}

function reportOf(report: Report): Unversioned<ExportedReport> {
  return { id: digest([report.definition, report.id, report.startedAt]), report };
}
