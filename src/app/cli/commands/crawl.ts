import { UsageError } from '../../../runtime/errors.js';
import { type ConnectedOptions, follow, withPipeline } from '../connect.js';
import { print, tell } from '../output.js';
import { printReports } from '../report-text.js';

export function crawlCommand(job: string, options: ConnectedOptions & { wait?: boolean }): Promise<void> {
  return withPipeline(options, async (pipeline, task) => {
    const definitions = pipeline.config.definitions.filter(({ source }) => 'crawler' in source);
    const definition = definitions.find(({ name }) => name === job);
    if (!definition?.source.crawler) {
      const known = definitions.map(({ name }) => name).join(', ');
      throw new UsageError(
        `There is no DATAFORM or BIGQUERY_HISTORY job ${job}; ${known ? `give one of ${known}` : `${options.config} has none`}`,
      );
    }
    const crawler = await definition.source.crawler(pipeline, definition, task, tell);
    // A scheduled crawl can only report this. Here somebody is there to be told.
    await crawler.testConnection();
    const start = (): Promise<string> => crawler.crawl();
    if (options.wait) return printReports(options, [await follow(pipeline, definition, start, task)]);
    const id = await start();
    print(options, { id, reports: [] }, () => [
      `Sent the crawl ${id}. For its report, run: tributary reports`,
    ]);
  });
}
