/** What the records of `catalog`, `results` and `reports` mean for one destination. */
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { digest } from '../../model/digest.js';
import { subjectId } from '../../model/ref.js';
import type { Report } from '../../model/report.js';
import { checkRef, tablesOf } from '../../model/results.js';
import { type CatalogLog, holdsState, subjectIdOf, versionOf } from '../catalog/log.js';
import type { Definition } from '../definition.js';
import type { DeadLetter, ResultRecord } from '../records.js';
import type { Topics } from '../topics.js';
import type { Exported, ExportedReport, ExportedResult, ExportedSubject } from './destination.js';
import { viewOf } from './subjects.js';

export type Change = (
  | {
      kind: 'subject';
      item: ExportedSubject;
      /** Merge wrote the subject again because an end of its lineage has come or gone. */
      isRevisit: boolean;
    }
  | { kind: 'result'; item: ExportedResult }
  | { kind: 'report'; item: ExportedReport }
) & { source: DeadLetter['source'] };

type Unversioned<Item extends Exported> = Omit<Item, 'version' | 'changedAt'>;

export class ChangeReader {
  constructor(
    private readonly topics: Pick<Topics, 'catalog' | 'results' | 'reports'>,
    private readonly definitions: readonly Definition[],
    private readonly log: CatalogLog,
  ) {}

  /** All records pass through here first, so that the last one of each identity is the one that counts. */
  async follow(records: KafkaRecord[], signal: AbortSignal): Promise<KafkaRecord[]> {
    return records[0]?.topic === this.topics.catalog.topic.name ? this.log.changes(records, signal) : records;
  }

  /** Of two records with the same identity, only the higher version counts. A record with no identity is skipped. */
  identityOf(record: KafkaRecord): string | undefined {
    const { topic, key, value, offset } = record;
    if (!value) return undefined;
    if (topic === this.topics.catalog.topic.name) return holdsState(record) ? subjectIdOf(record) : undefined;
    return String(topic === this.topics.results.topic.name ? key : offset);
  }

  versionOf(record: KafkaRecord): string {
    return record.topic === this.topics.catalog.topic.name ? versionOf(record) : versionOf(record, 0);
  }

  /** A record that is not in its format gives nothing. The other reader of its topic makes it a dead letter. */
  read(record: KafkaRecord): Change | undefined {
    const { catalog, results, reports } = this.topics;
    const { topic, partition, offset, timestamp } = record;
    const source = { topic, partition, offset, timestamp };
    const dated = { version: this.versionOf(record), changedAt: timestamp };
    if (topic === catalog.topic.name) {
      const { subject, causes = [] } = catalog.decode(record) ?? {};
      const view = subject && viewOf(subject, this.definitions);
      const isRevisit = causes.some(({ recheck }) => recheck === 'ends');
      return (
        view && { kind: 'subject', item: { id: subjectId(view.ref), ...dated, ...view }, isRevisit, source }
      );
    }
    if (topic === results.topic.name) {
      const value = results.decode(record);
      const result = value && this.takes(value) ? resultOf(value) : undefined;
      return result && { kind: 'result', item: { ...result, ...dated }, source };
    }
    const report = reports.decode(record);
    if (!report || report.dryRun || !this.takes(report)) return undefined;
    return { kind: 'report', item: { ...reportOf(report), ...dated }, source };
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
