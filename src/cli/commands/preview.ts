import { define } from '../../config/definition.js';
import { loadJobConfiguration } from '../../config/load.js';
import { OpenLineageConfiguration } from '../../config/openlineage-job.js';
import type { Report } from '../../model/report.js';
import { assumedTenant, LocalPipeline } from '../../stages/local.js';
import { readCatalog } from '../../stages/read-catalog.js';
import { catalogLines } from '../catalog-text.js';
import { readEventFiles } from '../event-files.js';
import { exitBy, logOf, type OutputOptions, print } from '../output.js';
import { paragraphs, reportLines } from '../report-text.js';

export async function preview(inputs: string[], options: OutputOptions & { job?: string }): Promise<void> {
  const log = logOf(options);
  const rules = options.job
    ? await loadJobConfiguration(options.job, log)
    : OpenLineageConfiguration.parse({ allowedJobNamespaces: ['*'] });
  const files = await readEventFiles(inputs);

  const definition = define({ name: 'preview', type: 'OPENLINEAGE' }, rules);
  const pipeline = new LocalPipeline([definition], assumedTenant(definition));
  const reports: Report[] = [];
  for (const { events } of files)
    reports.push(await pipeline.run(definition, events, { log, signal: new AbortController().signal }));
  const catalog = await readCatalog(pipeline.blindata);

  print(options, { reports, catalog }, () =>
    paragraphs([
      catalogLines(catalog),
      ...reports.map((report, index) => reportLines(report, files[index]?.name)),
    ]),
  );
  exitBy(reports);
}
