/** From what was read to the records of a crawl. */
import { distinct, groupBy } from '../../../model/collections.js';
import { CLEANUP_IS_OFF, type CrawlSummary } from '../../../model/crawl.js';
import { labelOf } from '../../../model/environment.js';
import { storable } from '../../../model/ref.js';
import { DAY, type EventTime } from '../../../model/time.js';
import { type Action, isTable } from './action.js';
import { withoutDescriptions } from './fields.js';
import { type BigQueryField, type Compilation, isLocal, type Reading, type TableLookup } from './reading.js';
import type { ActionItem, TableItem } from './records.js';
import { analyze, withMaskedSql } from './scripts.js';
import type { Step } from './steps.js';

export interface Capabilities {
  columnLineage: boolean;
  qualityChecks: boolean;
  assertionViews: boolean;
  runMetadata: boolean;
}

export interface Assessment {
  /** Those that were read without errors, and with all the metadata that they need. */
  complete: ReadonlySet<Compilation>;
  knowsAllActions: boolean;
  knowsAllSql: boolean;
}

/** Gathers the columns of a crawl's tables: from BigQuery, else from Blindata, else from the SQL that builds them. */
export class CrawlPlan {
  /** Every table that gets an entity. */
  readonly tables: string[];
  private readonly builders = new Map<string, Action>();
  private readonly declarations = new Map<string, Action>();
  private readonly written = new Set<string>();
  private readonly columns = new Map<string, BigQueryField[]>();
  private readonly inferred = new Map<string, BigQueryField[]>();
  private lookups: ReadonlyMap<string, TableLookup> = new Map();

  constructor(
    private readonly steps: readonly Step[],
    private readonly capabilities: Capabilities,
  ) {
    for (const { action, writes } of steps) {
      const { kind, target } = action;
      const owners = kind === 'DECLARATION' ? this.declarations : writes.includes(target) && this.builders;
      if (owners && !owners.has(target)) owners.set(target, action);
      for (const table of writes) this.written.add(table);
    }
    this.tables = distinct(steps.flatMap((step) => this.tablesOf(step)));
  }

  get tablesWithoutColumns(): string[] {
    return this.tables.filter((table) => !this.columns.has(table));
  }

  isWritten(table: string): boolean {
    return this.written.has(table);
  }

  addMetadata(lookups: ReadonlyMap<string, TableLookup>): void {
    this.lookups = lookups;
    for (const [table, lookup] of lookups)
      if (lookup.outcome === 'found') this.addColumns(table, lookup.metadata.fields);
  }

  /** The first source to have any for a table counts. */
  addColumns(table: string, fields: readonly BigQueryField[]): void {
    if (fields.length > 0 && !this.columns.has(table)) this.columns.set(table, withoutDescriptions(fields));
  }

  /** To be called for each step in data order, once the stores have been asked. */
  inferColumns(step: Step): void {
    const { action, compilation, writes } = step;
    const unknown = writes.filter(
      (table) => !this.columns.has(table) && (this.builders.get(table) ?? action) === action,
    );
    if (unknown.length === 0 || (action.kind === 'ASSERTION' && !this.capabilities.assertionViews)) return;
    const { outputs } = analyze(action, compilation.defaultProject, this.schemasOf(step));
    for (const [table, fields] of Object.entries(outputs).filter(([table]) => unknown.includes(table))) {
      this.addColumns(table, fields);
      this.inferred.set(table, fields);
    }
  }

  /** What the reading is proof of. To be called once all columns are in. */
  assess({ compilations, blindSpots }: Reading): Assessment {
    const isUnreadable = (table: string): boolean => this.lookups.get(table)?.outcome === 'unreadable';
    const steps = groupBy(this.steps, ({ compilation }) => compilation);
    const complete = new Set(
      compilations.filter(
        (one) => !one.isBroken && !steps.get(one)?.some((step) => this.tablesOf(step).some(isUnreadable)),
      ),
    );
    const isWhole = blindSpots.length === 0 && complete.size === compilations.length;
    return {
      complete,
      knowsAllActions: isWhole && !isLocal(compilations),
      knowsAllSql: isWhole && !this.steps.some(({ hasUnreadSql }) => hasUnreadSql),
    };
  }

  tableItem(table: string, { knowsAllActions }: Assessment): TableItem {
    const lookup = this.lookups.get(table);
    const builder = this.builders.get(table);
    // A table that is compiled need not have been built yet.
    const isMissed = lookup?.outcome === 'absent' && !this.written.has(table);
    return {
      type: 'table',
      table,
      metadata: lookup?.outcome === 'found' ? lookup.metadata : undefined,
      whyUnavailable:
        lookup?.outcome === 'unreadable'
          ? lookup.reason
          : isMissed
            ? 'BigQuery has no such table'
            : undefined,
      inferred: this.inferred.get(table),
      builder: builder && { kind: builder.kind, tags: builder.tags, descriptor: builder.descriptor },
      declaration: this.declarations.get(table)?.descriptor,
      isCrawlComplete: knowsAllActions,
    };
  }

  actionItem(step: Step, { complete, knowsAllSql }: Assessment): ActionItem {
    const { action, compilation } = step;
    const { environment, defaultProject, results, lastRuns } = compilation;
    const flow = this.flowOf(step);
    return {
      type: 'action',
      environment,
      isEnvironmentComplete: complete.has(compilation),
      mayLackColumns:
        this.capabilities.columnLineage &&
        !knowsAllSql &&
        flow.reads.some((table) => !this.columns.has(table)),
      defaultProject,
      action: withMaskedSql(action),
      ...flow,
      schemas: this.capabilities.columnLineage && flow.writes.length > 0 ? this.schemasOf(step) : {},
      results: results?.get(action.target),
      lastRun: lastRuns?.get(action.target),
    };
  }

  /** A disabled action moves no data, and an assertion's view is a table only if asked for. */
  private flowOf({ action, compilation, reads, writes }: Step): Pick<Step, 'reads' | 'writes'> {
    // Results from before it was disabled still need the tables of their check.
    if (action.disabled)
      return { reads: compilation.results?.get(action.target)?.length ? reads : [], writes: [] };
    return { reads, writes: action.kind === 'ASSERTION' && !this.capabilities.assertionViews ? [] : writes };
  }

  private tablesOf(step: Step): string[] {
    const { kind, target, parent, disabled } = step.action;
    const { reads, writes } = this.flowOf(step);
    const named = kind === 'DECLARATION' ? target : !disabled && parent;
    return [...reads, ...writes, ...(named && isTable(named) ? [named] : [])];
  }

  private schemasOf({ reads, writes }: Step): ActionItem['schemas'] {
    return Object.fromEntries(
      [...reads, ...writes].flatMap((table) => {
        const fields = this.columns.get(table);
        return fields ? [[table, fields]] : [];
      }),
    );
  }
}

// What the closing record of a crawl says, and with it what the crawl is proof of.

export interface CleanupRules {
  capabilities: { processLayer: boolean };
  outputOptions: { dryRun: boolean };
  cleanupOptions: {
    daysFromLastUpdate: number;
    physicalEntitiesDeletionEnabled: boolean;
    dataFlowsDeletionEnabled: boolean;
    systemRoutinesDeletionEnabled: boolean;
  };
}

const EXAMPLES_PER_REASON = 20;

export function summarize(
  { compilations, skipped, blindSpots }: Reading,
  complete: ReadonlySet<Compilation>,
  rules: CleanupRules,
  at: EventTime,
): CrawlSummary {
  const environments = compilations.map((one) => ({
    name: storable(labelOf(one.environment)),
    actions: one.actions.length,
    isComplete: complete.has(one),
  }));
  const incomplete = environments.find(({ isComplete }) => !isComplete);
  const cleanupSkipped = cleanupObstacle(
    rules,
    blindSpots[0] ?? (incomplete && `${incomplete.name} was not read completely`),
  );
  const options = rules.cleanupOptions;
  return {
    at,
    environments,
    skipped: Array.from(
      groupBy(skipped, ({ reason }) => reason),
      ([reason, alike]) => ({
        reason,
        count: alike.length,
        examples: alike.slice(0, EXAMPLES_PER_REASON).map(({ repository }) => repository),
      }),
    ),
    cleanupSkipped,
    cleanup: cleanupSkipped
      ? undefined
      : {
          before: at - options.daysFromLastUpdate * DAY,
          isLocal: isLocal(compilations),
          forbidden: skipped
            .filter(({ reason }) => reason === 'FORBIDDEN_LOCATION')
            .map(({ repository }) => repository),
          entities: options.physicalEntitiesDeletionEnabled,
          tableFlows: options.dataFlowsDeletionEnabled,
          scripts: options.systemRoutinesDeletionEnabled,
        },
  };
}

function cleanupObstacle(
  { cleanupOptions, outputOptions, capabilities }: CleanupRules,
  whyIncomplete: string | undefined,
): string | undefined {
  if (cleanupOptions.daysFromLastUpdate <= 0) return CLEANUP_IS_OFF;
  if (outputOptions.dryRun) return 'the run is a dry run';
  if (whyIncomplete) return `the run is not complete: ${whyIncomplete}`;
  return capabilities.processLayer
    ? undefined
    : 'there is no Dataform System, as capabilities.processLayer is off';
}
