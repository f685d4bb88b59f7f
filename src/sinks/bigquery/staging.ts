import { createHash, randomUUID } from 'node:crypto';
import { withoutTokens } from '../../clients/google/errors.js';
import { Outage } from '../../runtime/errors.js';
import { allFinished } from '../../runtime/waiting.js';
import type { FinishedJob, JobError } from './client/jobs.js';
import type { StagingTable } from './merge-sql.js';
import type { Warehouse } from './prepare.js';
import type { Row } from './rows.js';
import { fieldsOf, type Table } from './schema.js';
import { explaining } from './errors.js';

/** An object is sent in one request, which must end within the connection's timeout. */
const OBJECT_BYTES = 16 * 2 ** 20;
const HOUR_MS = 3_600_000;

export interface RejectedRow extends Row {
  message: string;
}

interface Part {
  object: string;
  /** By the byte at which each starts. */
  rows: Map<number, Row>;
}

/**
 * The rows of one table on their way in: objects in the bucket, a load job, and a table that expires.
 * All three are named after the batch and the rows, so whoever tries the same again finds them.
 */
export class Staging implements StagingTable {
  readonly name: string;
  /** How many the load took. */
  rows = 0;
  rejected: RejectedRow[] = [];
  private readonly id: string;
  private readonly parts: Part[];

  constructor(
    private readonly warehouse: Warehouse,
    batchId: string,
    readonly table: Table,
    private readonly sent: readonly Row[],
  ) {
    const { project, dataset, stagingPrefix } = warehouse.settings;
    const hash = createHash('sha256').update(JSON.stringify([project, dataset, batchId, table.columns]));
    for (const { line } of sent) hash.update(line);
    this.id = `${table.name.replace(/^_/, '')}_${hash.digest('hex').slice(0, 24)}`;
    this.name = `_staging_${this.id}`;
    this.parts = split(sent).map((rows, index) => ({
      object: `${stagingPrefix.replace(/\/$/, '')}/${dataset}/${this.id}_${index}.json`,
      rows,
    }));
  }

  async load(maxBadRecords: number): Promise<void> {
    const { settings, bucket, dataset } = this.warehouse;
    for (const { object, rows } of this.parts) {
      const content = Buffer.from(Array.from(rows.values(), ({ line }) => `${line}\n`).join(''));
      await explaining('stage', settings, bucket.add(object, content));
    }
    const creation = dataset.createTable(this.name, {
      description: `Rows on their way into ${this.table.name}.`,
      fields: fieldsOf(this.table),
      expiresAt: Date.now() + settings.stagingTableExpirationHours * HOUR_MS,
    });
    await explaining('use dataset', settings, creation);
    const { outputRows, errors } = await explaining('load', settings, this.runJob(maxBadRecords));
    this.rows = outputRows;
    if (outputRows < this.sent.length)
      this.rejected = await explaining('use dataset', settings, this.findRejected(errors));
  }

  /** Objects with rejected rows are kept as evidence. */
  async remove(): Promise<void> {
    const { settings, bucket, dataset } = this.warehouse;
    const parts = this.rejected.length > 0 ? [] : this.parts;
    await allFinished([
      explaining('use dataset', settings, dataset.deleteTable(this.name)),
      ...parts.map(({ object }) => explaining('stage', settings, bucket.delete(object))),
    ]);
  }

  private async runJob(maxBadRecords: number): Promise<FinishedJob> {
    const { settings, bucket, dataset, jobs } = this.warehouse;
    const load = {
      uris: this.parts.map(({ object }) => bucket.uriOf(object)),
      table: dataset.referenceTo(this.name),
      fields: fieldsOf(this.table),
      maxBadRecords,
      timeoutSeconds: settings.jobTimeoutSeconds,
    };
    const id = `tributary_load_${this.id}`;
    let job = await jobs.load(id, load);
    // An id can be used once. Loading again is safe, because a load replaces what the table holds.
    if (job.isAdopted && !(await this.holdsRowsOf(job))) job = await jobs.load(`${id}_${randomUUID()}`, load);
    if (job.failure) throw job.failure;
    return job;
  }

  private async holdsRowsOf({ failure, outputRows }: FinishedJob): Promise<boolean> {
    return !failure && (await this.warehouse.dataset.findTable(this.name))?.rows === outputRows;
  }

  /** A job describes only its first errors, so the table is asked which rows it got. */
  private async findRejected(errors: readonly JobError[]): Promise<RejectedRow[]> {
    const { bucket, dataset } = this.warehouse;
    const loaded = await dataset.textsOf(this.name, '_id');
    if (loaded.size !== this.rows)
      throw new Outage(`The staging table ${this.name} has changed since its load`);
    const messages = new Map<Row | undefined, string>();
    for (const { location, message } of errors) {
      const part = this.parts.find(({ object }) => bucket.uriOf(object) === location);
      messages.set(part?.rows.get(Number(/position (\d+)/.exec(message)?.[1])), withoutTokens(message));
    }
    return this.sent
      .filter(({ id }) => !loaded.has(id))
      .map((row) => ({ ...row, message: messages.get(row) ?? 'the load job does not say why' }));
  }
}

function split(rows: readonly Row[]): Part['rows'][] {
  const parts: Part['rows'][] = [];
  let position = Infinity;
  for (const row of rows) {
    if (position >= OBJECT_BYTES) {
      parts.push(new Map());
      position = 0;
    }
    parts.at(-1)?.set(position, row);
    position += Buffer.byteLength(row.line) + 1;
  }
  return parts;
}
