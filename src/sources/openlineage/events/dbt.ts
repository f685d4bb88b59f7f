/** dbt reports more than its nodes. These rules leave the models, seeds, snapshots and tests that its users know. */
import { isObject, textAt, valueAt } from '../../../model/json.js';
import { type JobEvent, jobRef } from './event.js';

/** dbt puts the model's query into one of these statements. The others swap tables, read metadata or run hooks. */
const CREATES = /\bcreate\s+(?:\w+\s+){0,4}?(?:table|view)\s/i;
const AS_QUERY = /\bas[\s(]+(?:select|with)\b/i;
const FILLS_TEMPORARY_TABLE = /\binsert\s+into\s+\S+__dbt_tmp/i;
const MERGES = /\bDBT_INTERNAL_SOURCE\b/i;
const COUNTS_FAILURES = /\bdbt_internal_test\b/i;
const TEMPORARY_TABLE = /(__dbt_tmp)[\d_]*/gi;
const COMMENT = /\/\*[^]*?(?:\*\/|$)|--.*/g;

/** `MODEL`, `TEST`, `SQL` for one statement, `JOB` for the whole command, and so on. Nothing if dbt did not send it. */
export function dbtJobType({ facets }: JobEvent): string | undefined {
  if (textAt(facets, 'jobType', 'integration')?.toUpperCase() !== 'DBT') return undefined;
  return textAt(facets, 'jobType', 'jobType')?.toUpperCase() ?? 'JOB';
}

/** The event to read in place of one of dbt's, or nothing if it tells nothing about a node. */
export function eventOfNode(event: JobEvent): JobEvent | undefined {
  const type = dbtJobType(event);
  // Each test names an audit table as its output, although dbt creates one only where failures are stored.
  if (type === 'TEST') return { ...event, outputs: [] };
  const namesDatasets = [event.inputs, event.outputs].some((list) => Array.isArray(list) && list.length > 0);
  return type === 'SQL' && !namesDatasets ? eventOfStatement(event) : event;
}

/** With structured logs, each statement is a job, and only statements have SQL. The node's query goes to the node. */
function eventOfStatement(event: JobEvent): JobEvent | undefined {
  const parent = valueAt(event.run?.facets, 'parent');
  const node = valueAt(parent, 'job');
  const job = isObject(node) ? jobRef(node) : undefined;
  const id = textAt(parent, 'run', 'runId')?.toLowerCase();
  if (job?.namespace !== event.job.namespace || !id) return event;

  const sent = textAt(event.facets, 'sql', 'query');
  if (!sent || !holdsQueryOfNode(sent)) return undefined;
  // The number in the name of a temporary table is new in each run, and would make the SQL change.
  const query = sent.replace(TEMPORARY_TABLE, '$1').trim();
  const sql = { query, dialect: valueAt(event.facets, 'sql', 'dialect') };
  return { ...event, job, facets: { sql }, run: { id, state: 'RUNNING', facets: undefined } };
}

/** Only one statement of a run may qualify, or the node's SQL would change several times in each run. */
function holdsQueryOfNode(statement: string): boolean {
  const sql = statement.replace(COMMENT, ' ');
  const createsAt = sql.search(CREATES);
  if ((createsAt >= 0 && AS_QUERY.test(sql.slice(createsAt))) || FILLS_TEMPORARY_TABLE.test(sql)) return true;
  // A statement that reads a table of dbt's own comes after the one that filled that table.
  return (MERGES.test(sql) || COUNTS_FAILURES.test(sql)) && !/__dbt_tmp|dbt_test__audit/i.test(sql);
}
