import type { Config } from '../config/load.js';
import { openDestination } from '../open-destination.js';
import { type Area, WRITING_SECONDS } from '../../engine/plugin.js';

export function destinationAreas(config: Config, mayWrite?: boolean): Area[] {
  return config.destinations.map((settings) => ({
    name: `Destination (${settings.name})`,
    // BigQuery runs a load when it has a free slot.
    limitSeconds: mayWrite ? WRITING_SECONDS : undefined,
    async check(task) {
      // A check emits no event, so the deployment need not be known.
      const destination = openDestination(settings, config, 'unknown');
      return destination.check(task, mayWrite).finally(() => destination.close?.());
    },
  }));
}
