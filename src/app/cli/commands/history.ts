/** The command `history`. */
import { viewRulesOf } from '../../../engine/view.js';
import type { Row } from '../../../model/graph/answer-rows.js';
import type { Place } from '../../../model/graph/answer.js';
import { fullNameOf, nodeNamed } from '../../../model/graph/question.js';
import { type HistoryAnswer, timeText } from '../../../model/history/answer.js';
import { readHistory } from '../../../model/history/history.js';
import { UsageError } from '../../../runtime/errors.js';
import { printCsv } from '../csv.js';
import { answerContextOf, type EstateOptions, trailingArgument, withEstate } from '../estate.js';
import { print, table, tell } from '../output.js';

export function history(
  argument: string | undefined,
  options: EstateOptions & { csv?: boolean },
): Promise<void> {
  const name = argument ?? trailingArgument(options);
  if (name === undefined) throw new UsageError('Give history a table');
  return withEstate(options, async (estate) => {
    const { graph, placeOf } = await answerContextOf(estate);
    const node = nodeNamed(graph, name);
    if (node.type !== 'dataset')
      throw new UsageError(`${name} is a job. Give one of the tables that it reads or writes.`);
    const answer = await readHistory(node.id, (ids) => estate.get(ids), estate.definitions.map(viewRulesOf));
    const place = placeOf(node);
    if (options.csv) {
      printCsv(rowsOf(place, answer));
      answer.limits.forEach(tell);
      return;
    }
    const asked = { ...place, id: node.id, namespace: node.namespace, fullName: node.name };
    print(options, { table: asked, ...answer }, () => [fullNameOf(node), '', ...linesOf(answer)]);
  });
}

function linesOf({ changes, limits }: HistoryAnswer): string[] {
  const rows = changes.map(({ at, summary, job }) => [timeText(at), job?.name ?? '', summary]);
  const listed =
    rows.length > 0 ? table([['TIME (UTC)', 'JOB', 'CHANGE'], ...rows]) : ['No change is known.'];
  return limits.length > 0 ? [...listed, '', ...limits] : listed;
}

const HEADER = [
  'at',
  'change',
  'system',
  'schema',
  'name',
  'field',
  'from',
  'to',
  'sourceNamespace',
  'source',
  'sourceField',
  'jobNamespace',
  'job',
  'definition',
];

function rowsOf({ system, schema, name }: Place, { changes }: HistoryAnswer): Row[] {
  const rows = changes.map(({ at, change, field, from, to, source, sourceField, job, definition }) => [
    ...[at, change, system, schema, name, field, from, to],
    ...[source?.namespace, source?.name, sourceField, job?.namespace, job?.name, definition],
  ]);
  return [HEADER, ...rows];
}
