import { SourceReplay } from '../../../engine/replay/replay.js';
import type { Report } from '../../../model/report.js';
import { UsageError } from '../../../runtime/errors.js';
import { type ConnectedOptions, follow, liveDefinitions, order, withPipeline } from '../connect.js';
import { exportLines, replayDestination } from '../destinations.js';
import { exitBy, print, tell } from '../output.js';
import { printReports } from '../report-text.js';

export function replay(
  options: ConnectedOptions & { from: 'catalog' | 'source'; destination?: string },
): Promise<void> {
  const { destination } = options;
  if (destination !== undefined && options.from !== 'catalog')
    throw new UsageError(
      '--destination goes with --from catalog. What --from source corrects reaches every destination',
    );
  return withPipeline(options, async (pipeline, task) => {
    if (destination !== undefined) {
      const report = await replayDestination(pipeline, destination, task);
      print(options, { exports: [report] }, () => exportLines(report));
      return exitBy([report]);
    }

    const reports: Report[] = [];
    for (const definition of liveDefinitions(pipeline, options.job)) {
      if (options.from === 'source') {
        tell(`Replaying the history of ${definition.name}`);
        const start = (): Promise<string> => new SourceReplay(pipeline, definition, task, tell).start();
        reports.push(await follow(pipeline, definition, start, task));
      } else {
        tell(
          `Reconciling ${definition.name}${definition.connection ? ` with ${definition.connection}` : ''}`,
        );
        reports.push(await order(pipeline, definition, { kind: 'reconcile' }, task));
      }
    }
    printReports(options, reports);
  });
}
