/** The part of the configuration file that the engine itself reads. */
import { z } from 'zod';
import { KafkaSettings, RegistrySettings } from '../clients/kafka/settings.js';
import { RedisSettings } from '../clients/redis/settings.js';
import { bearerToken, count, kafkaName, text } from '../runtime/settings/values.js';
import { MAX_EVENT_BYTES } from '../model/json-limits.js';
import { SensitiveTags } from '../model/sensitive.js';
import { Schedule, TimeZone } from './cron.js';

/** The keys of a job, whatever its source. */
export const Job = z.object({
  name: kafkaName(100).describe(
    'Names the definition in reports and consumer groups. A new name is a new definition.',
  ),
  type: z.string(),
  uuid: z
    .guid('must be a uuid')
    .optional()
    .describe('For the stamps on what the job creates. By default, derived from the name.'),
  topics: z.array(kafkaName(249)).default([]).describe('The topics that producers write events to.'),
  startFrom: z
    .enum(['earliest', 'latest'])
    .default('earliest')
    .describe('Where the definition starts on a topic that it has never read.'),
  unclaimedEvents: z
    .enum(['dead-letter', 'skip'])
    .default('dead-letter')
    .describe('With `skip`, an event on these topics that no definition allows is only counted.'),
  schedule: Schedule.optional().describe(
    'When a job crawls: a cron expression of five fields, or six with seconds.',
  ),
  timeZone: TimeZone.default('UTC').describe('That of `schedule`.'),
  runWindowSeconds: count
    .default(60)
    .describe('How long a window of the stream stays open before its report.'),
  removalGraceSeconds: z
    .int()
    .min(0)
    .default(600)
    .describe('How long a dropped table waits to be created again before it is removed.'),
  reconcileEveryHours: z
    .number()
    .positive()
    .default(24)
    .describe('How often its connection is compared with the catalog topic, and repaired.'),
  token: bearerToken
    .optional()
    .describe("The bearer token of the definition's producers at the HTTP endpoint."),
  configuration: z
    .union(
      [text, z.record(z.string(), z.unknown())],
      'must be the job configuration, or the path of its file',
    )
    .describe('The job configuration, or its path, relative to this file.'),
});
export type JobSettings = Omit<z.input<typeof Job>, 'configuration'>;

export const EngineSettings = z.object({
  kafka: KafkaSettings.describe('The cluster.'),
  redis: RedisSettings.describe('The cache.'),
  schemaRegistry: RegistrySettings.optional().describe(
    "Frames Tributary's own records. Without it they are plain JSON.",
  ),
  http: z
    .object({
      host: text.default('127.0.0.1').describe('The address to listen on.'),
      port: z.int().min(0).max(65_535).default(5000).describe('The port to listen on.'),
      maxBodyBytes: count
        .default(MAX_EVENT_BYTES)
        .describe('The largest request, before and after decompression.'),
    })
    .prefault({})
    .describe('The HTTP endpoint. It runs if any definition has a `token`.'),
  monitoring: z
    .object({
      host: text.default('127.0.0.1').describe('The address to listen on.'),
      port: z.int().min(0).max(65_535).default(9464).describe('The port to listen on.'),
    })
    .optional()
    .describe('Makes `serve` answer `/livez`, `/readyz` and `/metrics`. `{}` takes the defaults.'),
  sensitiveTags: SensitiveTags,
  formerDeployments: z
    .array(z.string().regex(/^[\w-]{8}$/, 'must be the mark of a deployment, as tributary verify shows it'))
    .optional()
    .describe(
      'The marks that this deployment had [before it moved](../guides/removal.md#several-deployments).',
    ),
});
export type EngineSettings = z.infer<typeof EngineSettings>;
