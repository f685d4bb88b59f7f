/** Knowing the events that a Tributary has exported. Each states all that holds of a job or dataset, whatever its kind. */
import { z } from 'zod';
import { isObject, type JsonObject } from '../../../model/json.js';

/** Of a job's `tributary` facet. */
export const Removal = z.object({ isRemoved: z.boolean().optional() });

/** Of an exported RunEvent, the JobEvent or the DatasetEvent that it stands for. */
export function withoutRun({ run, ...event }: JsonObject): JsonObject {
  const { job, inputs, outputs, ...rest } = event;
  const own = run && isObject(job) && isObject(job.facets) ? job.facets.tributary : undefined;
  if (!isObject(own) || own.isCarrier !== true) return event;
  return { ...rest, dataset: [outputs, inputs].flat()[0] };
}
