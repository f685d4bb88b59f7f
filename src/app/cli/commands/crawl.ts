import { isDataform } from '../../../sources/dataform/analysis/configuration.js';
import { UsageError } from '../../../runtime/errors.js';
import { Crawler } from '../../../sources/dataform/crawler.js';
import { type ConnectedOptions, follow, withPipeline } from '../connect.js';
import { print, tell } from '../output.js';
import { printReports } from '../report-text.js';

export function crawlCommand(job: string, options: ConnectedOptions & { wait?: boolean }): Promise<void> {
  return withPipeline(options, async (pipeline, task) => {
    const definitions = pipeline.config.definitions.filter(isDataform);
    const definition = definitions.find(({ name }) => name === job);
    if (!definition) {
      const known = definitions.map(({ name }) => name).join(', ');
      throw new UsageError(
        `There is no DATAFORM job ${job}; ${known ? `give one of ${known}` : `${options.config} has none`}`,
      );
    }
    const crawler = new Crawler(pipeline, definition, task, tell);
    // A scheduled crawl can only report this. Here somebody is there to be told.
    await crawler.testConnection();
    const start = (): Promise<string> => crawler.crawlGoogle();
    if (options.wait) return printReports(options, [await follow(pipeline, definition, start, task)]);
    const id = await start();
    print(options, { id, reports: [] }, () => [
      `Sent the crawl ${id}. For its report, run: tributary reports`,
    ]);
  });
}
