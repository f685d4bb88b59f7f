/** Turns one record of a crawl into facts. Its time is the crawl's start. */
import { distinct, distinctBy, groupBy, sortBy } from '../../../model/collections.js';
import { digest } from '../../../model/digest.js';
import { labelOf, namespaceOf } from '../../../model/environment.js';
import { type Gap, gap } from '../../../model/gaps.js';
import type { Note, NoteName, Notes } from '../../../model/notes.js';
import { type Ref, refKey } from '../../../model/ref.js';
import { checkRef } from '../../../model/results.js';
import {
  type Attributes,
  bigQuerySql,
  type Check,
  type Output,
  statement,
} from '../../../model/statement.js';
import type { Subject } from '../../../model/subject.js';
import { cleanName, cleanRepositorySql, cleanText, type OnShortened } from '../../../sql/masking/texts.js';
import { type EventTime, formatEventTime } from '../../../model/time.js';
import type { ColumnEdge, SqlProblem, TablesUsed } from '../../../sql/common/types.js';
import { type Action, actionRef, type Descriptor, isTable, partsOf, tableRef } from './action.js';
import { columnsOf } from './fields.js';
import type { Capabilities } from './plan.js';
import type { LastRun } from './reading.js';
import type { ActionItem, CrawlRecord, TableItem } from './records.js';
import { type Analysis, analyze, isScript, scriptOf } from './scripts.js';

export interface CrawlFactRules {
  definition: string;
  capabilities: Capabilities;
}

interface Facts {
  facts: Subject[];
  gaps: Gap[];
}

const TABLE_TYPES: Partial<Record<Action['kind'], string>> = {
  TABLE: 'TABLE',
  INCREMENTAL_TABLE: 'TABLE',
  VIEW: 'VIEW',
  ASSERTION: 'VIEW',
  MATERIALIZED_VIEW: 'MATERIALIZED_VIEW',
};

export function factsOfCrawl({ item, at, crawl }: CrawlRecord, rules: CrawlFactRules): Facts {
  if (item.type === 'closing') return { facts: [], gaps: item.gaps };
  if (item.type === 'table') return tableFacts(item, at, rules);
  const { facts, gaps } = actionFacts(item, at, crawl, rules);
  return { facts: [...facts, ...checkFacts(item, at, rules)], gaps };
}

/** What could not be read this time is left unsaid, so that what an earlier crawl found stands. */
function tableFacts(item: TableItem, at: EventTime, { definition }: CrawlFactRules): Facts {
  const { table, metadata, whyUnavailable, inferred, builder, declaration } = item;
  const nothing = item.isCrawlComplete ? null : undefined;
  const { type: storedType, fields = inferred, ...stored } = metadata ?? {};
  const gaps = whyUnavailable ? [gap('METADATA_UNAVAILABLE', table, whyUnavailable)] : [];
  const onShortened = reportingTo(gaps, table, 'A description');
  const type = storedType ?? (builder && TABLE_TYPES[builder.kind]);
  const attributes: Attributes = {
    columns: fields?.length ? columnsOf(fields, onShortened) : undefined,
    datasetType: type ? { type } : undefined,
    fromAction: builder ? tableNotes(builder.descriptor, onShortened, builder.tags) : nothing,
    fromDeclaration: declaration ? tableNotes(declaration, onShortened) : nothing,
    fromBigQuery: metadata && tableNotes(stored, onShortened),
  };
  return {
    facts: [
      {
        ref: tableRef(table),
        statements: [statement({ kind: 'description', definition, attributes }, { at })],
      },
    ],
    gaps,
  };
}

function actionFacts(
  item: ActionItem,
  at: EventTime,
  crawl: string,
  { definition, capabilities }: CrawlFactRules,
): Facts {
  const { action, environment, defaultProject, schemas, writes, lastRun } = item;
  const ref = actionRef(environment, action.target);
  const withColumns = capabilities.columnLineage && writes.length > 0;
  const analysis = action.disabled ? undefined : analyze(action, defaultProject, schemas);
  const { inputs, outputs, used } = lineageOf(
    analysis ? item : { ...item, reads: [] },
    analysis ?? { edges: [], statements: [] },
    withColumns,
  );

  // Without proof, a crawl only adds to what is known.
  const isInDoubt =
    analysis && (analysis.hasUnreadSql || (item.mayLackColumns && analysis.problems.length > 0));
  const isProof = item.isEnvironmentComplete && !isInDoubt;
  const nothing = isProof ? null : undefined;
  const script = scriptOf(action);
  const shortened: Gap[] = [];
  const isStored = isScript(action) || withColumns;
  const text =
    script && isStored && cleanRepositorySql(script, reportingTo(shortened, action.target, 'Its SQL'));
  const attributes: Attributes = {
    fromAction: actionNotes(item, reportingTo(shortened, action.target, 'A description')),
    fromLastRun: capabilities.runMetadata ? lastRun && runNotes(lastRun) : null,
    sql: text && isScript(action) ? bigQuerySql(text) : nothing,
    queryText: text && withColumns ? text : nothing,
  };
  const statements = [
    statement({ kind: 'description', definition, attributes }, { at }),
    statement(
      { kind: 'lineage', definition, declared: isProof || undefined, explicit: true, inputs, outputs },
      isProof ? { at } : { at, run: digest(crawl) },
    ),
    ...outputs.map(({ dataset }) => statement({ kind: 'target', definition, dataset })),
  ];
  const usages = used.map(({ dataset, columns }) => ({
    ref: dataset,
    statements: [statement({ kind: 'usage', definition, by: ref, columns })],
  }));
  const problems = analysis && (withColumns || analysis.mayHideTables) ? analysis.problems : [];
  return { facts: [{ ref, statements }, ...usages], gaps: [...gapsOf(item, problems), ...shortened] };
}

function reportingTo(gaps: Gap[], subject: string, what: string): OnShortened {
  return (problem) => gaps.push(gap('TEXT_SHORTENED', subject, `${what}: ${problem}`));
}

/** One for the action, so that a report's count is that of the actions. */
function gapsOf({ action, environment }: ActionItem, [first, ...others]: SqlProblem[]): Gap[] {
  if (!first) return [];
  const { code, message, line } = first;
  const more = others.length > 0 ? `, and ${others.length} more` : '';
  return [
    gap(
      'LINEAGE_INCOMPLETE',
      `${action.target} in ${labelOf(environment)}`,
      `${code} in line ${line} of its compiled SQL${more}: ${message}`,
    ),
  ];
}

function checkFacts(
  item: ActionItem,
  at: EventTime,
  { definition, capabilities }: CrawlFactRules,
): Subject[] {
  const { action, environment, reads, results = [] } = item;
  const { kind, disabled, target, parent, descriptor } = action;
  if (kind !== 'ASSERTION' || (disabled && results.length === 0) || !capabilities.qualityChecks) return [];
  const { project, dataset, name } = partsOf(target);
  const tables: Ref[] = (parent ? [parent].filter(isTable) : reads).map(tableRef);
  const check: Check = {
    dataset: tableRef(target),
    name: cleanName(project === item.defaultProject ? `${dataset}.${name}` : target),
    description: descriptor.description && cleanText(descriptor.description),
    assertion: { suite: namespaceOf(environment), tables: distinctBy(tables, refKey) },
  };
  const statements = [
    statement({ kind: 'check', definition, check }, { at }),
    ...results.map((result) =>
      statement(
        { kind: 'result', definition, check, metric: result.passed ? 0 : 1 },
        { at: result.at, run: digest(result.invocation) },
      ),
    ),
  ];
  return [{ ref: checkRef(check), statements }];
}

// Descriptions and settings, as the catalog shows them.

type Values = Partial<Record<NoteName, string | number | true | readonly string[]>>;

function tableNotes(descriptor: Descriptor, onShortened: OnShortened, tags: readonly string[] = []): Notes {
  const { description, labels = {}, columns, clusterBy, uniqueKey, ...settings } = descriptor;
  return {
    ...note(
      description,
      {
        ...settings,
        tag: tags,
        label: Object.entries(labels).map(([key, value]) => (value ? `${key}=${value}` : key)),
        // In one value each, since their order matters.
        clusterBy: clusterBy?.join(', '),
        uniqueKey: uniqueKey?.join(', '),
      },
      onShortened,
    ),
    columns: columns?.map((column) => ({
      name: cleanName(column.name),
      ...note(column.description, { policyTag: column.policyTags }, onShortened),
    })),
  };
}

function actionNotes({ action, environment }: ActionItem, onShortened: OnShortened): Note {
  const { name, ...repository } = environment;
  const { kind, descriptor, filePath, disabled, tags } = action;
  return note(
    descriptor.description,
    {
      ...repository,
      environment: name,
      actionType: kind,
      filePath,
      disabled,
      tag: tags,
    },
    onShortened,
  );
}

function runNotes({ at, state }: LastRun): Note {
  return note(undefined, { lastRunAt: formatEventTime(at), lastRunState: state });
}

function note(description: string | undefined, values: Values, onShortened?: OnShortened): Note {
  const properties = Object.entries(values).flatMap(([name, value]) =>
    [value ?? []]
      .flat()
      .map((one): Note['properties'][number] => [name as NoteName, cleanText(String(one), onShortened)]),
  );
  return {
    description: (description && cleanText(description, onShortened).trim()) || undefined,
    properties: sortBy(
      properties.filter(([, value]) => value),
      (property) => property.join('='),
    ),
  };
}

// An action's lineage, in the same terms as that of an OpenLineage job.

export interface ActionLineage {
  inputs: Ref[];
  outputs: Output[];
  /** Every table that it names, with the columns that its edges end at. */
  used: { dataset: Ref; columns: string[] }[];
}

/** Indirect edges tell which input feeds which output, and make no column flow. */
function lineageOf(
  { action, reads, writes }: ActionItem,
  { edges, statements }: Pick<Analysis, 'edges' | 'statements'>,
  withColumns: boolean,
): ActionLineage {
  const refs = new Map([...reads, ...writes].map((table) => [table, tableRef(table)]));
  const keys = new Map(Array.from(refs, ([table, ref]) => [table, refKey(ref)]));
  const refsOf = (tables: readonly string[]): Ref[] =>
    distinctBy(
      tables.flatMap((table) => refs.get(table) ?? []),
      refKey,
    );
  const known = edges.filter(({ from, to }) => refs.has(from.table) && writes.includes(to.table));
  const flows = known.filter(({ kind }) => withColumns && kind === 'DIRECT');
  const between = groupBy(flows, ({ from, to }) => `${keys.get(from.table)}${keys.get(to.table)}`);
  const feeds = groupBy(feedsOf(reads, writes, known, statements), ({ to }) => keys.get(to));

  const outputs = refsOf(writes).map((dataset): Output => {
    const sources = refsOf(feeds.get(refKey(dataset))?.map(({ from }) => from) ?? []).map((source) => ({
      dataset: source,
      columns: distinctBy(
        (between.get(refKey(source) + refKey(dataset)) ?? []).map(({ from, to }) => ({
          from: from.column,
          to: to.column,
        })),
        ({ from, to }) => JSON.stringify([to, from]),
      ),
    }));
    return { dataset, sources };
  });
  const ends = groupBy(
    flows.flatMap(({ from, to }) => [from, to]),
    ({ table }) => keys.get(table),
  );
  return {
    // An action looks at its own table to see how far it has come, which is no input.
    inputs: refsOf(reads.filter((table) => table !== action.target || !writes.includes(table))),
    outputs,
    used: refsOf([...refs.keys()]).map((dataset) => ({
      dataset,
      columns: distinct(ends.get(refKey(dataset))?.map(({ column }) => column) ?? []),
    })),
  };
}

/**
 * A table feeds those that its columns reach, and those that a statement writes while reading it. One that
 * does neither, as when its rows pass through a temporary table unseen, is taken to feed them all.
 */
function feedsOf(
  reads: readonly string[],
  writes: readonly string[],
  edges: readonly ColumnEdge[],
  statements: readonly TablesUsed[],
): { from: string; to: string }[] {
  const pairs = (sources: Iterable<string>, targets: Iterable<string>): { from: string; to: string }[] =>
    [...sources].flatMap((from) => Array.from(targets, (to) => ({ from, to })));
  const seen = [
    ...edges.map(({ from, to }) => ({ from: from.table, to: to.table })),
    ...statements.flatMap((statement) => pairs(statement.reads, statement.writes)),
  ];
  const tied = new Set(seen.map(({ from }) => from));
  return [
    ...seen,
    ...pairs(
      reads.filter((table) => !tied.has(table)),
      writes,
    ),
  ];
}
