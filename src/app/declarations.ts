/** What all plugins declare, whatever the configuration. `schemas/` and the chart's `stages.json` are generated from it. */
import { ENGINE_STAGES } from '../engine/progress.js';
import { declaredTopics } from '../engine/topics.js';
import { SINKS, SOURCES } from './plugins.js';

export const ALL_TOPICS = declaredTopics([...SOURCES, ...SINKS].flatMap(({ topics }) => topics));

/** Helm cannot run the plugins, so it derives the consumer groups of a configuration from this. */
export const CHART_STAGES = {
  engine: Object.values(ENGINE_STAGES),
  sources: SOURCES.map(({ type, input, stages }) => ({ type, input, stages })),
  sinks: SINKS.map(({ type, section, stages }) => ({ type, section, stages })),
};
