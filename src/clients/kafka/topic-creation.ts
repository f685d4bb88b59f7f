/** Managed clusters restrict the settings of topics. This finds the best ones that a cluster accepts. */
import type { TopicSpec } from './admin.js';
import { isDenial } from './failures.js';

type Settings = TopicSpec['settings'];

const HOUR_MS = 3_600_000;
const WEEK_MS = 7 * 24 * HOUR_MS;

/** Confluent Cloud allows no other. A lower one is never tried, as it would also pass while brokers are down. */
const USUAL_REPLICATION_FACTOR = 3;

/** Why the cluster refused to create the topic. Any other failure is worth a retry. */
export function refusalIn(error: unknown): Error | undefined {
  const { errors } = error as { errors?: (Error & { retriable?: boolean })[] };
  return errors?.find(({ retriable }) => !retriable);
}

export function isKeptForEver(settings: Settings): boolean {
  return settings['retention.ms'] === '-1';
}

/** Gives the spec that `attempt` succeeded with, or throws the refusal of the least that would do. */
export async function negotiate(
  spec: TopicSpec,
  attempt: (spec: TopicSpec) => Promise<unknown>,
): Promise<TopicSpec> {
  let refusal: unknown;
  for (const replicationFactor of new Set([
    spec.replicationFactor,
    spec.replicationFactor ?? USUAL_REPLICATION_FACTOR,
  ])) {
    for (const settings of acceptableSettings(spec.settings)) {
      const offer = { ...spec, replicationFactor, settings };
      try {
        await attempt(offer);
        return offer;
      } catch (error) {
        if (!refusalIn(error) || isDenial(refusalIn(error))) throw error;
        if (replicationFactor === spec.replicationFactor) refusal = error;
      }
    }
  }
  throw refusal;
}

/** Every combination that loses no state, best first. A compacted topic is never asked for without compaction. */
function acceptableSettings(wanted: Settings): Settings[] {
  const {
    'min.compaction.lag.ms': lag,
    'segment.ms': segment,
    'max.message.bytes': largestRecord,
    ...retention
  } = wanted;
  const optional = (key: string, ...values: (string | undefined)[]): Settings[] => [
    ...values.filter((value) => value !== undefined).map((value) => ({ [key]: value })),
    {},
  ];
  // The last of these is given up first.
  const choices = [
    [retention, ...otherRetention(retention)],
    optional('min.compaction.lag.ms', lag),
    // Longer segments only delay compaction.
    optional('segment.ms', segment, segment && String(4 * HOUR_MS)),
    // Larger records are then written in chunks.
    optional('max.message.bytes', largestRecord),
  ];
  return choices.reduce((all, choice) => all.flatMap((some) => choice.map((one) => ({ ...some, ...one }))));
}

function otherRetention(retention: Settings): Settings[] {
  // Compaction keeps every record too, as `Topic` then gives each a key of its own.
  if (isKeptForEver(retention)) return [{ 'cleanup.policy': 'compact' }];
  return Number(retention['retention.ms']) > WEEK_MS
    ? [{ ...retention, 'retention.ms': String(WEEK_MS) }]
    : [];
}
