import { mkdir, stat, writeFile } from 'node:fs/promises';
import { dirname, join, normalize } from 'node:path';
import { shellWord } from '../../../model/shell.js';
import { messageOf, UsageError } from '../../../runtime/errors.js';
import { type OutputOptions, print, table } from '../output.js';

const DEFAULT_NAME = 'tributary.yaml';

export async function init(target: string | undefined, options: OutputOptions): Promise<void> {
  const file = await fileAt(target ?? '.');
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, STARTER, { flag: 'wx' });
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    throw new UsageError(
      code === 'EEXIST' && syscall === 'open'
        ? `${file} exists already, and is left as it is. Name another file or folder.`
        : `Cannot write ${file}: ${messageOf(error)}`,
    );
  }
  const flag = file === (process.env.TRIBUTARY_CONFIG ?? DEFAULT_NAME) ? '' : ` -c ${shellWord(file)}`;
  print(options, { file }, () => [
    `Wrote ${file}. Its one job is a dry run, which writes nothing to Blindata.`,
    '',
    'Put in your brokers, your Redis and the topic of your events. Then:',
    ...table([
      [`  tributary doctor${flag}`, 'checks every connection'],
      [`  tributary serve${flag}`, 'reads the events'],
      [`  tributary reports${flag}`, 'shows what would be written'],
    ]),
    '',
    'The comments in the file say how to go live.',
  ]);
}

/** What does not exist yet is a file if it is named like YAML, and else a folder. */
async function fileAt(target: string): Promise<string> {
  const found = await stat(target).catch(() => undefined);
  if (!found && /\.json$/i.test(target))
    throw new UsageError('JSON cannot hold the comments of a starter configuration. Name a .yaml file.');
  const isFolder = found ? found.isDirectory() : !/\.ya?ml$/i.test(target);
  return isFolder ? join(target, DEFAULT_NAME) : normalize(target);
}

/** What `tributary init` writes. A `#` with a space is prose; one without is a setting that can be switched on. */
export const STARTER = `# Tributary's configuration. To switch a setting on, delete the # in front of it.
# A value may hold \${NAME} or \${NAME:-default}, filled from the environment. Keep secrets there.
# After any change, run: tributary doctor

kafka:
  brokers: \${TRIBUTARY_KAFKA_BROKERS:-127.0.0.1:9092} # host:port, with commas between
  # Starts the names of Tributary's own topics, consumer groups and Redis keys.
  prefix: tributary
  # How many processes can share a stage. It cannot change after the first start.
  partitions: 6
  # If an administrator creates topics, give them the output of: tributary topics --print
  #createTopics: false
  #tls: true
  #sasl:
  #  mechanism: SCRAM-SHA-512
  #  username: tributary
  #  password: \${KAFKA_PASSWORD}

# Only a cache: it needs no persistence.
redis:
  url: \${TRIBUTARY_REDIS_URL:-redis://127.0.0.1:6379}

# Without a registry, Tributary's own records are plain JSON.
#schemaRegistry:
#  url: \${TRIBUTARY_SCHEMA_REGISTRY_URL}

# A web page of lag, runs and lineage, at http://127.0.0.1:8470.
#console: {}
# /livez, /readyz and /metrics, at http://127.0.0.1:9464.
#monitoring: {}

# A dry run of OpenLineage events needs no connection. For stand-ins, run: tributary sandbox
#connections:
#  - name: blindata
#    url: \${BLINDATA_URL} # such as https://app.blindata.io
#    tenant: \${BLINDATA_TENANT} # the uuid under Settings > Profile
#    user: \${BLINDATA_USER}
#    apiKey: \${BLINDATA_API_KEY}
  # Only for a DATAFORM job.
#  - name: google-cloud
#    type: GOOGLE_CLOUD
#    keyFile: google-key.json

jobs:
  # The name is part of the job's identity in Kafka and Blindata, so choose it before going live.
  - name: lineage
    type: OPENLINEAGE
    # Where the Kafka transports of Spark, Airflow, dbt or Flink write.
    topics:
      - openlineage.events
    # With a token of 16 characters or more, producers can send over HTTP too.
    #token: \${TRIBUTARY_HTTP_TOKEN}
    configuration:
      # Globs of the job namespaces to accept. No two jobs may share one.
      allowedJobNamespaces: ['*']
      # Put tables into a System that Blindata has already, instead of a new one.
      #namespaceMappings:
      #  - match: postgres://db.example.com:5432
      #    systemName: Shop database
      # Turn assertions into quality checks.
      #quality:
      #  enabled: true
      # To go live: switch on the connection and targetConnectionName, run
      # tributary doctor --write, and then set dryRun to false.
      outputOptions:
        dryRun: true
        #targetConnectionName: blindata

  # Crawls Google Dataform every night.
  #- name: dataform
  #  type: DATAFORM
  #  schedule: 0 3 * * *
  #  configuration:
  #    connectionName: google-cloud
  #    projects: [my-project]
  #    dataFlowScope: dataform
  #    outputOptions:
  #      dryRun: true
  #      targetConnectionName: blindata
`;
