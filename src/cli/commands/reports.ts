import type { Report } from '../../model/report.js';
import { reportsNewestFirst } from '../../stages/runs/reports.js';
import { type ConnectedOptions, withPipeline } from '../connect.js';
import { print } from '../output.js';
import { paragraphs, reportLines } from '../report-text.js';

export function reports(options: ConnectedOptions & { last: number }): Promise<void> {
  return withPipeline(options, async ({ topics }) => {
    const found: Report[] = [];
    for await (const report of reportsNewestFirst(topics.reports)) {
      if (options.job === undefined || report.definition === options.job) found.unshift(report);
      if (found.length === options.last) break;
    }
    const titleOf = ({ definition, kind, id, finishedAt }: Report): string =>
      `${finishedAt}  ${definition}, ${kind} ${id}`;
    print(options, { reports: found }, () =>
      found.length > 0
        ? paragraphs(found.map((report) => reportLines(report, titleOf(report))))
        : ['No run has finished yet.'],
    );
  });
}
