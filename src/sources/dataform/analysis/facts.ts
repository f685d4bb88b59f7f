/** Turns one record of a crawl into facts. Its time is the crawl's start. */
import { distinctBy, sortBy } from '../../../model/collections.js';
import { digest } from '../../../model/digest.js';
import { labelOf, namespaceOf } from '../../../model/environment.js';
import { type Gap, gap } from '../../../model/gaps.js';
import { isTable, partsOf, tableRef } from '../../../model/names/bigquery.js';
import type { Note, NoteName, Notes } from '../../../model/notes.js';
import { type Ref, refKey } from '../../../model/ref.js';
import { checkRef } from '../../../model/results.js';
import {
  type Attributes,
  bigQuerySql,
  type Check,
  type Content,
  statement,
} from '../../../model/statement.js';
import type { Subject } from '../../../model/subject.js';
import { type EventTime, formatEventTime } from '../../../model/time.js';
import { cleanName, cleanRepositorySql, cleanText, type OnShortened } from '../../../sql/masking/texts.js';
import { type Action, actionRef, type Descriptor } from './action.js';
import { columnsOf, policyTagsOf } from './fields.js';
import type { Capabilities } from './plan.js';
import type { LastRun, TableMetadata } from './reading.js';
import type { ActionItem, CrawlRecord, TableItem } from './records.js';
import { isScript, scriptOf } from './scripts.js';
import { tracedOfEarlierRecord } from './traced.js';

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
  const { definition } = rules;
  const only = (ref: Ref, content: Content): Facts => ({
    facts: [{ ref, statements: [statement(content, { at })] }],
    gaps: [],
  });
  switch (item.type) {
    case 'table':
      return tableFacts(item, at, rules);
    case 'action': {
      const { facts, gaps } = actionFacts(item, at, crawl, rules);
      return { facts: [...facts, ...checkFacts(item, at, rules)], gaps };
    }
    case 'drop':
      return only(item.ref, { kind: 'drop', definition });
    case 'retired-check':
      return only(checkRef(item.check), {
        kind: 'check',
        definition,
        check: { ...item.check, retired: true },
      });
    case 'closing':
      return { facts: [], gaps: item.gaps };
  }
}

/** What could not be read this time is left unsaid, so that what an earlier crawl found stands. */
function tableFacts(item: TableItem, at: EventTime, { definition }: CrawlFactRules): Facts {
  const { table, metadata, whyUnavailable, inferred, builder, declaration } = item;
  const nothing = item.isCrawlComplete ? null : undefined;
  const gaps = whyUnavailable ? [gap('METADATA_UNAVAILABLE', table, whyUnavailable)] : [];
  // A description would bring a table back that has gone.
  if (item.isGone) return { facts: [], gaps };
  const onShortened = reportingTo(gaps, table, 'A description');
  const fields = metadata?.fields ?? inferred;
  const type = item.isModel ? 'MODEL' : (metadata?.type ?? (builder && TABLE_TYPES[builder.kind]));
  const attributes: Attributes = {
    columns: fields?.length ? columnsOf(fields, onShortened) : undefined,
    datasetType: type ? { type } : undefined,
    fromAction: builder ? tableNotes(builder.descriptor, onShortened, builder.tags) : nothing,
    fromDeclaration: declaration ? tableNotes(declaration, onShortened) : nothing,
    fromBigQuery: metadata && tableNotes(descriptorOf(metadata), onShortened),
  };
  const description = statement(
    { kind: 'description', definition, attributes, replaces: item.isInferredWhole },
    { at },
  );
  return { facts: [{ ref: item.folder ?? tableRef(table), statements: [description] }], gaps };
}

function descriptorOf({ fields, description, labels, partitionBy, clusterBy }: TableMetadata): Descriptor {
  const columns = policyTagsOf(fields);
  return { description, labels, partitionBy, clusterBy, columns: columns.length > 0 ? columns : undefined };
}

function actionFacts(
  item: ActionItem,
  at: EventTime,
  crawl: string,
  { definition, capabilities }: CrawlFactRules,
): Facts {
  const { action, environment, writes, lastRun } = item;
  const ref = actionRef(environment, action.target);
  const withColumns = capabilities.columnLineage && writes.length > 0;
  const { inputs, outputs, used, isPartial, hasUnreadSql, problem, analysis } =
    item.traced ?? tracedOfEarlierRecord(item, capabilities.columnLineage);

  // Without proof, a crawl only adds to what is known.
  const isInDoubt = hasUnreadSql || (item.mayLackColumns && problem !== undefined);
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
      {
        kind: 'lineage',
        definition,
        declared: isProof || undefined,
        explicit: true,
        isPartial,
        analysis,
        inputs,
        outputs,
      },
      isProof ? { at } : { at, run: digest(crawl) },
    ),
    ...outputs.map(({ dataset }) => statement({ kind: 'target', definition, dataset })),
  ];
  // The time keeps a column that the SQL names alive, even while BigQuery does not have it yet.
  const usages = used.map(({ dataset, columns }) => ({
    ref: dataset,
    statements: [statement({ kind: 'usage', definition, by: ref, columns }, { at })],
  }));
  const incomplete = problem
    ? [gap('LINEAGE_INCOMPLETE', `${action.target} in ${labelOf(environment)}`, problem)]
    : [];
  return { facts: [{ ref, statements }, ...usages], gaps: [...incomplete, ...shortened] };
}

function reportingTo(gaps: Gap[], subject: string, what: string): OnShortened {
  return (problem) => gaps.push(gap('TEXT_SHORTENED', subject, `${what}: ${problem}`));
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
  const tables: Ref[] = (parent ? [parent] : reads).filter(isTable).map(tableRef);
  const check: Check = {
    dataset: tableRef(target),
    name: cleanName(project === item.defaultProject ? [dataset, name].filter(Boolean).join('.') : target),
    description: descriptor.description && cleanText(descriptor.description),
    assertion: { suite: namespaceOf(environment), tables: distinctBy(tables, refKey) },
    retired: disabled,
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
      ...note(column.description, { tag: column.tags, policyTag: column.policyTags }, onShortened),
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
