import { z } from 'zod';
import { Addresses, count, httpUrl, kafkaName, OAuth2, text, Tls } from '../../runtime/settings/values.js';

const AwsLogin = z
  .object({
    region: text
      .optional()
      .describe("The cluster's region. By default, that in the brokers' names, or else `AWS_REGION`."),
    profile: text
      .optional()
      .describe("A profile of AWS's shared files, instead of its default chain of credentials."),
    roleArn: text.optional().describe('A role to assume with the default chain of credentials.'),
    sessionName: text.optional().describe("The name of the role's session. By default, `tributary`."),
  })
  .refine(
    ({ profile, roleArn, sessionName }) => !(profile && (roleArn ?? sessionName)),
    'takes no roleArn or sessionName beside profile: put role_arn and role_session_name in the profile',
  );
export type AwsLogin = z.infer<typeof AwsLogin>;

const Sasl = z
  .object({
    mechanism: z
      .enum(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512', 'OAUTHBEARER', 'AWS_MSK_IAM'])
      .describe('How to log in.'),
    username: text.optional().describe('For PLAIN and SCRAM.'),
    password: z.string().min(1).optional().describe('For PLAIN and SCRAM.'),
    oauth2: OAuth2.optional().describe('Client credentials, for OAUTHBEARER.'),
    aws: AwsLogin.optional().describe('For AWS_MSK_IAM, where the defaults do not fit.'),
  })
  .refine(
    ({ mechanism, username, password, oauth2, aws }) =>
      mechanism === 'AWS_MSK_IAM' ? !username && !password && !oauth2 : !aws,
    'takes aws only with the mechanism AWS_MSK_IAM, which takes no username, password or oauth2',
  )
  .refine(
    ({ mechanism, username, password, oauth2 }) =>
      mechanism === 'AWS_MSK_IAM' ||
      (mechanism === 'OAUTHBEARER' ? oauth2 && !username && !password : username && password && !oauth2),
    'needs oauth2 alone for OAUTHBEARER, and username and password alone for PLAIN and SCRAM',
  );
export type Sasl = z.infer<typeof Sasl>;

export const KafkaSettings = z
  .object({
    brokers: Addresses.describe('Brokers as `host:port`: a list, or one text with commas.'),
    prefix: kafkaName(100)
      .default('tributary')
      .describe("Starts the name of each of Tributary's topics, consumer groups and Redis keys."),
    clientId: text.default('tributary').describe('The client id that brokers see.'),
    tls: Tls.optional().describe(
      '`true` for TLS, or an object of `ca`, `certificate`, `key` (PEM files, relative to this file) and `passphrase`. AWS_MSK_IAM implies `true`.',
    ),
    sasl: Sasl.optional().describe('The login at the brokers.'),
    createTopics: z
      .boolean()
      .default(true)
      .describe(
        'Whether missing topics are created. If not, `tributary topics --print` lists what to ask for.',
      ),
    trustTopicSettings: z
      .boolean()
      .default(false)
      .describe(
        'Where the brokers do not show the settings of topics, takes them to be right without testing them.',
      ),
    partitions: count
      .default(6)
      .describe('For topics that are created. It bounds how many consumers share a stage.'),
    replicationFactor: count
      .optional()
      .describe("For topics that are created. By default, the broker's, or 3 if it wants to be told."),
    sessionTimeoutSeconds: count.default(30).describe('How long a silent consumer keeps its partitions.'),
  })
  .overwrite((settings) =>
    settings.sasl?.mechanism === 'AWS_MSK_IAM' ? { ...settings, tls: settings.tls ?? true } : settings,
  );
export type KafkaSettings = z.infer<typeof KafkaSettings>;

export const RegistrySettings = z.object({
  url: httpUrl.describe('The root of the Confluent-compatible API.'),
  username: text.optional().describe('For basic authentication.'),
  password: text.optional().describe('For basic authentication.'),
});
export type RegistrySettings = z.infer<typeof RegistrySettings>;
