import type { Definition } from '../config/definition.js';
import type { Pipeline } from '../stages/pipeline.js';
import { allHops, type Hop } from '../stages/progress.js';

export interface StageStatus extends Hop {
  consumers: number;
  lag: number;
}

/** Where each stage stands, in the order in which these definitions' events pass through them. */
export function stagesOf(
  { config, kafka, progress }: Pipeline,
  definitions: readonly Definition[],
): Promise<StageStatus[]> {
  return Promise.all(
    allHops(config.kafka.prefix, definitions).map(async (hop) => ({
      ...hop,
      consumers: await kafka.admin.memberCount(hop.group),
      lag: await progress.lag(hop),
    })),
  );
}
