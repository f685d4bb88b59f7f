import { access, constants, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, UsageError } from '../../../runtime/errors.js';
import { startOf } from '../../../runtime/files.js';
import { fitOf, takeInventory } from '../../../sinks/blindata/fit.js';
import { assumedTenant } from '../../../sinks/blindata/local.js';
import { readCatalog } from '../../../sinks/blindata/read-catalog.js';
import { loadConfig } from '../../config/load.js';
import { isOneFile, oneFile } from '../../console/one-file.js';
import { LocalPipeline } from '../../preview/pipeline.js';
import { catalogLines, fitLines } from '../catalog-text.js';
import type { ConnectedOptions } from '../connect.js';
import { readInputs } from '../inputs.js';
import { definitionsFor, localJobs, type LocalRun, runInputs } from '../local-run.js';
import { exitBy, logOf, print, tell } from '../output.js';
import { paragraphs, reportLines, withoutOmissions } from '../report-text.js';
import { readGivenSchemas, type SchemasOption } from '../schemas.js';

export async function preview(
  inputs: string[],
  options: ConnectedOptions &
    SchemasOption & {
      topic?: string;
      against?: string;
      repository?: string;
      html?: string;
      sensitiveTags?: string[];
    },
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
  const jobs = await localJobs(options, live?.config, task.log);
  const { ofEvents } = jobs;
  const files = await readInputs(inputs, options);
  const schemas = await readGivenSchemas(options, files);
  const definitions = definitionsFor(jobs, files);

  const tenant =
    live && against !== undefined
      ? await live.copyOfConnection(live.config, against, definitions, task)
      : assumedTenant(ofEvents);
  const before = await takeInventory(tenant);
  const sensitiveTags = options.sensitiveTags ?? live?.config.sensitiveTags;
  const pipeline = new LocalPipeline(definitions, tenant, undefined, sensitiveTags);
  const runs: LocalRun[] = [];
  if (live && topic !== undefined) {
    const report = await pipeline.runStream(ofEvents, live.historyOf(live.config, topic, task.log), task);
    if (!report) throw new UsageError(`There is no event in the topic ${topic}`);
    runs.push({ title: topic, report });
  }
  runs.push(...(await runInputs(pipeline, jobs, files, schemas, task)));

  const reports = runs.map(({ report }) => report);
  const catalog = await readCatalog(tenant);
  const fit = against === undefined ? undefined : await fitOf(pipeline, before);
  print(options, { reports: reports.map(withoutOmissions), catalog, fit }, () =>
    paragraphs([
      fit ? fitLines(against ?? '', fit) : catalogLines(catalog),
      ...runs.map(({ title, report }) => reportLines(report, title)),
    ]),
  );
  if (options.html !== undefined) await writePageFile(options.html, await oneFile(pipeline, reports));
  exitBy(reports);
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
