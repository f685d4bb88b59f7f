import { randomUUID } from 'node:crypto';
import type { Report } from '../../model/report.js';
import { sendBatch } from '../../stages/normalize/inbox.js';
import { type ConnectedOptions, definitionNamed, withPipeline } from '../connect.js';
import { follow } from '../follow.js';
import { onlyEvents, readInputs } from '../inputs.js';
import { counted, exitBy, print, tell } from '../output.js';
import { paragraphs, reportLines } from '../report-text.js';

export async function send(paths: string[], options: ConnectedOptions & { wait?: boolean }): Promise<void> {
  const files = (await readInputs(paths)).map(onlyEvents);
  await withPipeline(options, async (pipeline, task) => {
    const definition = definitionNamed(pipeline.config, options.job);
    const batches: { id: string; file: string; events: number }[] = [];
    const reports: Report[] = [];

    for (const { name, events } of files) {
      const start = async (): Promise<string> => {
        const batch = { id: randomUUID(), file: name, events: events.length };
        // Beforehand, so that an interrupted batch can be told by its id.
        tell(
          `Sending ${counted(events.length, 'event')} of ${name} to ${definition.name} as batch ${batch.id}`,
        );
        await sendBatch(pipeline.topics.inbox, definition, events, batch.id);
        batches.push(batch);
        return batch.id;
      };
      if (options.wait) reports.push(await follow(pipeline, definition, start, task));
      else await start();
    }
    print(options, { batches, reports }, () =>
      options.wait
        ? paragraphs(reports.map((report) => reportLines(report)))
        : batches.map(({ file }) => `Sent ${file}`),
    );
    exitBy(reports);
  });
}
