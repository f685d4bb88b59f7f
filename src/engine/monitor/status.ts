import type { Report } from '../../model/report.js';
import type { Pipeline } from '../pipeline.js';
import { allInputs, type StageInput } from '../progress.js';
import { RunStore } from '../runs/store.js';

export interface StageStatus extends StageInput {
  consumers: number;
  lag: number;
}

/** The consumers and the lag of each stage, by default of all. */
export function stagesOf(
  { config, kafka, progress }: Pipeline,
  inputs = allInputs(config),
): Promise<StageStatus[]> {
  return Promise.all(
    inputs.map(async (input) => ({
      ...input,
      consumers: await kafka.admin.memberCount(input.group),
      lag: await progress.lag(input),
    })),
  );
}

export interface OpenRun extends Pick<Report, 'id' | 'definition' | 'kind' | 'startedAt'> {
  read: number;
  size?: number;
}

export async function openRunsOf({ topics }: Pipeline): Promise<OpenRun[]> {
  const kept = await Promise.all(
    Array.from({ length: topics.runs.topic.partitions }, (_, partition) => RunStore.load(topics, partition)),
  );
  return kept
    .flatMap(({ reducer }) => reducer.states)
    .flatMap(({ definition, runs }) =>
      runs.map(({ id, kind, startedAt, accepted, rejected, size }) => ({
        id,
        definition,
        kind,
        startedAt: new Date(startedAt).toISOString(),
        read: accepted + rejected,
        size,
      })),
    );
}
