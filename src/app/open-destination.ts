import type { Destination } from '../engine/export/destination.js';
import { UsageError } from '../runtime/errors.js';
import { VERSION } from '../runtime/version.js';
import { BigQueryDestination } from '../sinks/bigquery/destination.js';
import { OpenLineageDestination } from '../sinks/openlineage/destination.js';
import { producerOf } from '../sources/openlineage/events/exported.js';
import type { DestinationSettings } from './config/destinations.js';
import type { Config } from './config/load.js';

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
