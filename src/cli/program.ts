import { Command, InvalidArgumentError, Option } from 'commander';
import { type Role, ROLES } from '../engine/plugin.js';
import { LOG_LEVELS } from '../runtime/log.js';
import { VERSION } from '../runtime/version.js';

const INPUTS =
  'event files (one event, several, an array or NDJSON), compiled Dataform graphs or project folders; - is standard input';
const REPOSITORY_FLAG = [
  '--repository <name>',
  "the name of a Dataform project; by default its folder's, or a graph's default dataset",
] as const;
const SCHEMAS_FLAG = [
  '--schemas <path>',
  "the columns of a Dataform project's tables, from bq show --schema or INFORMATION_SCHEMA: a file, a folder or TABLE=FILE; may be repeated",
  (path: string, earlier: string[] = []) => [...earlier, path],
] as const;
const SENSITIVE_TAGS_FLAG = [
  '--sensitive-tags <list>',
  'the tags to carry down column flows, separated by commas; by default pii and every policy tag',
  (list: string) => list.split(',').map((tag) => tag.trim()),
] as const;

const TABLE_ARGUMENT = ['[table]', 'a table or a job, by any unambiguous end of its name'] as const;
const COLUMN_FLAG = ['--column <name>', "only this column; a STRUCT's field is dotted"] as const;
const TABLES_ONLY_FLAG = ['--tables-only', 'leave the columns out'] as const;

/** Each command's code is loaded only when it runs, so that `preview` starts without the Kafka and Redis clients. */
export function program(): Command {
  const root = new Command('tributary')
    .description(
      'Keeps a Blindata catalog true from OpenLineage events and Dataform crawls that flow through Kafka.',
    )
    .version(VERSION)
    .exitOverride();
  const command = (usage: string, description: string, parent = root): Command =>
    parent
      .command(usage)
      .description(description)
      .addOption(
        new Option('--log-level <level>', 'what to log').choices(LOG_LEVELS).env('TRIBUTARY_LOG_LEVEL'),
      );
  const connected = (usage: string, description: string, parent = root): Command =>
    command(usage, description, parent).addOption(
      new Option('-c, --config <file>', 'the configuration')
        .default('tributary.yaml')
        .env('TRIBUTARY_CONFIG'),
    );

  connected('preview', 'show what events and Dataform projects would become, writing nothing')
    .argument('[input...]', INPUTS)
    .option(...REPOSITORY_FLAG)
    .option(...SCHEMAS_FLAG)
    .option(
      '--job <file>',
      'a job configuration or, with --topic or --against, a definition; by default every namespace is allowed',
    )
    .option('--topic <name>', "read a topic's history, without committing")
    .option(
      '--against <connection>',
      'list what would be matched in this Blindata and what created, and suggest mappings',
    )
    .option(
      '--sensitive-tags <list>',
      'the tags to carry down column flows, separated by commas; by default pii and every policy tag',
      (list) => list.split(',').map((tag) => tag.trim()),
    )
    .option('--html <file>', 'also write the lineage graph and the reports as one web page')
    .action(run(async () => (await import('../app/cli/commands/preview.js')).preview));

  const question = (usage: string, description: string): Command =>
    connected(usage, description)
      .option('--input <file...>', `ask these, and not the deployment: ${INPUTS}`)
      .option('--job <file>', 'a job configuration for --input; by default every namespace is allowed')
      .option(...REPOSITORY_FLAG)
      .option(...SCHEMAS_FLAG)
      .addOption(new Option('--csv', 'print CSV').conflicts('json'));

  question('impact', 'show all that is downstream of a table or a column')
    .argument(...TABLE_ARGUMENT)
    .option(...COLUMN_FLAG)
    .option('--tag <tag>', 'show where the columns with this tag, such as pii, end up')
    .option(...TABLES_ONLY_FLAG)
    .action(run(async () => (await import('../app/cli/commands/questions.js')).impact));

  question('trace', 'show all that is upstream of a table or a column')
    .argument(...TABLE_ARGUMENT)
    .option(...COLUMN_FLAG)
    .option(...TABLES_ONLY_FLAG)
    .action(run(async () => (await import('../app/cli/commands/questions.js')).trace));

  question('unused', 'list the tables and columns that nothing known reads')
    .argument('[pattern]', "a part of the tables' names, such as a schema; * matches any characters")
    .action(run(async () => (await import('../app/cli/commands/questions.js')).unused));

  question('history', "show the recent changes of a table's columns and lineage")
    .argument('[table]', 'a table, by any unambiguous end of its name')
    .action(run(async () => (await import('../app/cli/commands/history.js')).history));

  connected(
    'diff',
    'show what a change does to tables, columns and lineage; exits with 1 if it breaks a reader',
  )
    .requiredOption(
      '--base <input>',
      'the state before: an input of preview, or a git REVISION or REVISION:PATH',
    )
    .requiredOption('--head <input>', 'the state after, in the same forms')
    .option('--input <file...>', `the rest of the estate, in place of the deployment of --config: ${INPUTS}`)
    .option('--job <file>', 'a job configuration for the inputs; by default every namespace is allowed')
    .option(...SCHEMAS_FLAG)
    .option(...SENSITIVE_TAGS_FLAG)
    .addOption(new Option('--markdown', 'print a comment for a pull request').conflicts('json'))
    .action(run(async () => (await import('../app/cli/commands/diff.js')).diff));

  command('sql', 'show which columns feed which in BigQuery SQL')
    .argument('<file>', 'a statement or a script, or - for standard input')
    .option('--schemas <file>', 'JSON or YAML that maps project.dataset.table to its BigQuery fields')
    .option('--target <table>', 'the table that a bare query builds')
    .option('--default-project <id>', 'the project of tables that name none')
    .option('--default-dataset <id>', 'the dataset of tables that name none')
    .action(run(async () => (await import('../app/cli/commands/sql.js')).sql));

  command('init', 'write a commented starter configuration')
    .argument('[path]', 'a folder or a .yaml file (default: tributary.yaml)')
    .action(run(async () => (await import('../app/cli/commands/init.js')).init));

  connected('doctor', 'check the configuration and every connection; exits with 1 if a check fails')
    .option(
      '--openapi <source>',
      "the URL or file of Blindata's OpenAPI document (default: look on the instance)",
    )
    .option(
      '--write',
      'also write scratch objects to Blindata and a scratch row to BigQuery, and remove them',
    )
    .action(run(async () => (await import('../app/cli/commands/doctor.js')).doctor));

  connected('serve', 'run the pipeline')
    .addOption(
      new Option(
        '--roles <roles...>',
        `any of ${ROLES.join(', ')} (default: all that are configured)`,
      ).argParser(roles),
    )
    .option('--drain', 'stop once nothing is pending')
    .action(run(async () => (await import('../app/cli/commands/serve.js')).serveCommand));

  connected('send', 'send each input to the pipeline as one run')
    .argument('<input...>', INPUTS)
    .option(...REPOSITORY_FLAG)
    .option(...SCHEMAS_FLAG)
    .option('--job <name>', 'the definition to send to, if there are several')
    .option('--wait', "show progress, and print each batch's report")
    .action(run(async () => (await import('../app/cli/commands/send.js')).send));

  connected('crawl', "crawl Dataform, or BigQuery's job history, now")
    .argument('<job>', 'the name of a DATAFORM or BIGQUERY_HISTORY job')
    .option('--wait', "print the crawl's report")
    .action(run(async () => (await import('../app/cli/commands/crawl.js')).crawlCommand));

  connected('reports', 'print the latest run reports')
    .option('--job <name>', 'only those of this definition')
    .addOption(new Option('--destination <name>', 'only the writes to this destination').conflicts('job'))
    .option('--last <count>', 'how many', wholeNumber(1), 10)
    .action(run(async () => (await import('../app/cli/commands/reports.js')).reports));

  connected('status', "show each stage's consumers and lag, and each definition's last run").action(
    run(async () => (await import('../app/cli/commands/status.js')).status),
  );

  const deadLetters = root
    .command('dead-letters')
    .description('look at rejected records, send them again, or dismiss them');
  connected('list', 'print the latest dead letters, redacted', deadLetters)
    .option('--job <name>', 'only those of this definition')
    .option('--code <code>', 'only those with this reason')
    .option('--last <count>', 'how many', wholeNumber(1), 20)
    .action(run(async () => (await import('../app/cli/commands/dead-letters.js')).list));
  connected('retry', 'send dead letters again, after a fix', deadLetters)
    .option('--job <name>', 'only those of this definition')
    .option('--code <code>', 'only those with this reason')
    .action(run(async () => (await import('../app/cli/commands/dead-letters.js')).retry));
  connected('dismiss', 'stop listing, counting and retrying dead letters', deadLetters)
    .argument('[id...]', 'ids or source positions, as list shows them')
    .option('--job <name>', 'those of this definition')
    .option('--code <code>', 'those with this reason')
    .addOption(new Option('--all', 'every dead letter').conflicts(['job', 'code']))
    .action(run(async () => (await import('../app/cli/commands/dead-letters.js')).dismiss));

  connected(
    'verify',
    'show how Blindata differs from the catalog topic, writing nothing; exits with 1 if it does',
  ).action(run(async () => (await import('../app/cli/commands/verify.js')).verifyCommand));

  connected(
    'replay',
    "rebuild Blindata from the catalog topic, or both from the source topics, under today's rules",
  )
    .addOption(
      new Option('--from <origin>', 'what to rebuild from')
        .choices(['catalog', 'source'])
        .makeOptionMandatory(),
    )
    .option('--job <name>', 'only this definition')
    .addOption(
      new Option('--destination <name>', 'send the whole catalog to this destination instead').conflicts(
        'job',
      ),
    )
    .action(run(async () => (await import('../app/cli/commands/replay.js')).replay));

  const removals = root.command('removals').description('list or approve held removals, or ask for removals');
  connected('list', 'print all the removals that the cap held back in a run', removals)
    .argument('[run]', 'the id in its report; by default, the latest run that held any')
    .option('--job <name>', 'only a run of this definition')
    .action(run(async () => (await import('../app/cli/commands/removals.js')).list));
  connected('approve', 'make the removals that the cap held back in a run', removals)
    .argument('<run>', 'the id in its report')
    .option('--job <name>', 'the definition, should several have a run of this id')
    .action(run(async () => (await import('../app/cli/commands/removals.js')).approve));
  connected('withdraw', 'show what would go with a job or a namespace, and remove it for good', removals)
    .argument('<namespace>', 'a job namespace or a dataset namespace')
    .argument('[name]', 'one job or dataset in it')
    .option('--job <name>', 'the definition, if there are several')
    .option('--yes', 'go ahead without asking')
    .action(run(async () => (await import('../app/cli/commands/removals.js')).withdraw));

  command('sandbox', 'run stand-ins for Blindata and Google Cloud on loopback')
    .option('--port <port>', 'the port, or 0 for any free one', wholeNumber(0, 65_535), 8480)
    .option(
      '--google-port <port>',
      "Google Cloud's (default: 8481, or any free one with --port 0)",
      wholeNumber(0, 65_535),
    )
    .option('--dataform <file...>', 'compiled graphs to serve as Dataform repositories')
    .action(run(async () => (await import('../app/cli/commands/sandbox.js')).sandbox));

  connected('topics', 'list the topics, consumer groups and ACLs that a cluster must provide')
    .requiredOption('--print', 'print them, with no connection')
    .action(run(async () => (await import('../app/cli/commands/topics.js')).topics));

  // Every command prints a result, except for `serve`, which only logs.
  for (const one of [root, deadLetters, removals].flatMap(({ commands }) => commands))
    if (one.commands.length === 0 && one.name() !== 'serve') one.option('--json', 'print JSON');
  return root;
}

function run<Args extends unknown[]>(
  load: () => Promise<(...args: Args) => Promise<void>>,
): (...args: Args) => Promise<void> {
  return async (...args) => (await load())(...args);
}

function roles(text: string, earlier: Role[] = []): Role[] {
  const named = text.split(',').map((name) => ROLES.find((role) => role === name.trim()));
  if (named.includes(undefined)) throw new InvalidArgumentError(`The roles are ${ROLES.join(', ')}.`);
  return [...earlier, ...(named as Role[])];
}

function wholeNumber(least: number, most = 1_000_000): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}
