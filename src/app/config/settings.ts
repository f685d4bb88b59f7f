import { z } from 'zod';
import { GoogleConnection } from '../../clients/google/settings.js';
import { EngineSettings, Job } from '../../engine/settings.js';
import type { SinkPlugin } from '../../engine/sink.js';
import { ConsoleSettings } from './console.js';
import { SINKS, SOURCES } from '../plugins.js';

const Connection = oneOf([...settingsIn('connections'), GoogleConnection]);
const Destination = oneOf(settingsIn('destinations'));

/** The content of `tributary.yaml`. */
export const Settings = EngineSettings.extend({
  console: ConsoleSettings.optional().describe(
    'Makes `serve` run the [console](../guides/console.md) by default. `{}` takes the defaults.',
  ),
  connections: z
    .array(Connection)
    .default([])
    .describe('The Blindata tenants to write to, and the ways to sign in to Google Cloud.'),
  jobs: z
    .array(Job.extend({ type: z.enum(SOURCES.map(({ type }) => type)).describe('The kind of job.') }))
    .min(1)
    .describe('The job definitions.'),
  destinations: z
    .array(Destination)
    .default([])
    .describe('Where the catalog goes besides Blindata: see [Destinations](../guides/destinations.md).'),
});
export type Settings = z.infer<typeof Settings>;

/** What the loader reads of a connection or a destination. The other keys are its plugin's. */
export interface Entry {
  name: string;
  type?: string;
  jobs?: string[];
}

function settingsIn(section: SinkPlugin['section']): z.ZodObject[] {
  return SINKS.filter((plugin) => plugin.section === section).map(({ settings }) => settings);
}

function oneOf(shapes: z.ZodObject[]): z.ZodType<Entry> {
  const types = shapes
    .flatMap(({ shape }) => [...((shape.type as z.ZodType)._zod.values ?? [])])
    .filter(Boolean);
  const options = shapes as [z.ZodObject, ...z.ZodObject[]];
  return z.discriminatedUnion(
    'type',
    options,
    `must be ${types.join(' or ')}`,
  ) as unknown as z.ZodType<Entry>;
}
