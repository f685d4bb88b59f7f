/** The outer members of the three kinds of event: the time, the producer and, for a RunEvent, the run. */
import { hash } from 'node:crypto';
import { v7 as uuidV7 } from 'uuid';
import type { LastRun } from '../../model/activity.js';
import type { JsonObject } from '../../model/json.js';
import { VERSION } from '../../runtime/version.js';
import { CORE_SCHEMA, type Facets, stamped } from './facets.js';

export interface JobBody {
  job: JsonObject;
  inputs: JsonObject[];
  outputs: JsonObject[];
}

/** DataHub needs an engine to file a job under. */
const ENGINE: Facets = { processing_engine: { name: 'Tributary', version: VERSION } };

/** All times that are plain numbers here are in milliseconds since 1970. */
export class Envelope {
  constructor(private readonly producer: string) {}

  datasetEvent(at: number, dataset: JsonObject): JsonObject {
    return this.event('DatasetEvent', at, { dataset });
  }

  jobEvent(at: number, body: JobBody): JsonObject {
    return this.event('JobEvent', at, { ...body });
  }

  /** A run that never took place, for what can only be said in a RunEvent. */
  completedRun(at: number, body: JobBody): JsonObject {
    return this.runEvent('COMPLETE', at, runIdOf(at, body), ENGINE, body);
  }

  /**
   * Repeats the job's last run, with its own state and times, so that a consumer shows the true state and duration.
   * Several exports can repeat one run, so `changedAt` tells another Tributary which is the newest. The run's id
   * changes with `identity`.
   */
  runEvents(changedAt: number, body: JobBody, identity: unknown, lastRun: LastRun | undefined): JsonObject[] {
    if (!lastRun) return [this.completedRun(changedAt, body)];
    const { state, error } = lastRun;
    const at = Math.floor(lastRun.at / 1000);
    const startedAt = lastRun.startedAt === undefined ? undefined : Math.floor(lastRun.startedAt / 1000);
    const runId = runIdOf(startedAt ?? at, identity);
    const facets = { ...ENGINE, tributary: { changedAt: new Date(changedAt).toISOString() } };
    const errorMessage = error ? { message: error, programmingLanguage: 'unknown' } : undefined;
    const last = this.runEvent(state, at, runId, { ...facets, errorMessage }, body);
    if (startedAt === undefined) return [last];
    // The START names the datasets too, because Marquez and DataHub erase the lineage that an event lacks.
    const start = this.runEvent('START', startedAt, runId, facets, body);
    return state === 'RUNNING' && startedAt === at ? [start] : [start, last];
  }

  private runEvent(eventType: string, at: number, runId: string, facets: Facets, body: JobBody): JsonObject {
    const run = { runId, facets: stamped(facets, 'Run', this.producer) };
    return this.event('RunEvent', at, { eventType, run, ...body });
  }

  private event(kind: string, at: number, body: JsonObject): JsonObject {
    return {
      eventTime: new Date(at).toISOString(),
      producer: this.producer,
      schemaURL: `${CORE_SCHEMA}#/$defs/${kind}`,
      ...body,
    };
  }
}

/** The id is a version 7 UUID, because some consumers read a run's time from it. */
function runIdOf(at: number, identity: unknown): string {
  const text = JSON.stringify(identity, (key, value: unknown) => (key === '_producer' ? undefined : value));
  return uuidV7({ msecs: Math.max(at, 0), random: hash('sha256', text, 'buffer') });
}
