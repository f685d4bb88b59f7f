import { groupBy } from '../../model/collections.js';
import { CLEANUP_IS_OFF, type CrawlReport } from '../../model/crawl.js';
import type { Gap } from '../../model/gaps.js';
import { refLabel } from '../../model/ref.js';
import type { Removal } from '../../model/removal.js';
import { OBJECT_KINDS, OUTCOMES, type Report } from '../../model/report.js';
import { withRunId } from '../../model/shell.js';
import { atMost, counted, exitBy, type OutputOptions, print, table } from './output.js';

const EXAMPLES_PER_CODE = 3;
const REMOVALS_SHOWN = 20;

/** Omissions are the console's record of names that are not in the catalog, and there can be thousands. */
export function withoutOmissions(report: Report): Report {
  return { ...report, omissions: undefined };
}

export function reportLines(
  report: Report,
  title = `${report.definition}, ${report.kind} ${report.id}`,
): string[] {
  const { status, dryRun, events, objects, gaps, removals, heldRemovals, crawl } = report;
  const counts = OBJECT_KINDS.map((kind) => [
    kind === 'systems' ? 'Systems' : kind,
    OUTCOMES.flatMap((outcome) =>
      objects[kind][outcome] > 0 ? `${objects[kind][outcome]} ${outcome}` : [],
    ).join(', '),
  ]);
  const rows = [
    [
      report.kind === 'crawl' ? 'records' : 'events',
      `${events.read} read, ${events.accepted} accepted, ${events.rejected} rejected${report.skippedEvents > 0 ? ` (${report.skippedEvents} of other teams, skipped)` : ''}`,
    ],
    ...counts,
    ...(crawl ? crawlRows(crawl) : []),
  ];
  return [
    `${status}  ${title}${dryRun ? ' (dry run: nothing was written)' : ''}`,
    ...table(rows.slice(events.read > 0 ? 0 : 1).filter(([, text]) => text)).map((line) => `  ${line}`),
    ...removalLines('Removed', removals),
    ...gapLines(gaps).map((line) => withRunId(line, report.id)),
    ...removalLines('Held back', heldRemovals),
    ...(heldRemovals.length > REMOVALS_SHOWN && !dryRun
      ? [withRunId('    For all of them, run: tributary removals list RUN', report.id)]
      : []),
  ];
}

function crawlRows({ environments, deleted = [], skipped, cleanupSkipped }: CrawlReport): string[][] {
  const actions = environments.reduce((sum, environment) => sum + environment.actions, 0);
  const partial = environments.filter(({ isComplete }) => !isComplete).length;
  return [
    [
      'read',
      `${counted(actions, 'action')} in ${counted(environments.length, 'environment')}${partial > 0 ? ` (${partial} not completely)` : ''}`,
    ],
    ['deleted', deleted.join(', ')],
    ['skipped', skipped.map(({ reason, count }) => `${count} ${reason}`).join(', ')],
    ['cleanup', cleanupSkipped && cleanupSkipped !== CLEANUP_IS_OFF ? `skipped: ${cleanupSkipped}` : ''],
  ];
}

export function printReports(options: OutputOptions, reports: Report[]): void {
  print(options, { reports: reports.map(withoutOmissions) }, () =>
    paragraphs(reports.map((report) => reportLines(report))),
  );
  exitBy(reports);
}

export function gapLines(gaps: Report['gaps']): string[] {
  return [...groupBy(gaps, ({ code }) => code)].flatMap(([code, alike]) => [
    `  ${code} × ${alike.reduce((sum, { count }) => sum + count, 0)}`,
    ...atMost(EXAMPLES_PER_CODE, alike.map(gapText), '    '),
    `    What to do: ${alike[0].remedy}`,
  ]);
}

export function gapText({ subject, message }: Gap): string {
  return message.endsWith(subject) ? message : `${subject}: ${message}`;
}

export function removalText({ ref, entity, parts, runs }: Removal): string {
  const what = runs
    ? 'results'
    : parts?.map((part) => (part === 'scripts' ? 'SQL' : 'table flows')).join(' and ');
  return `${what ? `${what} of ` : ''}${ref.type} ${refLabel(ref)}${entity ? `, in ${entity.system.name}` : ''}`;
}

export function removalWithReason(removal: Removal): string {
  return `${removalText(removal)} (${removal.reason.toLowerCase().replaceAll('_', ' ')})`;
}

function removalLines(title: string, removals: Removal[]): string[] {
  const lines = removals.map(removalWithReason);
  return removals.length > 0
    ? [`  ${title} × ${removals.length}`, ...atMost(REMOVALS_SHOWN, lines, '    ')]
    : [];
}

/** Blocks of lines with an empty line between them. */
export function paragraphs(blocks: readonly string[][]): string[] {
  return blocks
    .filter((block) => block.length > 0)
    .flatMap((block, index) => (index > 0 ? ['', ...block] : block));
}
