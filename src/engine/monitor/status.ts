import type { Report } from '../../model/report.js';
import type { Definition } from '../definition.js';
import type { Pipeline } from '../pipeline.js';
import { allHops, type Hop } from '../progress.js';
import { KeptLedger } from '../runs/kept-ledger.js';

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

export interface OpenRun extends Pick<Report, 'id' | 'definition' | 'kind' | 'startedAt'> {
  read: number;
  size?: number;
}

export async function openRunsOf({ topics }: Pipeline): Promise<OpenRun[]> {
  const kept = await Promise.all(
    Array.from({ length: topics.runs.topic.partitions }, (_, partition) =>
      KeptLedger.load(topics, partition),
    ),
  );
  return kept
    .flatMap(({ ledger }) => ledger.books)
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
