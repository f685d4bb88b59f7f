/** A batch as rows. */
import type {
  ExportBatch,
  Exported,
  ExportedActivity,
  ExportedEntity,
  ExportedReport,
  ExportedResult,
  ExportedSubject,
} from '../../engine/export/destination.js';
import { distinctBy, getOrAdd } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { durationSeconds } from '../../model/duration.js';
import { type Ref, refLabel } from '../../model/ref.js';
import { fromMillis, parseEventTime } from '../../model/time.js';
import { type Columns, lineOf, type RowOf, type Table } from './schema.js';
import * as tables from './tables.js';

export interface Row {
  id: string;
  origin: string;
  /** Names the origin for people. */
  label: string;
  line: string;
}

/**
 * States all the rows that one origin has in a table, which may be none. Rows that are equal in `key`
 * are one row; with no key, that is all of the row.
 */
type Put = <C extends Columns>(table: Table<C>, rows: RowOf<C>[], key?: (keyof C)[]) => void;

/** Has every table that the batch may change, also one in which it can only remove. */
export function rowsByTable({ subjects, activities, results, reports }: ExportBatch): Map<Table, Row[]> {
  const byTable = new Map<Table, Row[]>();
  const putFor =
    ({ id: origin }: Exported, label: string): Put =>
    (table, rows, key) => {
      const keyed = rows.map((row) => {
        const id = digest([origin, key?.map((column) => row[column]) ?? row]);
        return { id, origin, label, line: lineOf(table, { ...row, _id: id, _origin: origin }) };
      });
      const all = getOrAdd(byTable, table, () => []);
      for (const row of distinctBy(keyed, ({ id }) => id)) all.push(row);
    };
  for (const subject of subjects) {
    const put = putFor(subject, refLabel(subject.ref));
    (subject.ref.type === 'job' ? putJob : putDataset)(subject, put);
    putLineage(subject, put);
  }
  for (const activity of activities) putActivity(activity, putFor(activity, refLabel(activity.ref)));
  for (const result of results)
    putResult(result, putFor(result, `${result.check.name} of ${refLabel(result.check.dataset)}`));
  for (const report of reports) putReport(report, putFor(report, `the report of ${report.report.id}`));
  return byTable;
}

export function versionRows(origins: readonly Exported[], deployment: string): Row[] {
  return origins.map(({ id, version, changedAt }) => {
    const line = lineOf(tables.VERSIONS, {
      _origin: id,
      version,
      changed_at: fromMillis(changedAt),
      deployment,
    });
    return { id, origin: id, label: id, line };
  });
}

function entityColumns({ ref: { namespace, name }, changedAt }: ExportedSubject, entity: ExportedEntity) {
  const { description, owners, tags, properties, definitions } = entity;
  return {
    namespace,
    name,
    description,
    owners,
    tags,
    properties,
    definitions,
    changed_at: fromMillis(changedAt),
  };
}

function putDataset(subject: ExportedSubject, put: Put): void {
  const { ref, entity } = subject;
  const dataset = entity && {
    ...entityColumns(subject, entity),
    display_name: entity.spelling ?? ref.name,
    type: entity.datasetType?.type,
    sub_type: entity.datasetType?.subType,
    location: entity.location,
    aliases: entity.aliases,
  };
  const columns = entity?.columns.map(
    ({ name, position, type, description, tags, properties, inheritedTags }) => ({
      dataset_namespace: ref.namespace,
      dataset_name: ref.name,
      ...{ name, position, type, description, tags, properties },
      inherited_tags: inheritedTags,
    }),
  );
  put(tables.DATASETS, dataset ? [dataset] : [], []);
  put(tables.COLUMNS, columns ?? [], ['name']);
}

function putJob(subject: ExportedSubject, put: Put): void {
  const { entity } = subject;
  const job = entity && {
    ...entityColumns(subject, entity),
    integration: entity.jobType?.integration,
    type: entity.jobType?.jobType,
    processing_type: entity.jobType?.processingType,
    parent_namespace: entity.parent?.namespace,
    parent_name: entity.parent?.name,
    dependencies: entity.dependencies,
    failing_since: entity.failingSince,
    sql: entity.sql?.text,
    source_code: entity.sourceCode?.text,
    source_language: entity.sourceCode?.language,
  };
  put(tables.JOBS, job ? [job] : [], []);
}

function putActivity({ ref, lastRun, lastWrite }: ExportedActivity, put: Put): void {
  if (ref.type === 'job') {
    const run = lastRun && {
      job_namespace: ref.namespace,
      job_name: ref.name,
      state: lastRun.state,
      started_at: lastRun.startedAt,
      last_event_at: lastRun.at,
      duration_seconds: durationSeconds(lastRun),
      error: lastRun.error,
    };
    put(tables.LAST_RUNS, run ? [run] : [], []);
  } else {
    const write = lastWrite && {
      dataset_namespace: ref.namespace,
      dataset_name: ref.name,
      written_at: lastWrite.at,
      row_count: lastWrite.rows,
    };
    put(tables.LAST_WRITES, write ? [write] : [], []);
  }
}

function putLineage({ ref, edges }: ExportedSubject, put: Put): void {
  const job = ref.type === 'job' ? ref : undefined;
  const tableEdges: RowOf<typeof tables.TABLE_LINEAGE.columns>[] = [];
  const columnEdges: RowOf<typeof tables.COLUMN_LINEAGE.columns>[] = [];
  for (const { from, to, columns, definition } of edges) {
    const edge = {
      from_namespace: from.namespace,
      from_name: from.name,
      to_namespace: to.namespace,
      to_name: to.name,
      job_namespace: job?.namespace,
      job_name: job?.name,
      definition,
    };
    if (columns) {
      const { from: from_column, to: to_column, isIndirect: is_indirect, transformations } = columns;
      columnEdges.push({ ...edge, from_column, to_column, is_indirect, transformations });
    } else tableEdges.push({ ...edge, from_type: from.type, to_type: to.type });
  }
  put(tables.TABLE_LINEAGE, tableEdges);
  put(tables.COLUMN_LINEAGE, columnEdges);
}

function putResult(result: ExportedResult, put: Put): void {
  const { check, metric } = result;
  const tested: Ref = result.tables[0] ?? check.dataset;
  const row = {
    check_id: result.checkId,
    check_name: check.name,
    description: check.description,
    dataset_namespace: tested.namespace,
    dataset_name: tested.name,
    column_name: check.column,
    datasets: result.tables.map(({ namespace, name }) => ({ namespace, name })),
    severity: check.severity,
    passed: check.isMetric ? null : metric === 0,
    metric: check.isMetric ? metric : null,
    // A metric of 1 is also that of a failure whose rows were not counted.
    failing_rows: !check.isMetric && metric > 1 ? Math.round(metric) : null,
    measured_at: result.at,
    job_run_id: result.run,
    definition: result.definition,
  };
  put(tables.QUALITY_RESULTS, result.isWithdrawn ? [] : [row], []);
}

function putReport({ report }: ExportedReport, put: Put): void {
  const run = {
    run_id: report.id,
    definition: report.definition,
    finished_at: parseEventTime(report.finishedAt),
  };
  const row = {
    ...run,
    started_at: parseEventTime(report.startedAt),
    kind: report.kind,
    status: report.status,
    events_read: report.events.read,
    events_accepted: report.events.accepted,
    events_rejected: report.events.rejected,
    events_skipped: report.skippedEvents,
    objects: report.objects,
    removals: report.removals,
    held_removals: report.heldRemovals,
    crawl: report.crawl,
  };
  put(tables.RUN_REPORTS, [row], []);
  put(
    tables.RUN_GAPS,
    report.gaps.map(({ count, ...gap }) => ({ ...run, ...gap, occurrences: count })),
  );
}
