/** From what was read to the records of a crawl. */
import { distinct, groupBy } from '../../../model/collections.js';
import { CLEANUP_IS_OFF, type CrawlSummary } from '../../../model/crawl.js';
import { type Environment, labelOf } from '../../../model/environment.js';
import { fileRef, isTable, tableRef } from '../../../model/names/bigquery.js';
import { type Ref, refLabel, storable } from '../../../model/ref.js';
import { DAY, type EventTime } from '../../../model/time.js';
import type { Action } from './action.js';
import { type Cataloged, catalogName } from './cataloged.js';
import type { StoredColumns } from './columns.js';
import { type Compilation, isLocal, type Reading } from './reading.js';
import type { ActionItem, CrawlItem, TableItem } from './records.js';
import { hasUnreadSql, withMaskedSql } from './scripts.js';
import type { Step } from './steps.js';
import { tracedOf } from './traced.js';

export interface Capabilities {
  columnLineage: boolean;
  qualityChecks: boolean;
  assertionViews: boolean;
  runMetadata: boolean;
}

interface Assessment {
  /** Those that were read without errors, and with all the metadata that they need. */
  complete: ReadonlySet<Compilation>;
  knowsAllActions: boolean;
  knowsAllSql: boolean;
}

/** The environments of which a crawl knows all: those that it read completely, and those that are deleted. */
interface Proof {
  complete: ReadonlySet<Compilation>;
  deleted: Environment[];
}

/** A step, with the part of its lineage that is cataloged. */
interface PlannedStep extends Step {
  reads: string[];
  writes: string[];
  /** Every table and folder that gets an entity because of it. */
  datasets: string[];
}

/** Decides which tables and actions a crawl speaks of, and what it says of each. */
export class CrawlPlan {
  /** Every table, model and folder that gets an entity. */
  readonly datasets: string[];
  /** Those that BigQuery can be asked about. */
  readonly tables: string[];
  readonly written = new Set<string>();
  private readonly steps: PlannedStep[];
  private readonly builders = new Map<string, Step>();
  private readonly declarations = new Map<string, Action>();
  /** The step whose SQL gives a table its columns: its builder, or else the first that creates it. */
  private readonly creators = new Map<string, Step>();
  private readonly folders = new Map<string, Ref>();
  private readonly models: Set<string>;

  constructor(
    steps: readonly Step[],
    private readonly columns: StoredColumns,
    private readonly capabilities: Capabilities,
  ) {
    this.steps = steps.map((step) => this.planned(step));
    for (const step of this.steps) {
      const { action, writes, lineage } = step;
      const { kind, target } = action;
      if (kind === 'DECLARATION' && !this.declarations.has(target)) this.declarations.set(target, action);
      if (writes.includes(target) && !this.builders.has(target)) this.builders.set(target, step);
      for (const table of writes) {
        this.written.add(table);
        const isFirst = !this.creators.has(table) || this.builders.get(table) === step;
        if (isFirst && Object.hasOwn(lineage.outputs, table)) this.creators.set(table, step);
      }
    }
    this.models = new Set(steps.flatMap(({ lineage }) => lineage.models));
    this.datasets = distinct(this.steps.flatMap(({ datasets }) => datasets));
    this.tables = this.datasets.filter((name) => isTable(name) && !this.models.has(name));
  }

  /** The items of the crawl's records, but for the closing one. They are made one by one, to be read once. */
  items(
    reading: Reading,
    cataloged: Cataloged,
    { daysFromLastUpdate, physicalEntitiesDeletionEnabled }: CleanupRules['cleanupOptions'],
  ): { count: number; items: Iterable<CrawlItem>; proof: Proof } {
    const assessment = this.assess(reading);
    const gone = cataloged.goneTables(this.columns.lookups);
    const deleted = cataloged.deletedEnvironments(reading);
    // An entity that is marked gone is given up for good. So actions that cleanup is to delete are only retired.
    const awaitsCleanup = daysFromLastUpdate > 0 && physicalEntitiesDeletionEnabled;
    const goneActions = awaitsCleanup ? [] : deleted.flatMap(({ actions }) => actions);
    const dropped = [...gone.newly.map(tableRef), ...goneActions];
    const retired = this.capabilities.qualityChecks ? cataloged.checksToRetire(reading) : [];
    const isGone = (table: string): boolean => gone.all.size > 0 && gone.all.has(catalogName(table));
    function* items(plan: CrawlPlan): Generator<CrawlItem> {
      // A table comes just before the first action that names it, so that merge mostly gets its facts in one batch.
      const unsent = new Set(plan.datasets);
      for (const step of plan.steps) {
        for (const table of step.datasets)
          if (unsent.delete(table)) yield plan.tableItem(table, isGone(table), assessment);
        yield plan.actionItem(step, assessment);
      }
      for (const ref of dropped) yield { type: 'drop', ref };
      for (const check of retired) yield { type: 'retired-check', check };
    }
    const count = this.datasets.length + this.steps.length + dropped.length + retired.length;
    const proof = { complete: assessment.complete, deleted: deleted.map(({ environment }) => environment) };
    return { count, items: items(this), proof };
  }

  /** What the reading is proof of. */
  private assess({ compilations, blindSpots }: Reading): Assessment {
    const isUnreadable = (table: string): boolean =>
      this.columns.lookups.get(table)?.outcome === 'unreadable' && !this.models.has(table);
    const steps = groupBy(this.steps, ({ compilation }) => compilation);
    const complete = new Set(
      compilations.filter(
        (one) => !one.isBroken && !steps.get(one)?.some(({ datasets }) => datasets.some(isUnreadable)),
      ),
    );
    const isWhole = blindSpots.length === 0 && complete.size === compilations.length;
    return {
      complete,
      knowsAllActions: isWhole && !isLocal(compilations),
      knowsAllSql: isWhole && !this.steps.some(({ lineage }) => hasUnreadSql(lineage)),
    };
  }

  private tableItem(table: string, isGone: boolean, { complete, knowsAllActions }: Assessment): TableItem {
    const isModel = this.models.has(table);
    const lookup = isModel ? undefined : this.columns.lookups.get(table);
    const builder = this.builders.get(table)?.action;
    const creator =
      this.capabilities.columnLineage && !this.columns.has(table) ? this.creators.get(table) : undefined;
    // A table that is compiled need not have been built yet.
    const isMissed = lookup?.outcome === 'absent' && (isGone || !this.written.has(table));
    const whyMissed = isMissed ? 'BigQuery has no such table' : undefined;
    return {
      type: 'table',
      table,
      folder: this.folders.get(table),
      isModel: isModel || undefined,
      isGone: isGone || undefined,
      metadata: lookup?.outcome === 'found' ? lookup.metadata : undefined,
      whyUnavailable: lookup?.outcome === 'unreadable' ? lookup.reason : whyMissed,
      inferred: creator?.lineage.outputs[table],
      isInferredWhole: (creator && complete.has(creator.compilation)) || undefined,
      builder: builder && { kind: builder.kind, tags: builder.tags, descriptor: builder.descriptor },
      declaration: this.declarations.get(table)?.descriptor,
      isCrawlComplete: knowsAllActions,
    };
  }

  private actionItem(step: PlannedStep, { complete, knowsAllSql }: Assessment): ActionItem {
    const { action, compilation, lineage, reads, writes } = step;
    const { environment, defaultProject, results, lastRuns } = compilation;
    const { columnLineage } = this.capabilities;
    const lacksColumns = (table: string): boolean => !this.columns.has(table) && !this.creators.has(table);
    return {
      type: 'action',
      environment,
      isEnvironmentComplete: complete.has(compilation),
      mayLackColumns: columnLineage && !knowsAllSql && reads.some(lacksColumns),
      defaultProject,
      action: withMaskedSql(action),
      reads: reads.filter(isTable),
      writes: this.storedNames(writes),
      traced: tracedOf(step, lineage, columnLineage),
      results: results?.get(action.target),
      lastRun: lastRuns?.get(action.target),
    };
  }

  /** A disabled action moves no data, and an assertion's view is a table only if asked for. */
  private planned(step: Step): PlannedStep {
    const { action, compilation, lineage } = step;
    const { kind, target, parent, disabled } = action;
    // Results from before an assertion was disabled still need the tables of their check.
    const reads = !disabled || compilation.results?.get(target)?.length ? lineage.reads : [];
    const writes =
      disabled || (kind === 'ASSERTION' && !this.capabilities.assertionViews) ? [] : lineage.writes;
    const named = kind === 'DECLARATION' ? target : !disabled && parent;
    return {
      ...step,
      reads,
      writes,
      datasets: this.storedNames([...reads, ...writes, ...(named ? [named] : [])]),
    };
  }

  /** A URI is stored under its canonical name, which has no credentials. What is neither a table nor a URI is left out. */
  private storedNames(names: readonly string[]): string[] {
    return names.flatMap((name) => {
      if (isTable(name)) return name;
      const folder = fileRef(name);
      if (!folder) return [];
      this.folders.set(refLabel(folder), folder);
      return refLabel(folder);
    });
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
  { complete, deleted }: Proof,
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
    deleted: deleted.length > 0 ? deleted.map(labelOf) : undefined,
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
