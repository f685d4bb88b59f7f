/** What `replay` and `reports` do for a destination. */
import { orderReplay } from '../../engine/export/replay.js';
import { EXPORT_REPORTS, type ExportReport, SENT_KINDS, summed } from '../../engine/export/reports.js';
import type { Pipeline } from '../../engine/pipeline.js';
import { latestOf, newestFirst } from '../../engine/runs/reports.js';
import type { Sink } from '../../engine/sink.js';
import { UsageError } from '../../runtime/errors.js';
import { retry, type Task } from '../../runtime/waiting.js';
import { tell } from './output.js';
import { gapLines } from './report-text.js';

export function requireDestination({ config: { sinks } }: Pipeline, name: string): Sink {
  const destinations = sinks.filter((sink) => sink.target === undefined);
  const named = destinations.find((one) => one.name === name);
  if (named) return named;
  const names = destinations.map((one) => one.name).join(', ');
  throw new UsageError(`There is no destination ${name}; the destinations are ${names || 'none'}`);
}

/** Oldest first. */
export function latestExports(
  pipeline: Pipeline,
  count: number,
  destination?: string,
): Promise<ExportReport[]> {
  const newest = newestFirst(pipeline.topic(EXPORT_REPORTS), ({ id, startedAt }) => id + startedAt);
  return latestOf(newest, count, (report) => report.destination === (destination ?? report.destination));
}

/** Gives the sum of the writes that the replay took. */
export async function replayDestination(pipeline: Pipeline, name: string, task: Task): Promise<ExportReport> {
  const { kafka, topics, progress } = pipeline;
  const [ofCatalog] = requireDestination(pipeline, name).needs.inputs;
  if (!ofCatalog) throw new UsageError(`Every job of ${name} is a dry run, and has no catalog`);
  const typedTopic = pipeline.topic(EXPORT_REPORTS);
  const [{ end: from = 0 } = {}] = await typedTopic.topic.extents();
  const startedAt = new Date().toISOString();
  const id = await orderReplay(topics, name);
  tell(`Queued as replay ${id}. It goes ahead even if this command is interrupted.`);

  if ((await retry(() => kafka.admin.memberCount(ofCatalog.group), task)) === 0)
    tell(`${ofCatalog.stage} has no consumer: is tributary serve running?`);
  await progress.passed([ofCatalog], task);

  const writes = new Map<string, ExportReport>();
  await retry(async () => {
    const [{ end = 0 } = {}] = await typedTopic.topic.extents();
    for await (const { value } of typedTopic.read(0, from, end))
      if (value.replays.includes(id)) writes.set(value.id, value);
  }, task);
  const head = { id, destination: name, replays: [id], startedAt, finishedAt: new Date().toISOString() };
  return summed(head, [...writes.values()]);
}

export function exportLines(report: ExportReport): string[] {
  const { id, destination, status, finishedAt, replays, sent, unchanged, gaps } = report;
  const counts = SENT_KINDS.flatMap((kind) =>
    sent[kind] > 0 ? `${sent[kind]} ${sent[kind] === 1 ? kind.slice(0, -1) : kind}` : [],
  );
  return [
    `${status}  ${finishedAt}  to ${destination}, ${replays.length > 0 ? 'replay' : 'export'} ${id}`,
    `  sent  ${counts.join(', ') || 'nothing'}${unchanged > 0 ? ` (${unchanged} more unchanged)` : ''}`,
    ...gapLines(gaps),
  ];
}
