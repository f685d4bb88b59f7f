/** Turns one record of a crawl into facts. Their times are those at which BigQuery's jobs ended. */
import type { Verdict } from '../../engine/intake.js';
import { type Gap, gap } from '../../model/gaps.js';
import { type Ref, refKey, refLabel, subjectId } from '../../model/ref.js';
import { bigQuerySql, type Content, type Sighting, statement } from '../../model/statement.js';
import type { Subject } from '../../model/subject.js';
import type { ActionItem, HistoryItem, HistoryRecord, JobItem } from './records.js';

export function verdictOn({ at, item }: HistoryRecord, definition: string): Verdict {
  return { outcome: 'accepted', at, facts: factsOf(item, definition), gaps: gapsOf(item) };
}

function factsOf(item: HistoryItem, definition: string): Subject[] {
  switch (item.type) {
    case 'job':
      return [...jobFacts(item, definition), ...datasetFacts(item, definition)];
    case 'action':
      return [...actionFacts(item, definition), ...datasetFacts(item, definition)];
    case 'gone':
      // A drop only proposes the removal, which a sweep then decides under the cap.
      return [fact(item.subject, { kind: 'drop', definition, isLastWord: true }, [{ at: item.at }])];
    case 'reads':
      return [
        fact(item.table, { kind: 'reads', definition, ...item.total }, [{ at: item.total.lastReadAt }]),
      ];
    case 'closing':
      return [];
  }
}

function jobFacts(item: JobItem, definition: string): Subject[] {
  const { job, kind, sql, runs } = item;
  const attributes = {
    jobType: { integration: 'BIGQUERY', jobType: kind.toUpperCase(), processingType: 'BATCH' },
    sql: sql === undefined ? undefined : bigQuerySql(sql),
  };
  const times = runs.map(({ at }) => ({ at }));
  return [
    fact(job, { kind: 'description', definition, attributes }, times),
    fact(job, { kind: 'activity', definition, job: subjectId(job) }, completions(item)),
    fact(job, lineageOf(item, definition), completions(item)),
  ];
}

/** The action is not described, so it stays its crawl's alone, and comes and goes with the repository. */
function actionFacts(item: ActionItem, definition: string): Subject[] {
  const { job, lineage, crawledBy } = item;
  return [
    fact(job, { ...lineageOf(item, definition), executed: true }, completions(item)),
    // A sink finds the flows of an action at the tables that the action's definition lists as its targets.
    ...lineage.outputs.map(({ dataset }) =>
      fact(job, { kind: 'target', definition: crawledBy, dataset }, []),
    ),
  ];
}

function lineageOf(
  { lineage, problem }: JobItem | ActionItem,
  definition: string,
): Content & { kind: 'lineage' } {
  const { inputs, outputs } = lineage;
  return {
    kind: 'lineage',
    definition,
    explicit: true,
    inputs,
    outputs,
    isPartial: problem ? true : undefined,
  };
}

function datasetFacts(item: JobItem | ActionItem, definition: string): Subject[] {
  const { job: by, lineage } = item;
  const seen = completions(item).map((sighting) => ({ ...sighting, job: subjectId(by) }));
  const outputs = new Set(lineage.outputs.map(({ dataset }) => refKey(dataset)));
  return lineage.used.flatMap(({ dataset, columns }) => {
    const written = outputs.has(refKey(dataset)) || undefined;
    return [
      fact(dataset, { kind: 'description', definition, attributes: {}, written }, seen),
      fact(dataset, { kind: 'usage', definition, by, columns }, columns.length > 0 ? seen : []),
    ];
  });
}

function completions({ runs }: JobItem | ActionItem): Sighting[] {
  return runs.map(({ id, at }) => ({ at, run: id, completed: true }));
}

function fact(ref: Ref, content: Content, seen: readonly Sighting[]): Subject {
  return { ref, statements: [statement(content, ...seen)] };
}

function gapsOf(item: HistoryItem): Gap[] {
  if (item.type === 'closing') return item.gaps;
  if ((item.type !== 'job' && item.type !== 'action') || !item.problem) return [];
  return [gap('LINEAGE_INCOMPLETE', refLabel(item.job), `${item.problem} in the SQL that BigQuery ran`)];
}
