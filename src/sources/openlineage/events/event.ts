import { z } from 'zod';
import { exporterOf } from '../../../model/export-mark.js';
import { isObject, type JsonObject } from '../../../model/json.js';
import { MAX_NAME_LENGTH } from '../../../model/names/dataset-name.js';
import { redact } from '../../../model/redact.js';
import { type Ref, storable } from '../../../model/ref.js';
import { cleanName } from '../../../sql/masking/texts.js';
import { type EventTime, parseEventTime } from '../../../model/time.js';
import { Rejection } from './decode.js';

export interface DatasetEvent {
  kind: 'dataset';
  at: EventTime;
  producer?: string;
  dataset: JsonObject;
}

/** A RunEvent, or with no `run` a JobEvent. What is `unknown` is read later, and leniently. */
export interface JobEvent {
  kind: 'job';
  at: EventTime;
  producer?: string;
  job: Ref;
  facets: unknown;
  run?: { id: string; state: string; facets: unknown };
  inputs: unknown;
  outputs: unknown;
}

export type LineageEvent = DatasetEvent | JobEvent;

const MAX_JOB_NAMESPACE_LENGTH = 200;

/** Classifies an event by its shape. Old producers send no `schemaURL`, so only a time and a subject are needed. */
export function readEvent(json: unknown): LineageEvent | Rejection {
  const invalid = (message: string): Rejection => new Rejection('INVALID_EVENT', message);
  if (!isObject(json)) return invalid(`Expected an event object, found ${typeName(json)}`);
  if ('run' in json && exporterOf(json)) return readEvent(withoutRun(json));

  const { eventTime, eventType, job, run, dataset, inputs, outputs } = json;
  if (typeof eventTime !== 'string') return invalid(`eventTime must be text, found ${typeName(eventTime)}`);
  const at = parseEventTime(eventTime);
  if (at === undefined) return invalid(`eventTime is not an ISO 8601 date and time: ${eventTime}`);

  const producer = isName(json.producer) ? json.producer : undefined;
  if (!isObject(job)) {
    if (!isObject(dataset)) return invalid('The event has neither a job nor a dataset object');
    return isName(dataset.namespace) && isName(dataset.name)
      ? { kind: 'dataset', at, producer, dataset }
      : invalid(needsNames('dataset'));
  }
  const ref = jobRef(job);
  if (!ref) return invalid(needsNames('job'));
  if (ref.namespace.includes('|') || ref.namespace.length > MAX_JOB_NAMESPACE_LENGTH) {
    return new Rejection(
      'INVALID_JOB_NAMESPACE',
      `Job namespace not allowed: ${ref.namespace}`,
      ref.namespace,
    );
  }
  const event: JobEvent = { kind: 'job', at, producer, job: ref, facets: job.facets, inputs, outputs };
  if (run === undefined || run === null) return event;
  // Read as a JobEvent, it would replace the job's lineage.
  if (!isObject(run)) return invalid(`run must be an object, found ${typeName(run)}`);

  const id = isName(run.runId) || typeof run.runId === 'number' ? String(run.runId).toLowerCase() : eventTime;
  const state = typeof eventType === 'string' ? eventType.toUpperCase() : 'OTHER';
  event.run = { id, state, facets: run.facets };
  return event;
}

export function jobRef({ namespace, name }: JsonObject): Ref | undefined {
  if (!isName(namespace) || !isName(name)) return undefined;
  return { type: 'job', namespace: redact(storable(namespace.trim())), name: cleanName(name.trim()) };
}

function isName(value: unknown): value is string {
  return typeof value === 'string' && value.length <= MAX_NAME_LENGTH && value.trim() !== '';
}

function needsNames(key: string): string {
  return `${key}.namespace and ${key}.name must be text of 1 to ${MAX_NAME_LENGTH} characters`;
}

function typeName(value: unknown): string {
  if (value === undefined) return 'nothing';
  if (value === null) return 'null';
  return Array.isArray(value) ? 'an array' : typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}

// Knowing the events that a Tributary has exported. Each states all that holds of a job or dataset, whatever its kind.

/** Of a job's `tributary` facet. */
export const Removal = z.object({ isRemoved: z.boolean().optional() });

/** Of an exported RunEvent, the JobEvent or the DatasetEvent that it stands for. */
function withoutRun({ run, ...event }: JsonObject): JsonObject {
  const { job, inputs, outputs, ...rest } = event;
  const own = run && isObject(job) && isObject(job.facets) ? job.facets.tributary : undefined;
  // An export repeats the job's last run at that run's own time, and says in a facet when the job changed.
  const ofRun = isObject(run) && isObject(run.facets) ? run.facets.tributary : undefined;
  if (isObject(ofRun)) return { ...event, eventTime: ofRun.changedAt };
  if (!isObject(own) || own.isCarrier !== true) return event;
  return { ...rest, dataset: [outputs, inputs].flat()[0] };
}
