import { randomUUID } from 'node:crypto';
import { isLive } from '../../engine/definition.js';
import type { RunTarget } from '../../engine/sink.js';
import type { Gap } from '../../model/gaps.js';
import type { EventTime } from '../../model/time.js';
import { Turns } from '../../runtime/turns.js';
import type { Task } from '../../runtime/waiting.js';
import { Cataloged } from './analysis/cataloged.js';
import { type ColumnStores, StoredColumns } from './analysis/columns.js';
import type { DataformDefinition } from './analysis/configuration.js';
import { CrawlPlan, summarize } from './analysis/plan.js';
import type { Compilation, Reading } from './analysis/reading.js';
import type { CrawlItem, CrawlRecord } from './analysis/records.js';
import { isRelation } from './analysis/scripts.js';
import { CrawlSql } from './analysis/steps.js';
import type { GivenSchemas } from './schemas/given-schemas.js';

/** Google Cloud, or a project compiled here. */
export interface CrawlInput {
  readDataform: () => Promise<Reading>;
  /** Asks BigQuery, if the definition allows it. */
  readTables?: ColumnStores['readTables'];
  /** Gives what the user has saved from BigQuery. It takes the place of `readTables`. */
  givenTables?: ColumnStores['readTables'];
}

export function localInput(reading: Reading, schemas?: GivenSchemas): CrawlInput {
  return {
    readDataform: () => Promise.resolve(reading),
    givenTables: schemas && ((names) => schemas.lookUp(names)),
  };
}

export interface CrawlContext extends Task {
  definition: DataformDefinition;
  /** When the crawl begins. It is the time of all that it finds. */
  at: EventTime;
  /** The definition's connection. A dry run has none. */
  target?: Pick<RunTarget, 'missingPins' | 'storedColumns'>;
  /** Without it, the crawl finds nothing gone. */
  readCataloged?: () => Promise<Cataloged>;
  tell: (progress: string) => void;
}

export interface Crawl {
  id: string;
  size: number;
  compilations: Compilation[];
  gaps: Gap[];
  /** Made one by one, to be read once. */
  records: Iterable<CrawlRecord>;
}

/** So that the closing record stays small. */
const GAPS_LISTED = 1000;
const GAPS_TOLD = 10;
/** Between these, timers get their turn, and with them the heartbeat. */

/** Reads everything before it gives a record, so each record can say whether its environment was read whole. */
export async function crawl(source: CrawlInput, context: CrawlContext): Promise<Crawl> {
  const { definition, target, at, tell, log } = context;
  const { capabilities } = definition.dataform;
  const pins = (await target?.missingPins()) ?? [];
  const reading = pins.length > 0 ? nothingRead(pins) : await source.readDataform();
  for (const { code, subject, message } of reading.gaps.slice(0, GAPS_TOLD))
    tell(`${code} ${subject}: ${message}`);

  const readTables = capabilities.bigQueryMetadata ? source.readTables : undefined;
  const columns = new StoredColumns({
    readTables: source.givenTables ?? readTables,
    storedColumns: capabilities.columnLineage ? target?.storedColumns.bind(target) : undefined,
  });
  const plan = await planOf(reading, columns, context);
  const cataloged = (await context.readCataloged?.()) ?? new Cataloged();
  if (readTables) await columns.askBigQuery(cataloged.tablesToCheck);

  const { count, items, proof } = plan.items(reading, cataloged, definition.dataform.cleanupOptions);
  const summary = summarize(reading, proof, definition.dataform, at);
  if (summary.cleanupSkipped) log.info(`Cleanup skipped: ${summary.cleanupSkipped}`);
  const id = randomUUID();
  const size = count + 1;
  const dryRun = !isLive(definition);
  let index = 0;
  const numbered = (item: CrawlItem): CrawlRecord => ({ crawl: id, at, dryRun, size, index: index++, item });
  function* records(): Generator<CrawlRecord> {
    for (const item of items) yield numbered(item);
    yield numbered({ type: 'closing', summary, gaps: reading.gaps.slice(0, GAPS_LISTED) });
  }
  return { id, size, compilations: reading.compilations, gaps: reading.gaps, records: records() };
}

/**
 * Gathers the columns of the tables that the actions name, and analyzes each action once. Dynamic SQL can turn out to
 * use further tables. Only if their columns can be had are the actions that use them analyzed again.
 */
async function planOf(
  { compilations }: Reading,
  columns: StoredColumns,
  context: CrawlContext,
): Promise<CrawlPlan> {
  const { capabilities } = context.definition.dataform;
  const actions = compilations.flatMap((compilation) => compilation.actions);
  const sql = new CrawlSql(compilations);
  const named = sql.namedTables(capabilities.assertionViews);
  context.tell(`Found ${actions.length} actions on ${named.length} tables`);
  const built = actions.filter((action) => !action.disabled && (isRelation(action) || action.hasOutput));
  await columns.gather(named, new Set(built.map(({ target }) => target)));
  for (;;) {
    const plan = new CrawlPlan(await inTurns(sql.analyze(columns.schemas), context), columns, capabilities);
    if (!(await columns.gather(plan.tables, plan.written))) return plan;
  }
}

async function inTurns<T>(work: Generator<unknown, T>, { signal }: Task): Promise<T> {
  const turns = new Turns(signal);
  for (;;) {
    const next = work.next();
    if (next.done) return next.value;
    if (turns.isOver) await turns.next();
  }
}

/** The reading of a crawl that has to stop at once. */
function nothingRead(gaps: Gap[]): Reading {
  return { compilations: [], skipped: [], gaps, blindSpots: gaps.map(({ message }) => message) };
}
