import { z } from 'zod';
import type { Definition } from '../../engine/definition.js';
import type { ConfigProblem } from '../../engine/plugin.js';
import { BigQueryDestinationSettings } from '../../sinks/bigquery/settings.js';
import { OpenLineageDestinationSettings } from '../../sinks/openlineage/settings.js';

export const DestinationSettings = z.discriminatedUnion(
  'type',
  [OpenLineageDestinationSettings, BigQueryDestinationSettings],
  'must be OPENLINEAGE or BIGQUERY',
);
export type DestinationSettings = z.infer<typeof DestinationSettings>;

export function takersOf(job: string, destinations: readonly DestinationSettings[]): DestinationSettings[] {
  return destinations.filter(({ jobs }) => jobs?.includes(job) ?? true);
}

/** The destinations that some live job feeds. The others have no consumer. */
export function fedDestinations(config: {
  destinations: readonly DestinationSettings[];
  definitions: readonly Definition[];
}): DestinationSettings[] {
  const fed = config.definitions.flatMap(({ destinations }) => destinations.map(({ name }) => name));
  return config.destinations.filter(({ name }) => fed.includes(name));
}

export function* misfitsOfDestinations(
  destinations: readonly DestinationSettings[],
  definitions: readonly Definition[],
  prefix: string,
): Generator<ConfigProblem> {
  for (const [index, destination] of destinations.entries()) {
    for (const job of destination.jobs ?? []) {
      if (!definitions.some(({ name }) => name === job))
        yield { path: ['destinations', index, 'jobs'], rule: `names ${job}, which is not under jobs` };
    }
    if (destination.type === 'OPENLINEAGE' && destination.topic?.startsWith(`${prefix}.`))
      yield {
        path: ['destinations', index, 'topic'],
        rule: `must not be ${destination.topic}: the prefix is for Tributary's own topics`,
      };
  }
}
