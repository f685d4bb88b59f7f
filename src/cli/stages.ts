import type { Definition } from '../config/definition.js';
import type { Pipeline } from '../stages/pipeline.js';
import { type Hop, type Stage, STAGE_INPUTS } from '../stages/progress.js';

export interface StageStatus extends Hop {
  consumers: number;
  lag: number;
}

/** Where each stage stands, in the order in which these definitions' events pass through them. */
export function stagesOf(
  { kafka, progress }: Pipeline,
  definitions: readonly Definition[],
): Promise<StageStatus[]> {
  const hops = [
    ...definitions.flatMap((definition) => progress.sourceHops(definition)),
    ...Object.keys(STAGE_INPUTS).map((stage) => progress.hop(stage as Stage)),
  ];
  return Promise.all(
    hops.map(async (hop) => ({
      ...hop,
      consumers: await kafka.admin.memberCount(hop.group),
      lag: await progress.lag(hop),
    })),
  );
}
