import { latestOf, reportsNewestFirst } from '../../../engine/runs/reports.js';
import type { Report } from '../../../model/report.js';
import { type ConnectedOptions, withPipeline } from '../connect.js';
import { exportLines, latestExports, requireDestination } from '../destinations.js';
import { print } from '../output.js';
import { paragraphs, reportLines, withoutOmissions } from '../report-text.js';

export function reports(options: ConnectedOptions & { last: number; destination?: string }): Promise<void> {
  return withPipeline(options, async (pipeline) => {
    const { config, topics } = pipeline;
    const { destination, job, last } = options;
    if (destination !== undefined) {
      requireDestination(pipeline, destination);
      const exports = await latestExports(pipeline, last, destination);
      return print(options, { exports }, () =>
        exports.length > 0
          ? paragraphs(exports.map(exportLines))
          : [`Nothing has been sent to ${destination} yet.`],
      );
    }

    const isOfJob = ({ definition }: Report): boolean => definition === (job ?? definition);
    const found = await latestOf(reportsNewestFirst(topics.reports), last, isOfJob);
    const titleOf = ({ definition, kind, id, finishedAt }: Report): string =>
      `${finishedAt}  ${definition}, ${kind} ${id}`;
    const exports =
      job === undefined && config.destinations.length > 0 ? await latestExports(pipeline, last) : undefined;
    print(options, { reports: found.map(withoutOmissions), exports }, () =>
      paragraphs([
        ...(exports ?? []).map(exportLines),
        ...(found.length > 0
          ? found.map((report) => reportLines(report, titleOf(report)))
          : [['No run has finished yet.']]),
      ]),
    );
  });
}
