import { define, type Definition } from '../../config/definition.js';
import { type Config, loadConfig, loadJobConfiguration } from '../../config/load.js';
import { OpenLineageConfiguration } from '../../config/openlineage-job.js';
import type { Report } from '../../model/report.js';
import { UsageError } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import { fitOf, takeInventory } from '../../stages/fit.js';
import { assumedTenant, LocalPipeline } from '../../stages/local.js';
import { readCatalog } from '../../stages/read-catalog.js';
import { catalogLines } from '../catalog-text.js';
import type { ConnectedOptions } from '../connect.js';
import { fitLines } from '../fit-text.js';
import { onlyEvents, readInputs } from '../inputs.js';
import { exitBy, logOf, print } from '../output.js';
import { paragraphs, reportLines } from '../report-text.js';

export async function preview(
  inputs: string[],
  options: ConnectedOptions & { topic?: string; against?: string },
): Promise<void> {
  const { topic, against } = options;
  if (inputs.length === 0 && topic === undefined)
    throw new UsageError('Give preview an event file, or --topic');
  const task = { log: logOf(options), signal: new AbortController().signal };

  // Loaded only here, so that a plain preview needs no configuration and no Kafka client.
  const live =
    (topic ?? against) === undefined
      ? undefined
      : {
          config: await loadConfig(options.config, process.env, task.log),
          ...(await import('../preview-live.js')),
        };
  const definition = await definitionFor(options.job, live?.config, task.log);
  const files = (await readInputs(inputs)).map(onlyEvents);

  const tenant =
    live && against !== undefined
      ? await live.copyOfConnection(live.config, against, definition, task)
      : assumedTenant(definition);
  const before = await takeInventory(tenant);
  const pipeline = new LocalPipeline([definition], tenant);
  const runs: { title: string; report: Report }[] = [];
  if (live && topic !== undefined) {
    const report = await pipeline.runStream(definition, live.historyOf(live.config, topic, task.log), task);
    if (!report) throw new UsageError(`There is no event in the topic ${topic}`);
    runs.push({ title: topic, report });
  }
  for (const { name, events } of files)
    runs.push({ title: name, report: await pipeline.run(definition, events, task) });

  const reports = runs.map(({ report }) => report);
  const catalog = await readCatalog(tenant);
  const fit = against === undefined ? undefined : await fitOf(pipeline, definition, before);
  print(options, { reports, catalog, fit }, () =>
    paragraphs([
      fit ? fitLines(against ?? '', fit) : catalogLines(catalog),
      ...runs.map(({ title, report }) => reportLines(report, title)),
    ]),
  );
  exitBy(reports);
}

/** `job` is a file or, where the configuration is read, the name of a definition. */
async function definitionFor(
  job: string | undefined,
  config: Config | undefined,
  log: Log,
): Promise<Definition> {
  const configured = config?.definitions.find(({ name }) => name === job);
  if (configured) return configured;
  const rules = job
    ? await loadJobConfiguration(job, log)
    : OpenLineageConfiguration.parse({ allowedJobNamespaces: ['*'] });
  return define({ name: 'preview', type: 'OPENLINEAGE' }, rules);
}
