import { access, constants, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Report } from '../../../model/report.js';
import { messageOf, UsageError } from '../../../runtime/errors.js';
import { startOf } from '../../../runtime/files.js';
import type { Log } from '../../../runtime/log.js';
import { fitOf, takeInventory } from '../../../sinks/blindata/fit.js';
import { assumedTenant } from '../../../sinks/blindata/local.js';
import { readCatalog } from '../../../sinks/blindata/read-catalog.js';
import {
  DataformConfiguration,
  type DataformDefinition,
  isDataform,
} from '../../../sources/dataform/analysis/configuration.js';
import { localInput } from '../../../sources/dataform/crawl.js';
import { defineDataform } from '../../../sources/dataform/plugin.js';
import {
  isOpenLineage,
  OpenLineageConfiguration,
  type OpenLineageDefinition,
} from '../../../sources/openlineage/events/settings.js';
import { defineOpenLineage } from '../../../sources/openlineage/plugin.js';
import { type Config, loadConfig, loadJob } from '../../config/load.js';
import { isOneFile, oneFile } from '../../console/one-file.js';
import { LocalPipeline } from '../../preview/pipeline.js';
import { catalogLines, fitLines } from '../catalog-text.js';
import type { ConnectedOptions } from '../connect.js';
import { readInputs } from '../inputs.js';
import { exitBy, logOf, print, tell } from '../output.js';
import { paragraphs, reportLines } from '../report-text.js';
import { readGivenSchemas, type SchemasOption, tellUnusedSchemas } from '../schemas.js';

export async function preview(
  inputs: string[],
  options: ConnectedOptions &
    SchemasOption & { topic?: string; against?: string; repository?: string; html?: string },
): Promise<void> {
  const { topic, against } = options;
  if (inputs.length === 0 && topic === undefined)
    throw new UsageError('Give preview an event file, a Dataform project, or --topic');
  if (options.html !== undefined) await checkPageFile(options.html, inputs);
  const task = { log: logOf(options), signal: new AbortController().signal };

  // Loaded only here, so that a plain preview needs no configuration and no Kafka client.
  const live =
    (topic ?? against) === undefined
      ? undefined
      : {
          config: await loadConfig(options.config, process.env, task.log),
          ...(await import('../preview-live.js')),
        };
  const { ofEvents, ofProjects } = await previewJobs(options, live?.config, task.log);
  const files = await readInputs(inputs, options);
  const schemas = await readGivenSchemas(options, files);
  const definitions = files.some((file) => 'reading' in file) ? [ofEvents, ofProjects] : [ofEvents];

  const tenant =
    live && against !== undefined
      ? await live.copyOfConnection(live.config, against, definitions, task)
      : assumedTenant(ofEvents);
  const before = await takeInventory(tenant);
  const pipeline = new LocalPipeline(definitions, tenant);
  const runs: { title: string; report: Report }[] = [];
  if (live && topic !== undefined) {
    const report = await pipeline.runStream(ofEvents, live.historyOf(live.config, topic, task.log), task);
    if (!report) throw new UsageError(`There is no event in the topic ${topic}`);
    runs.push({ title: topic, report });
  }
  for (const file of files) {
    const report = await ('events' in file
      ? pipeline.run(ofEvents, file.events, task)
      : pipeline.runCrawl(ofProjects, localInput(file.reading, schemas), task));
    runs.push({ title: file.name, report });
  }
  tellUnusedSchemas(schemas);

  const reports = runs.map(({ report }) => report);
  const catalog = await readCatalog(tenant);
  const fit = against === undefined ? undefined : await fitOf(pipeline, before);
  print(options, { reports, catalog, fit }, () =>
    paragraphs([
      fit ? fitLines(against ?? '', fit) : catalogLines(catalog),
      ...runs.map(({ title, report }) => reportLines(report, title)),
    ]),
  );
  if (options.html !== undefined) await writePageFile(options.html, await oneFile(pipeline, reports));
  exitBy(reports);
}

/**
 * A definition for each kind of input. `job` gives one of them: it is a file or, where the configuration
 * is read, a name. The other has the defaults, and places BigQuery tables in the same Systems.
 */
async function previewJobs(
  { job, against }: { job?: string; against?: string },
  config: Config | undefined,
  log: Log,
): Promise<{ ofEvents: OpenLineageDefinition; ofProjects: DataformDefinition }> {
  const given =
    job === undefined
      ? undefined
      : (config?.definitions.find(({ name }) => name === job) ?? (await loadJob('preview', job, log)));
  // Only a real tenant can be asked whether a pinned System exists.
  const shared = { bigQuery: given?.bigQuery, connection: against };
  return {
    ofEvents: { ...(given && isOpenLineage(given) ? given : forAllEvents()), ...shared },
    ofProjects: { ...(given && isDataform(given) ? given : forAnyProject()), ...shared },
  };
}

function forAllEvents(): OpenLineageDefinition {
  return defineOpenLineage(
    { name: 'preview-events', type: 'OPENLINEAGE' },
    OpenLineageConfiguration.parse({ allowedJobNamespaces: ['*'] }),
  );
}

function forAnyProject(): DataformDefinition {
  const unread = { connectionName: 'none', projects: ['no-project'] };
  return defineDataform(
    { name: 'preview-dataform', type: 'DATAFORM' },
    DataformConfiguration.parse({ ...unread, dataFlowScope: 'dataform' }),
  );
}

// The file of `preview --html`.

/** Throws unless the page can be written there with nothing lost. An earlier page may be replaced. */
export async function checkPageFile(file: string, inputs: readonly string[]): Promise<void> {
  const obstacle = await obstacleAt(file, inputs).catch(messageOf);
  if (obstacle) throw new UsageError(`Cannot write ${file}: ${obstacle}`);
}

async function writePageFile(file: string, html: string): Promise<void> {
  await writeFile(file, html).catch((error: unknown) => {
    throw new UsageError(`Cannot write ${file}: ${messageOf(error)}`);
  });
  tell(`Wrote ${file}`);
}

async function obstacleAt(file: string, inputs: readonly string[]): Promise<string | undefined> {
  const advice = '--html takes the name of the page to write, as in: preview events.json --html lineage.html';
  if (file === '') return `it has no name. ${advice}`;
  const found = await stat(file).catch(() => undefined);
  await access(found ? file : dirname(file), constants.W_OK);
  if (found?.isDirectory()) return `it is a folder. ${advice}`;
  // A pipe or a terminal holds nothing that could be lost.
  if (!found?.isFile()) return undefined;
  for (const input of inputs) {
    const other = await stat(input).catch(() => undefined);
    if (other?.dev === found.dev && other.ino === found.ino) return `it is an input. ${advice}`;
  }
  if (found.size === 0 || isOneFile(await startOf(file))) return undefined;
  return `it exists, and is not a page that Tributary wrote. ${advice}`;
}
