import { setMaxListeners } from 'node:events';
import { sharePulse } from '../../runtime/pulse.js';
import type { Task } from '../../runtime/waiting.js';
import { Bucket } from '../../sinks/bigquery/client/bucket.js';
import { BigQueryDataset } from '../../sinks/bigquery/client/dataset.js';
import { BigQueryJobs } from '../../sinks/bigquery/client/jobs.js';
import { BigQuery, type DatasetName } from '../../sources/dataform/client/bigquery.js';
import { Dataform } from '../../sources/dataform/client/dataform.js';
import { Credentials } from './credentials.js';
import type { Line } from './service.js';
import type { GoogleConnection } from './settings.js';
import { Transport } from './transport.js';
import { type Clock, patiently, WALL_CLOCK } from './waiting.js';

export interface CallLimits {
  retryMaxAttempts: number;
  invocationRequestsPerMinute: number;
}

export interface WarehouseAddress extends DatasetName {
  billingProject: string;
  location: string;
  bucket: string;
}

/** All that loading into one dataset takes. */
export interface Warehouse {
  dataset: BigQueryDataset;
  jobs: BigQueryJobs;
  bucket: Bucket;
}

/** A Google Cloud connection. It keeps nothing between uses, so each crawl sees a rotated key. */
export class GoogleClient {
  constructor(
    private readonly connection: GoogleConnection,
    private readonly clock: Clock = WALL_CLOCK,
  ) {}

  /**
   * Obtains a token, through impersonation too. Throws a `UsageError` before any call if the connection
   * is not valid, and a `SignInError` if Google gives no token.
   */
  async testConnection(task: Task, attempts = 2): Promise<void> {
    const { credentials, patience } = this.lineFor(task, attempts);
    await patiently(() => credentials.headers(), patience);
  }

  /** The calls of one crawl, which share a token. */
  open(task: Task, limits: CallLimits): { dataform: Dataform; bigQuery: BigQuery } {
    const line = this.lineFor(task, limits.retryMaxAttempts);
    return { dataform: new Dataform(line, limits.invocationRequestsPerMinute), bigQuery: new BigQuery(line) };
  }

  /** The calls of one export, which share a token. */
  openWarehouse(task: Task, address: WarehouseAddress, attempts: number): Warehouse {
    const line = this.lineFor(task, attempts);
    return {
      dataset: new BigQueryDataset(line, address),
      jobs: new BigQueryJobs(line, address.billingProject, address.location),
      bucket: new Bucket(line, address.bucket),
    };
  }

  private lineFor(task: Task, attempts: number): Line {
    const { connection, clock } = this;
    // Every call under way listens to it, and many at once are no leak.
    const signal = AbortSignal.any([task.signal]);
    sharePulse(task.signal, signal);
    setMaxListeners(Infinity, signal);
    const transport = new Transport(connection, signal);
    const credentials = new Credentials(connection, transport, clock.now);
    return { connection, transport, credentials, patience: { signal, log: task.log, attempts, clock } };
  }
}
