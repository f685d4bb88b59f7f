import { groupBy } from '../model/collections.js';
import { OBJECT_KINDS, OUTCOMES, type Report } from '../model/report.js';
import { atMost, table } from './output.js';

const EXAMPLES_PER_CODE = 3;

export function reportLines(
  report: Report,
  title = `${report.definition}, ${report.kind} ${report.id}`,
): string[] {
  const { status, dryRun, events, objects, gaps } = report;
  const counts = OBJECT_KINDS.map((kind) => [
    kind === 'systems' ? 'Systems' : kind,
    OUTCOMES.flatMap((outcome) =>
      objects[kind][outcome] > 0 ? `${objects[kind][outcome]} ${outcome}` : [],
    ).join(', '),
  ]);
  const rows = [
    ['events', `${events.read} read, ${events.accepted} accepted, ${events.rejected} rejected`],
    ...counts,
  ];
  return [
    `${status}  ${title}${dryRun ? ' (dry run: nothing was written)' : ''}`,
    ...table(rows.filter(([, text]) => text)).map((line) => `  ${line}`),
    ...[...groupBy(gaps, ({ code }) => code)].flatMap(([code, alike]) => [
      `  ${code} × ${alike.reduce((sum, { count }) => sum + count, 0)}`,
      ...atMost(
        EXAMPLES_PER_CODE,
        alike.map(({ subject, message }) => (message.endsWith(subject) ? message : `${subject}: ${message}`)),
        '    ',
      ),
      `    What to do: ${alike[0].remedy}`,
    ]),
  ];
}

/** Blocks of lines with an empty line between them. */
export function paragraphs(blocks: readonly string[][]): string[] {
  return blocks
    .filter((block) => block.length > 0)
    .flatMap((block, index) => (index > 0 ? ['', ...block] : block));
}
