import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { isLive } from '../../engine/definition.js';
import type { RunTarget } from '../../engine/sink.js';
import type { Gap } from '../../model/gaps.js';
import type { EventTime } from '../../model/time.js';
import type { Task } from '../../runtime/waiting.js';
import { reportProgress } from '../../runtime/watchdog.js';
import type { DataformDefinition } from './analysis/configuration.js';
import { fieldsOf } from './analysis/fields.js';
import { tableRef } from './analysis/action.js';
import { CrawlPlan, summarize } from './analysis/plan.js';
import type { Compilation, Reading, TableLookup } from './analysis/reading.js';
import type { CrawlItem, CrawlRecord } from './analysis/records.js';
import { inDataOrder, type Step, stepsOf } from './analysis/steps.js';

/** Google Cloud, or a project compiled here. */
export interface CrawlInput {
  readDataform: () => Promise<Reading>;
  readTables?: (names: readonly string[]) => Promise<Map<string, TableLookup>>;
}

export interface CrawlContext extends Task {
  definition: DataformDefinition;
  /** When the crawl begins. It is the time of all that it finds. */
  at: EventTime;
  /** The definition's connection. A dry run has none. */
  target?: Pick<RunTarget, 'missingPins' | 'storedColumns'>;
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
const ACTIONS_PER_TURN = 20;

/** Reads everything before it gives a record, so each record can say whether its environment was read whole. */
export async function crawl(source: CrawlInput, context: CrawlContext): Promise<Crawl> {
  const { definition, target, at, tell, log, signal } = context;
  const { capabilities } = definition.dataform;
  const pins = (await target?.missingPins()) ?? [];
  const reading = pins.length > 0 ? nothingRead(pins) : await source.readDataform();
  for (const { code, subject, message } of reading.gaps.slice(0, GAPS_TOLD))
    tell(`${code} ${subject}: ${message}`);

  let turns = 0;
  const takeTurns = async (): Promise<void> => {
    if ((turns += 1) % ACTIONS_PER_TURN === 0) await setImmediate();
    reportProgress();
    signal.throwIfAborted();
  };
  const steps: Step[] = [];
  for (const compilation of reading.compilations) {
    const stepOf = stepsOf(compilation);
    for (const action of compilation.actions) {
      steps.push(stepOf(action));
      await takeTurns();
    }
  }

  const plan = new CrawlPlan(steps, capabilities);
  tell(`Found ${steps.length} actions on ${plan.tables.length} tables`);
  if (capabilities.bigQueryMetadata && source.readTables)
    plan.addMetadata(await source.readTables(plan.tables));
  if (capabilities.columnLineage) {
    const tables = plan.tablesWithoutColumns;
    const stored = await target?.storedColumns(
      tables.map((table) => ({ ref: tableRef(table), isBuilt: plan.isWritten(table) })),
    );
    stored?.forEach((columns, index) => plan.addColumns(tables[index] as string, fieldsOf(columns)));
    for (const step of inDataOrder(steps)) {
      plan.inferColumns(step);
      await takeTurns();
    }
  }

  const assessment = plan.assess(reading);
  const summary = summarize(reading, assessment.complete, definition.dataform, at);
  if (summary.cleanupSkipped) log.info(`Cleanup skipped: ${summary.cleanupSkipped}`);
  const id = randomUUID();
  const size = plan.tables.length + steps.length + 1;
  const dryRun = !isLive(definition);
  let index = 0;
  const numbered = (item: CrawlItem): CrawlRecord => ({ crawl: id, at, dryRun, size, index: index++, item });
  function* records(): Generator<CrawlRecord> {
    for (const table of plan.tables) yield numbered(plan.tableItem(table, assessment));
    for (const step of steps) yield numbered(plan.actionItem(step, assessment));
    yield numbered({ type: 'closing', summary, gaps: reading.gaps.slice(0, GAPS_LISTED) });
  }
  return { id, size, compilations: reading.compilations, gaps: reading.gaps, records: records() };
}

/** The reading of a crawl that has to stop at once. */
function nothingRead(gaps: Gap[]): Reading {
  return { compilations: [], skipped: [], gaps, blindSpots: gaps.map(({ message }) => message) };
}
