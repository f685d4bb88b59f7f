import { z } from 'zod';
import { type Gap, GAPS } from '../../model/gaps.js';
import { addGap, type Effects, noEffects, Report, statusOf } from '../../model/report.js';
import type { TopicDeclaration } from '../plugin.js';
import { keptFor } from '../topics.js';
import type { ExportBatch } from './destination.js';

export const SENT_KINDS = ['datasets', 'jobs', 'removals', 'results', 'reports'] as const;

/** One write to a destination. */
export const ExportReport = Report.pick({
  status: true,
  startedAt: true,
  finishedAt: true,
  gaps: true,
}).extend({
  id: z.string(),
  destination: z.string(),
  replays: z.array(z.string()).describe('The replays that it was part of.'),
  sent: z.record(z.enum(SENT_KINDS), z.number()).describe('What was written, apart from what was refused.'),
  unchanged: z.number().describe('What was left out, as the destination has it already.'),
});
export type ExportReport = z.infer<typeof ExportReport>;

export const EXPORT_REPORTS = {
  name: 'export-reports',
  shape: ExportReport,
  settings: keptFor(30),
  isUnpartitioned: true,
} satisfies TopicDeclaration<ExportReport>;

export function countsOf({
  subjects = [],
  results = [],
  reports = [],
}: Partial<ExportBatch>): ExportReport['sent'] {
  const standing = subjects.filter(({ entity }) => entity);
  const jobs = standing.filter(({ ref }) => ref.type === 'job').length;
  return {
    datasets: standing.length - jobs,
    jobs,
    removals: subjects.filter(
      ({ ref, entity, mayHaveLostLineage }) => !entity && (ref.type !== 'job' || mayHaveLostLineage),
    ).length,
    results: results.length,
    reports: reports.length,
  };
}

export function outcomeOf(
  gaps: readonly (Gap & { count?: number })[],
): Pick<ExportReport, 'status' | 'gaps'> {
  const effects: Effects = noEffects();
  for (const one of gaps) addGap(effects, one, one.count);
  return {
    status: statusOf(effects),
    gaps: effects.gaps.map((one) => ({ ...one, remedy: GAPS[one.code].remedy })),
  };
}

/** Several reports as one, under the head that is given. */
export function summed(
  head: Omit<ExportReport, 'status' | 'gaps' | 'sent' | 'unchanged'>,
  reports: readonly ExportReport[],
): ExportReport {
  const sent = countsOf({});
  for (const report of reports) for (const kind of SENT_KINDS) sent[kind] += report.sent[kind];
  const unchanged = reports.reduce((sum, report) => sum + report.unchanged, 0);
  return { ...head, ...outcomeOf(reports.flatMap(({ gaps }) => gaps)), sent, unchanged };
}
