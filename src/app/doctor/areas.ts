import { blindataAreas, type BlindataOptions } from '../../sinks/blindata/doctor/area.js';
import { checkGoogle } from '../../sources/dataform/doctor.js';
import type { Config } from '../config/load.js';
import { destinationAreas } from './destinations.js';
import type { Area } from '../../engine/plugin.js';
import { checkKafka } from './kafka.js';
import { checkPipeline } from './pipeline.js';
import { checkRedis } from './redis.js';
import { checkRegistry } from './registry.js';

export type DoctorOptions = BlindataOptions;

/** All that `tributary doctor` checks once the configuration has loaded, in the order in which it is shown. */
export function areasOf(config: Config, options: DoctorOptions): Area[] {
  const { schemaRegistry, googleConnections, definitions } = config;
  return [
    { name: 'Kafka', check: (task) => checkKafka(config, task) },
    { name: 'Redis', check: () => checkRedis(config) },
    ...(schemaRegistry ? [{ name: 'Schema registry', check: () => checkRegistry(schemaRegistry) }] : []),
    ...googleConnections.map((connection): Area => ({
      name: `Google Cloud (${connection.name})`,
      check: (task) => checkGoogle(connection, definitions, task),
    })),
    ...blindataAreas(config, options),
    ...destinationAreas(config, options.write),
    { name: 'Pipeline', check: (task) => checkPipeline(config, task) },
  ];
}
