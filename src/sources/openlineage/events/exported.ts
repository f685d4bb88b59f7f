/** Knowing the events that a Tributary has exported. Each states all that holds of a job or dataset, whatever its kind. */
import { z } from 'zod';
import { isObject, type JsonObject } from '../../../model/json.js';

const PRODUCER = 'pkg:npm/tributary-lineage@';

/** Of a job's `tributary` facet. */
export const Removal = z.object({ isRemoved: z.boolean().optional() });

/** The `producer` of a deployment's events: the URL of the package, with the deployment as a qualifier. */
export function producerOf(version: string, deployment: string): string {
  return `${PRODUCER}${version}?deployment=${deployment}`;
}

/** The deployment that exported the event, if one did. */
export function exporterOf({ producer }: { producer?: unknown }): string | undefined {
  const isExported = typeof producer === 'string' && producer.startsWith(PRODUCER);
  return isExported ? /\?deployment=([\w-]+)$/.exec(producer)?.[1] : undefined;
}

/** Of an exported RunEvent, the JobEvent or the DatasetEvent that it stands for. */
export function withoutRun({ run, ...event }: JsonObject): JsonObject {
  const { job, inputs, outputs, ...rest } = event;
  const own = run && isObject(job) && isObject(job.facets) ? job.facets.tributary : undefined;
  if (!isObject(own) || own.isCarrier !== true) return event;
  return { ...rest, dataset: [outputs, inputs].flat()[0] };
}
