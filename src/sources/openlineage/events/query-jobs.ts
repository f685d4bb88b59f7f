/** Trino and Hive name a job after the id of its query. Such a job is named after its statement instead. */
import { createHash } from 'node:crypto';
import { distinct } from '../../../model/collections.js';
import { textAt } from '../../../model/json.js';
import { withoutRunIds } from '../../../model/names/run-ids.js';
import { DAY, parseEventTime } from '../../../model/time.js';
import { cleanName, MAX_SCRIPT_LENGTH } from '../../../sql/masking/texts.js';
import { contentOf, type Token, tokenize } from '../../../sql/masking/tokens.js';
import type { JobEvent } from './event.js';

const ENGINES = [
  // Trino and Presto: the time in UTC, a counter and the coordinator.
  { queryId: /(?<![a-z\d])\d{8}_\d{6}_\d{5}_[a-z\d]{5}(?![a-z\d])/, partsOfTableName: 3, dialect: {} },
  // Hive: the local time and a UUID, after the name of the user.
  {
    queryId: /(?<=_)\d{14}_[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/,
    partsOfTableName: 2,
    dialect: { backslashEscapes: true },
  },
] as const;
type Engine = (typeof ENGINES)[number];

const VERB_AND_TABLE =
  /^([a-z]+) (?:(?:into|overwrite|from|or|replace|table|view|materialized|temporary|external|if|not|exists) )*([\w$-]+(?: \. [\w$-]+)*)?/;
const VERBS_THAT_WRITE = [
  'insert',
  'merge',
  'update',
  'delete',
  'create',
  'refresh',
  'alter',
  'drop',
  'truncate',
];
const DIGEST_LENGTH = 10;

export function hasQueryId(jobName: string): boolean {
  return ENGINES.some(({ queryId }) => queryId.test(jobName));
}

/**
 * The events to read in place of one whose job has a query id in its name.
 *
 * The START of a query names no table, so it cannot always be given the name that its COMPLETE will get. It is left
 * out, and the event that ends the query stands for both.
 */
export function eventsOfQuery(event: JobEvent): JobEvent[] {
  const { job, run } = event;
  const engine = ENGINES.find(({ queryId }) => queryId.test(job.name));
  if (!engine) return [event];
  const hasEnded = ['COMPLETE', 'FAIL', 'ABORT'].includes(run?.state ?? 'COMPLETE');
  const statement =
    hasEnded || namesIn(event.outputs).length > 0 ? nameOfStatement(event, engine) : undefined;
  if (!statement) return [];

  const around = job.name.split(engine.queryId).map(withoutRunIds);
  const named = { ...event, job: { ...job, name: cleanName(around.join(statement)) } };
  return hasEnded ? [...startOf(named, job.name), named] : [named];
}

/** Such as `insert.iceberg.mart.revenue.5f0c1d9e2a`. Nothing if the event does not tell which statement ran. */
function nameOfStatement({ facets, run, inputs, outputs }: JobEvent, engine: Engine): string | undefined {
  const sql = normalized(textAt(facets, 'sql', 'query') ?? '', engine);
  const [, verb = 'query', spacedTable] = VERB_AND_TABLE.exec(sql) ?? [];
  const table = VERBS_THAT_WRITE.includes(verb) ? spacedTable?.split(' . ') : undefined;
  if (table?.length === engine.partsOfTableName) return nameOf(verb, table.join('.'), [sql]);

  // The session completes a short name, so the same text can be another statement. The event's datasets tell.
  const [read, written] = [namesIn(inputs), namesIn(outputs)];
  if (written.length > 0)
    return nameOf(verb, written[0], sql ? [sql, ...written] : [...read, '', ...written]);
  const hasCompleted = (run?.state ?? 'COMPLETE') === 'COMPLETE';
  return hasCompleted && (sql || read.length > 0)
    ? nameOf(verb, table?.join('.') ?? read[0], [sql, ...read])
    : undefined;
}

function nameOf(verb: string, table: string | undefined, identity: string[]): string {
  const digest = createHash('sha256').update(JSON.stringify(identity)).digest('hex');
  return [verb, table, digest.slice(0, DIGEST_LENGTH)].filter(Boolean).join('.');
}

/** The statement without what changes between its runs: comments, layout, numbers, dates, ids and rows of values. */
function normalized(sql: string, { dialect }: Engine): string {
  const words: string[] = [];
  let hasSelect = false;
  for (const token of tokenize(sql.slice(0, MAX_SCRIPT_LENGTH), dialect)) {
    if (token.kind === 'space' || token.kind === 'comment' || token.text === ';') continue;
    const word = wordFor(token);
    hasSelect ||= word === 'select';
    // The rows of an INSERT are data, however many there are.
    if (word === 'values' && words[0] === 'insert' && !hasSelect) break;
    // A list of numbers of any length, or a decimal, is one value.
    if (word === '?' && words.at(-2) === '?' && [',', '.'].includes(words.at(-1) ?? '')) words.pop();
    else words.push(word);
  }
  return words.join(' ');
}

/** Text such as `'IT'` is kept, because it is what tells the job for one country from the job for another. */
function wordFor(token: Token): string {
  const { kind, text } = token;
  if (kind === 'word') return /^\d+$/.test(text) ? '?' : text.toLowerCase();
  if (kind !== 'string' && kind !== 'quoted' && kind !== 'backticked') return text;
  const content = contentOf(token);
  if (!/\p{L}/u.test(content)) return '?';
  return kind === 'string' ? `'${withoutRunIds(`text ${content}`)}'` : content.toLowerCase();
}

function namesIn(datasets: unknown): string[] {
  const list: unknown[] = Array.isArray(datasets) ? datasets : [];
  return distinct(list.flatMap((dataset) => textAt(dataset, 'name')?.toLowerCase() ?? []));
}

/** A Trino query id starts with the second in which the query was made, which gives the run its duration. */
function startOf(end: JobEvent, sentName: string): JobEvent[] {
  const time = /\d{8}_\d{6}(?=_\d{5}_)/.exec(sentName)?.[0];
  const at = time && parseEventTime(time.replace(/(....)(..)(..)_(..)(..)(..)/, '$1-$2-$3T$4:$5:$6Z'));
  if (!end.run || !at || at >= end.at || end.at - at > DAY) return [];
  const run = { id: end.run.id, state: 'START', facets: undefined };
  return [{ ...end, at, run, facets: undefined, inputs: [], outputs: [] }];
}
