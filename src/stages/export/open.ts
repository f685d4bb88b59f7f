import type { DestinationSettings } from '../../config/destinations.js';
import type { Config } from '../../config/load.js';
import { producerOf } from '../../openlineage/exported.js';
import { UsageError } from '../../runtime/errors.js';
import { VERSION } from '../../runtime/version.js';
import { BigQueryDestination } from './bigquery/destination.js';
import type { Destination } from './destination.js';
import { OpenLineageDestination } from './openlineage/destination.js';

/** It calls nothing until it is used. `deployment` is that of the pipeline. */
export function openDestination(
  settings: DestinationSettings,
  config: Config,
  deployment: string,
): Destination {
  if (settings.type === 'OPENLINEAGE')
    return new OpenLineageDestination(settings, config, producerOf(VERSION, deployment));
  const connection = config.googleConnections.find(({ name }) => name === settings.connectionName);
  if (!connection) throw new UsageError(`There is no GOOGLE_CLOUD connection ${settings.connectionName}`);
  return new BigQueryDestination(settings, connection, deployment);
}
