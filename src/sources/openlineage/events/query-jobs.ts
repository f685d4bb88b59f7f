/** Trino and Hive name a job after the id of its query. Such a job is named after its statement instead. */
import { createHash } from 'node:crypto';
import { distinct } from '../../../model/collections.js';
import { textAt } from '../../../model/json.js';
import { parseNamespace } from '../../../model/names/namespace.js';
import { shapeOf } from '../../../model/names/noise.js';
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
const TABLE_READ = /(?<= (?:from|join|using) )[\w$*-]+(?: \. [\w$*-]+)*/g;
const NAMED_SUBQUERY = /(?<= )[\w$*-]+(?= as \()/g;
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

  const around = job.name.split(engine.queryId).map((part) => withoutRunIds(part));
  const named = { ...event, job: { ...job, name: cleanName(around.join(statement)) } };
  return hasEnded ? [...startOf(named, job.name), named] : [named];
}

/** Such as `insert.iceberg.mart.revenue.5f0c1d9e2a`. Nothing if the event does not tell which statement ran. */
function nameOfStatement(event: JobEvent, engine: Engine): string | undefined {
  const words = wordsOf(textAt(event.facets, 'sql', 'query') ?? '', engine);
  const [, verb = 'query', spacedTarget] = VERB_AND_TABLE.exec(words.join(' ')) ?? [];
  const target = VERBS_THAT_WRITE.includes(verb) ? spacedTarget?.split(' . ') : undefined;
  // A statement that loads one table from a new dated table each day is one job. The target keeps its date.
  const sql = words.map(withoutDates).join(' ');

  const [read, written] = [namesIn(event.inputs), namesIn(event.outputs)];
  const hasCompleted = (event.run?.state ?? 'COMPLETE') === 'COMPLETE';
  const cluster = clusterOf(event);
  if (!cluster && !hasCompleted) return undefined;
  const statement = [cluster, sql];

  if (target?.length === engine.partsOfTableName && !readsShortName(sql, engine))
    return nameOf(verb, target.join('.'), [...statement, ...target]);

  // The session completes a short name, so the same text can be another statement. The event's datasets tell.
  const isKnown = written.length > 0 || (hasCompleted && (sql !== '' || read.length > 0));
  if (!isKnown) return undefined;
  const sources = distinct(read.map(withoutDates));
  return nameOf(verb, written[0] ?? target?.join('.') ?? sources[0], [...statement, sources, written]);
}

function nameOf(verb: string, table: string | undefined, identity: unknown[]): string {
  const digest = createHash('sha256').update(JSON.stringify(identity)).digest('hex');
  return [verb, table, digest.slice(0, DIGEST_LENGTH)].filter(Boolean).join('.');
}

/** The same text on two clusters is two statements. By default, Trino's jobs have the namespace of its tables. */
function clusterOf({ job, inputs, outputs }: JobEvent): string | undefined {
  const [ofTables] = [...textsIn(outputs, 'namespace'), ...textsIn(inputs, 'namespace')];
  const address = ofTables ?? (/^(?:trino|presto):\/\//i.test(job.namespace) ? job.namespace : undefined);
  return address && parseNamespace(address).canonical;
}

function readsShortName(sql: string, { partsOfTableName }: Engine): boolean {
  const notTables = new Set(['unnest', 'lateral', ...(sql.match(NAMED_SUBQUERY) ?? [])]);
  const tables = sql.match(TABLE_READ) ?? [];
  return tables.some((table) => !notTables.has(table) && table.split(' . ').length < partsOfTableName);
}

/** The statement's words, without what changes between its runs: comments, layout, numbers and rows of values. */
function wordsOf(sql: string, { dialect }: Engine): string[] {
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
  return words;
}

/** Text such as `'IT'` is kept, because it is what tells the job for one country from the job for another. */
function wordFor(token: Token): string {
  const { kind, text } = token;
  if (kind === 'word') return /^\d+$/.test(text) ? '?' : text.toLowerCase();
  if (kind !== 'string' && kind !== 'quoted' && kind !== 'backticked') return text;
  const content = contentOf(token);
  if (!/\p{L}/u.test(content)) return '?';
  if (kind !== 'string') return content.toLowerCase();
  // `withoutRunIds` would keep a text that is nothing but an id, so a word goes in front.
  const constant = withoutRunIds(`text ${content}`);
  return `'${shapeOf(constant) ?? constant}'`;
}

/** The star keeps `orders_20260302` apart from `orders`. */
function withoutDates(name: string): string {
  const cut = /\d/.test(name) ? withoutRunIds(name) : name;
  return cut === name ? name : `${cut}*`;
}

function namesIn(datasets: unknown): string[] {
  return distinct(textsIn(datasets, 'name').map((name) => name.toLowerCase()));
}

function textsIn(datasets: unknown, key: string): string[] {
  const list: unknown[] = Array.isArray(datasets) ? datasets : [];
  return list.flatMap((dataset) => textAt(dataset, key) ?? []);
}

/** A Trino query id starts with the second in which the query was made, which gives the run its duration. */
function startOf(end: JobEvent, sentName: string): JobEvent[] {
  const time = /\d{8}_\d{6}(?=_\d{5}_)/.exec(sentName)?.[0];
  const at = time && parseEventTime(time.replace(/(....)(..)(..)_(..)(..)(..)/, '$1-$2-$3T$4:$5:$6Z'));
  if (!end.run || !at || at >= end.at || end.at - at > DAY) return [];
  const run = { id: end.run.id, state: 'START', facets: undefined };
  return [{ ...end, at, run, facets: undefined, inputs: [], outputs: [] }];
}
