/** What a change does to the readers that only the catalog tells of. Their lineage, SQL and schemas are the evidence. */
import { refKey, subjectId } from '../../model/ref.js';
import { mayHideTables } from '../../sources/dataform/analysis/scripts.js';
import { Lexer } from '../../sql/syntax/lexer.js';
import { outermost, type TableChange, type TableChanges } from './changes.js';
import type { Effects } from './effects.js';
import { placeOf } from './result.js';
import type { Job } from './side.js';
import type { State } from './state.js';
import { isWithin } from './tables.js';

/** Undefined if the job does without the column. */
type Verdict = { breaks: boolean; why: string } | undefined;

const BY_LINEAGE = { breaks: true, why: 'Its column lineage names the column, which is removed.' };
const BY_SQL = { breaks: true, why: 'Its SQL names the column, which is removed.' };
const BY_CHECK = { breaks: true, why: 'It tests the column, which is removed.' };
const BY_SCHEMA = {
  breaks: true,
  why: 'It reads only some columns, and this one, which is removed, is among them.',
};
const unknown = (why: string): Verdict => ({ breaks: false, why });

export function findJobEffects(base: State, head: State, changes: TableChanges, effects: Effects): void {
  const checks = head.jobs.filter(({ reader }) => reader.readerType === 'CHECK');
  const checked = new Set(checks.flatMap(({ inputs }) => [...inputs.keys()]));
  for (const job of head.jobs) {
    for (const [key, { columns }] of job.inputs) {
      const change = changes.get(key);
      if (!change || (job.isTest && checked.has(key))) continue;
      if (change.whole === 'removed' || change.whole === 'disabled') effects.addLostTable(job.reader, change);
      for (const column of outermost(change.removed)) {
        const verdict = verdictOn(job, change, column, { base, head });
        const place = placeOf(change.ref, column);
        if (verdict?.breaks) effects.addBreak(job.reader, place, verdict.why);
        else if (verdict) effects.addUnknown(job.reader, place, verdict.why);
      }
      for (const retyped of change.retyped)
        if (columns.some((path) => isWithin(path, retyped.column)))
          effects.addNewType(job.reader, change.ref, retyped);
    }
  }
}

function verdictOn(
  job: Job,
  change: TableChange,
  column: string,
  { base, head }: Record<'base' | 'head', State>,
): Verdict {
  const key = refKey(change.ref);
  const traced = job.inputs.get(key)?.columns ?? [];
  const isInLineage = traced.some((path) => isWithin(path, column));
  if (job.reader.readerType === 'CHECK') return isInLineage ? BY_CHECK : undefined;

  const now = head.traced.get(refKey(job.ref));
  if (now?.reads.has(key) && !mayHideTables(now.lineage)) {
    // The names in its SQL are checked like those of an action. But the catalog has only one of a job's statements, so
    // its lineage still counts where no `*` can explain it.
    const isCondition = job.inputs.get(key)?.conditions.some((path) => isWithin(path, column));
    return isCondition || (isInLineage && !wordsOf(job.sql ?? '').has('*')) ? BY_LINEAGE : undefined;
  }

  const words = wordsOf(job.sql ?? '');
  const isOfThisTable = words.has(placeOf(change.ref).name.toLowerCase()) && !words.has(UNREADABLE);
  const isInSql = words.has(column.toLowerCase().split('.').at(-1) ?? '');
  const isLacking = isOfThisTable && !isInSql && !words.has(TEMPLATE);
  if (isLacking && (words.has('*') || !isInLineage)) return undefined;
  if (isInLineage) return BY_LINEAGE;
  if (isOfThisTable && isInSql && job.inputs.size === 1) return BY_SQL;
  if (isOfThisTable && isInSql)
    return unknown('Its SQL has this name, which may be of another of its tables.');
  if (traced.some((path) => isWithin(column, path)))
    return unknown('It reads the STRUCT, and its lineage does not say which fields.');

  // Most producers send the whole table's schema, whatever they use of it. Only a part of it tells what they use.
  const listed = [head.side, head.estate].flatMap(
    ({ tables }) => tables.get(key)?.seenBy.get(subjectId(job.ref)) ?? [],
  );
  const listedNames = new Set(listed.map((name) => name.toLowerCase()));
  const all = [...base.tables.knownColumns(key).keys()].filter((path) => !path.includes('.'));
  const isPart =
    listed.length > 0 && all.some((name) => ![...listedNames].some((path) => isWithin(path, name)));
  const isListed = listed.some((path) => isWithin(path, column));
  // Lineage that names no column of a table says little: the job may only join or filter by it.
  if (job.hasColumnLineage && (traced.length > 0 || job.reader.readerType === 'ASSERTION'))
    return isPart && isListed
      ? unknown('Its schema of the table lists the column, and its lineage does not.')
      : undefined;
  if (isPart && isListed) return BY_SCHEMA;
  if (isPart && !listed.some((path) => isWithin(column, path))) return undefined;
  return unknown('It reads the table, and which columns it uses is not known.');
}

/** Two marks that `wordsOf` puts among the names. */
const UNREADABLE = '';
const TEMPLATE = '{';

/** The names in SQL of any dialect, in lower case and without aliases. A `*` is among them if it selects columns. */
function wordsOf(sql: string): Set<string> {
  const words = new Set<string>();
  const lexer = new Lexer(sql);
  let previous = '';
  for (let token = lexer.next(); token.kind !== 'end'; token = lexer.next()) {
    // Other dialects put names in double quotes.
    const isName = token.kind === 'word' || token.kind === 'quoted' || sql[token.start] === '"';
    if (isName && previous !== 'AS')
      for (const part of token.text.toLowerCase().split('.')) if (part) words.add(part);
    if (token.key === '*' && ['SELECT', 'DISTINCT', ',', '.'].includes(previous)) words.add('*');
    // Dynamic SQL and procedures use names that the text does not show.
    if (token.kind === 'invalid' || token.key === 'EXECUTE' || token.key === 'CALL') words.add(UNREADABLE);
    // A template that was not rendered may stand for any column.
    if (token.key === '{') words.add(TEMPLATE);
    previous = token.key;
  }
  return words;
}
