import { z } from 'zod';
import { Addresses, count, httpUrl, kafkaName, OAuth2, text, Tls } from '../../runtime/settings/values.js';

const Sasl = z
  .object({
    mechanism: z.enum(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512', 'OAUTHBEARER']).describe('How to log in.'),
    username: text.optional().describe('For PLAIN and SCRAM.'),
    password: z.string().min(1).optional().describe('For PLAIN and SCRAM.'),
    oauth2: OAuth2.optional().describe('Client credentials, for OAUTHBEARER.'),
  })
  .refine(
    ({ mechanism, username, password, oauth2 }) =>
      mechanism === 'OAUTHBEARER' ? oauth2 && !username && !password : username && password && !oauth2,
    'needs oauth2 alone for OAUTHBEARER, and username and password alone for the other mechanisms',
  );
export type Sasl = z.infer<typeof Sasl>;

export const KafkaSettings = z.object({
  brokers: Addresses.describe('Brokers as `host:port`: a list, or one text with commas.'),
  prefix: kafkaName(100)
    .default('tributary')
    .describe("Starts the name of each of Tributary's topics, consumer groups and Redis keys."),
  clientId: text.default('tributary').describe('The client id that brokers see.'),
  tls: Tls.optional().describe(
    '`true` for TLS, or an object of `ca`, `certificate`, `key` (PEM files, relative to this file) and `passphrase`.',
  ),
  sasl: Sasl.optional().describe('The login at the brokers.'),
  createTopics: z
    .boolean()
    .default(true)
    .describe(
      'Whether missing topics are created. If not, `tributary topics --print` lists what to ask for.',
    ),
  partitions: count
    .default(6)
    .describe('For topics that are created. It bounds how many consumers share a stage.'),
  replicationFactor: count.optional().describe("For topics that are created. By default, the broker's."),
  sessionTimeoutSeconds: count.default(30).describe('How long a silent consumer keeps its partitions.'),
});
export type KafkaSettings = z.infer<typeof KafkaSettings>;

export const RegistrySettings = z.object({
  url: httpUrl.describe('The root of the Confluent-compatible API.'),
  username: text.optional().describe('For basic authentication.'),
  password: text.optional().describe('For basic authentication.'),
});
export type RegistrySettings = z.infer<typeof RegistrySettings>;
