import { LocalPipeline } from '../../preview/pipeline.js';
import { assumedTenant } from '../../../sinks/blindata/local.js';
import type { Report } from '../../../model/report.js';
import { UsageError } from '../../../runtime/errors.js';
import { fitOf, takeInventory } from '../../../sinks/blindata/fit.js';
import { readCatalog } from '../../../sinks/blindata/read-catalog.js';
import { loadConfig } from '../../config/load.js';
import { oneFile } from '../../console/one-file.js';
import { catalogLines } from '../catalog-text.js';
import type { ConnectedOptions } from '../connect.js';
import { fitLines } from '../fit-text.js';
import { readInputs } from '../inputs.js';
import { exitBy, logOf, print } from '../output.js';
import { checkPageFile, writePageFile } from '../page-file.js';
import { previewJobs } from '../preview-jobs.js';
import { paragraphs, reportLines } from '../report-text.js';

export async function preview(
  inputs: string[],
  options: ConnectedOptions & { topic?: string; against?: string; repository?: string; html?: string },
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
      : pipeline.runCrawl(ofProjects, { readDataform: () => Promise.resolve(file.reading) }, task));
    runs.push({ title: file.name, report });
  }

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
