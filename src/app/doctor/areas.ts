import type { Area, DoctorOptions } from '../../engine/plugin.js';
import type { Config } from '../config/load.js';
import { SINKS } from '../plugins.js';
import { checkKafka } from './kafka.js';
import { checkPipeline } from './pipeline.js';
import { checkRedis } from './redis.js';
import { checkRegistry } from './registry.js';

/** All that `tributary doctor` checks once the configuration has loaded, in the order in which it is shown. */
export async function areasOf(config: Config, options: DoctorOptions): Promise<Area[]> {
  const { schemaRegistry, sources, sinks } = config;
  const absent = SINKS.filter(({ section }) => config[section].length === 0);
  const ofPlugins = await Promise.all([
    ...sources.map(async (source) => source.areas(options)),
    ...absent.map(async (plugin) => plugin.areasIfAbsent?.(config, options) ?? []),
    ...sinks.map(async (sink) => sink.areas(options)),
  ]);
  return [
    { name: 'Kafka', check: (task) => checkKafka(config, task) },
    { name: 'Redis', check: () => checkRedis(config) },
    ...(schemaRegistry ? [{ name: 'Schema registry', check: () => checkRegistry(schemaRegistry) }] : []),
    ...ofPlugins.flat(),
    { name: 'Pipeline', check: (task) => checkPipeline(config, task) },
  ];
}
