import type { Report } from '../../model/report.js';
import { sendBatch } from '../../stages/normalize/inbox.js';
import { type ConnectedOptions, definitionNamed, withPipeline } from '../connect.js';
import { readEventFiles } from '../event-files.js';
import { follow } from '../follow.js';
import { counted, exitBy, print, tell } from '../output.js';
import { paragraphs, reportLines } from '../report-text.js';

export async function send(paths: string[], options: ConnectedOptions & { wait?: boolean }): Promise<void> {
  const files = await readEventFiles(paths);
  await withPipeline(options, async (pipeline, task) => {
    const definition = definitionNamed(pipeline.config, options.job);
    const batches: { id: string; file: string; events: number }[] = [];
    const reports: Report[] = [];
    const sentText = ({ id, file, events }: (typeof batches)[number]): string =>
      `Sent ${counted(events, 'event')} of ${file} to ${definition.name} as batch ${id}`;

    for (const { name, events } of files) {
      const start = async (): Promise<string> => {
        const batch = {
          id: await sendBatch(pipeline.topics.inbox, definition, events),
          file: name,
          events: events.length,
        };
        batches.push(batch);
        if (options.wait) tell(sentText(batch));
        return batch.id;
      };
      if (options.wait) reports.push(await follow(pipeline, definition, start, task));
      else await start();
    }
    print(options, { batches, reports }, () =>
      options.wait ? paragraphs(reports.map((report) => reportLines(report))) : batches.map(sentText),
    );
    exitBy(reports);
  });
}
