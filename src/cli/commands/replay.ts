import type { Report } from '../../model/report.js';
import { type ConnectedOptions, liveDefinitions, withPipeline } from '../connect.js';
import { order } from '../follow.js';
import { tell } from '../output.js';
import { printReports } from '../report-text.js';

export function replay(options: ConnectedOptions): Promise<void> {
  return withPipeline(options, async (pipeline, task) => {
    const reports: Report[] = [];
    for (const definition of liveDefinitions(pipeline, options.job)) {
      tell(`Reconciling ${definition.name} with ${definition.connection}`);
      reports.push(await order(pipeline, definition, { kind: 'reconcile' }, task));
    }
    printReports(options, reports);
  });
}
