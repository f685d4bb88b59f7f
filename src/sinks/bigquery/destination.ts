import { randomInt, randomUUID } from 'node:crypto';
import { GoogleClient } from '../../clients/google/client.js';
import type { GoogleError } from '../../clients/google/errors.js';
import type { GoogleConnection } from '../../clients/google/settings.js';
import { type Clock, WALL_CLOCK } from '../../clients/google/waiting.js';
import { writeAllBut } from '../../engine/export/bad-items.js';
import type {
  Destination,
  ExportBatch,
  ExportedActivity,
  Rejection,
} from '../../engine/export/destination.js';
import { messageOf } from '../../runtime/errors.js';
import type { Finding } from '../../runtime/finding.js';
import { allFinished, backoffMs, retry, type Task } from '../../runtime/waiting.js';
import { checkWarehouse } from './check.js';
import { Bucket } from './client/bucket.js';
import { BigQueryDataset } from './client/dataset.js';
import { BigQueryJobs, JobFailure } from './client/jobs.js';
import { mergeScript, type StagedBatch } from './merge-sql.js';
import { prepare, type Warehouse } from './prepare.js';
import { rowsByTable, versionRows } from './rows.js';
import type { BigQueryDestinationSettings as Settings } from './settings.js';
import { Staging } from './staging.js';
import { VERSIONS } from './tables.js';
import { billingProjectOf, explaining, isConflict, isInternalError, SetupError } from './errors.js';

const CALL_ATTEMPTS = 3;
const MERGE_ATTEMPTS = 12;
const LONGEST_REST_SECONDS = 300;
const MERGE_JOB_PREFIX = 'tributary_merge_';

type Item = ExportBatch['subjects' | 'activities' | 'results' | 'reports'][number];

/** Keeps the catalog in BigQuery: each batch is staged, loaded, and merged in one transaction. */
export class BigQueryDestination implements Destination {
  readonly batching: Destination['batching'];
  readonly wantsActivities = true;
  private readonly google: GoogleClient;
  /** A failed job spends quota or money, so for a while its failure answers in place of another job. */
  private rest?: { error: unknown; until: number };
  /** The id of the batch whose last write met an internal error. */
  private suspectedBatch?: string;
  /** Versions make it safe to write again, which shows whether BigQuery works. */
  private lastWritten?: Item;

  constructor(
    private readonly settings: Settings,
    connection: GoogleConnection,
    private readonly deployment: string,
    private readonly clock: Clock = WALL_CLOCK,
  ) {
    this.batching = { seconds: settings.batchSeconds, rows: settings.batchRows };
    this.google = new GoogleClient(connection, clock);
  }

  async write(batch: ExportBatch, task: Task): Promise<Rejection[]> {
    if (this.rest && this.clock.now() < this.rest.until) throw this.rest.error;
    try {
      return await this.apply(batch, this.open(task, CALL_ATTEMPTS)).catch((error: unknown) => {
        const hasFailedBefore = this.suspectedBatch === batch.id;
        this.suspectedBatch = isInternalError(error) ? batch.id : undefined;
        if (!hasFailedBefore || !isInternalError(error)) throw error;
        return this.applyAllButBadItems(batch, error, task);
      });
    } catch (error) {
      const seconds = Math.min(this.settings.batchSeconds, LONGEST_REST_SECONDS);
      if ((error instanceof SetupError ? error.answer : error) instanceof JobFailure)
        this.rest = { error, until: this.clock.now() + seconds * 1000 };
      throw error;
    }
  }

  check(task: Task, mayWrite = false): Promise<Finding[]> {
    return checkWarehouse(this.open(task, 1), () => this.google.testConnection(task, 1), mayWrite);
  }

  private open(task: Task, attempts: number): Warehouse {
    const { settings } = this;
    const session = this.google.session(task, attempts);
    return {
      dataset: new BigQueryDataset(session, settings),
      jobs: new BigQueryJobs(session, billingProjectOf(settings), settings.location),
      bucket: new Bucket(session, settings.stagingBucket),
      signal: task.signal,
      log: task.log,
      settings,
    };
  }

  /** For a batch that keeps meeting an internal error. If BigQuery takes other rows, some of its own are the cause. */
  private async applyAllButBadItems(
    batch: ExportBatch,
    error: GoogleError,
    task: Task,
  ): Promise<Rejection[]> {
    const items = itemsOf(batch);
    const apply = (some: Item[]): Promise<Rejection[]> =>
      this.apply(batchOf(some, batch), this.open(task, CALL_ATTEMPTS));
    const control = async (): Promise<boolean> => {
      const witness = this.lastWritten ?? (items.length > 1 ? items[randomInt(items.length)] : undefined);
      if (
        witness &&
        (await apply([witness]).then(
          () => true,
          () => false,
        ))
      )
        return true;
      // The connection test loads a row, but merges none.
      if (this.lastWritten || error.message.includes(MERGE_JOB_PREFIX)) return false;
      return (await this.check(task, true)).every(({ status }) => status !== 'failed');
    };
    if (!(await control())) throw error;

    const rejections: Rejection[][] = [];
    const failed = await writeAllBut(items, {
      write: async (some) => {
        rejections.push(await apply(some));
      },
      isSuspicious: isInternalError,
      control,
      signal: task.signal,
    });
    const setAside = failed.map(({ item, message }): Rejection => {
      const rows = [...rowsByTable(batchOf([item], batch)).values()].flat();
      const content = rows.map(({ line }) => line).join('\n');
      return { id: item.id, subject: rows[0]?.label ?? item.id, message, content, hasFailed: true };
    });
    return [...rejections.flat(), ...setAside];
  }

  private async apply(batch: ExportBatch, warehouse: Warehouse): Promise<Rejection[]> {
    await prepare(warehouse);
    const tables = new Map(
      Array.from(rowsByTable(batch), ([table, rows]) => [
        table,
        rows.length > 0 ? new Staging(warehouse, batch.id, table, rows) : undefined,
      ]),
    );
    const staged = [...tables.values()].filter((staging) => staging !== undefined);
    await allFinished(staged.map((staging) => staging.load(this.settings.maximumBadRecords)));

    const rejections = staged.flatMap(({ table, rejected }) =>
      rejected.map(({ id, origin, label, line, message }) => ({
        id: origin,
        subject: label,
        message: `BigQuery rejected the row ${id} of ${table.name}: ${message}`,
        content: line,
      })),
    );
    // A missing row would be taken for a removal, so an origin that lost one keeps all the rows that it had.
    const incomplete = new Set(rejections.map(({ id }) => id));
    const whole = itemsOf(batch).filter(({ id }) => !incomplete.has(id));
    if (whole.length > 0) {
      const versions = new Staging(warehouse, batch.id, VERSIONS, versionRows(whole, this.deployment));
      await versions.load(0);
      await explaining('merge', this.settings, this.merge(warehouse, { versions, tables }));
      staged.push(versions);
      this.lastWritten = whole[0];
    }
    await allFinished(staged.map((staging) => staging.remove())).catch((error: unknown) =>
      warehouse.log.warn(
        { error: messageOf(error) },
        'The batch is in BigQuery, but some of its staging is left',
      ),
    );
    return rejections;
  }

  /** Never adopted: it is safe to repeat, and the tables may have been emptied since an earlier one. */
  private merge({ jobs, signal, log }: Warehouse, staged: StagedBatch): Promise<void> {
    const { maximumBytesBilled, jobTimeoutSeconds: timeoutSeconds } = this.settings;
    const query = { sql: mergeScript(this.settings, staged), maximumBytesBilled, timeoutSeconds };
    const attempt = async (): Promise<void> => {
      const { failure } = await jobs.query(MERGE_JOB_PREFIX + randomUUID(), query);
      if (failure) throw failure;
    };
    return retry(attempt, {
      signal,
      log,
      attempts: MERGE_ATTEMPTS,
      retryIf: (error) => error instanceof JobFailure && isConflict(error),
      // The other merge takes many seconds, so the shortest waits would be wasted.
      pause: (_error, count) => this.clock.sleep(backoffMs(count + 5), signal),
    });
  }
}

function itemsOf({ subjects, activities, results, reports }: ExportBatch): Item[] {
  return [...subjects, ...activities, ...results, ...reports];
}

function batchOf(items: readonly Item[], { id, ends }: ExportBatch): ExportBatch {
  return {
    id,
    ends,
    subjects: items.filter((item) => 'edges' in item),
    activities: items.filter((item): item is ExportedActivity => 'ref' in item && !('edges' in item)),
    results: items.filter((item) => 'check' in item),
    reports: items.filter((item) => 'report' in item),
  };
}
