/** What is done for a run between its last event and its report: reconciling, and deciding and making removals. */
import { type Definition, takesSnapshots } from '../definition.js';
import { chunks } from '../../model/collections.js';
import { type Gap, gap } from '../../model/gaps.js';
import { subjectId } from '../../model/ref.js';
import { factOfRemoval, type Removal } from '../../model/removal.js';
import { noEffects } from '../../model/report.js';

import type { Subject } from '../../model/subject.js';
import { DAY, formatEventTime, fromMillis } from '../../model/time.js';
import type { Task } from '../../runtime/waiting.js';
import type { Deployment } from '../deployment.js';
import { type Delivery, recheckOf } from '../facts.js';
import type { Cause, Decision, RunEntry } from '../records.js';
import type { EntityChange } from '../../sinks/blindata/tenant/changes.js';
import { Systems } from '../../sinks/blindata/resolve/systems.js';
import type { CheckMove } from '../catalog/results-log.js';
import type { Tenant } from '../../sinks/blindata/tenant/tenant.js';
import { type Book, dropsInWaiting, hasRipeDrop, isWhole, reconciles, reportIdOf, type Run } from './book.js';
import { underCap } from './cap.js';
import { crawlRemovals } from '../../sources/dataform/removals.js';
import { findMisplaced, releasesOf, removeEmptiedSystems } from '../../sinks/blindata/misplaced.js';
import { forgetUsage, removedUsersIn } from './removed-usage.js';
import { ProducerClocks } from './staleness.js';
import { type Evidence, stillDue, type Survey, survey, sweep } from './sweep.js';
import { takeOver } from './takeover.js';

/** Where a run is finished: on Kafka, or in one process for a preview. Each call returns once it has had its effect. */
export interface Workshop extends Task {
  definition: Definition;
  deployment: Deployment;
  /** Absent if the run is finished without Blindata. */
  tenant?: Tenant;
  graceMs: number;
  book: () => Promise<Book>;
  enter: (entry: RunEntry) => Promise<void>;
  /** Waits for the definition's events that have been sent so far. */
  catchUp: () => Promise<void>;
  subjects: () => AsyncIterable<Subject> | Iterable<Subject>;
  deliver: (deliveries: Delivery[]) => Promise<void>;
  release: (changes: EntityChange[]) => Promise<void>;
  /** Writes whatever Blindata lacks of the definition's quality results. */
  restoreResults: (cause: Cause) => Promise<void>;
  /** Deletes the quality results that the removals name. */
  withdrawResults: (removals: Removal[], cause: Cause) => Promise<void>;
  /** Gives the results of checks to the definitions that take those over. */
  copyResults: (moves: CheckMove[]) => Promise<void>;
  /** Keeps removals for good, so that a replay can apply them again. */
  record: (run: string, removals: Removal[]) => Promise<void>;
}

const RECHECKS_PER_DELIVERY = 5000;

/** A batch that is no snapshot sweeps at most once per day of event time, as a sweep reads the whole catalog. */
export function needsDecision(
  run: Run,
  book: Book,
  { definition, graceMs }: Pick<Workshop, 'definition' | 'graceMs'>,
): boolean {
  if (run.kind !== 'batch') return run.kind !== 'window';
  if (definition.dataform) return run.summary !== undefined && isWhole(run);
  if (run.decision || takesSnapshots(definition)) return true;
  const isSweepDue =
    (run.newestEventAt ?? -Infinity) >= (book.sweptAt ?? -Infinity) + DAY ||
    hasRipeDrop(book, Date.now() - graceMs, run);
  return definition.rules.cleanup.enabled && isWhole(run) && isSweepDue;
}

/**
 * The decision goes through the ledger, where the first one for a run counts. So whoever carries it
 * out, be it after a crash or a takeover, carries out the same one.
 */
export async function decideAndCarryOut(id: string, workshop: Workshop): Promise<void> {
  const current = async (): Promise<Run | undefined> =>
    (await workshop.book()).runs.find((run) => run.id === id);
  let run = await current();
  if (run && !run.decision) {
    const decision = await decide(run, workshop);
    workshop.signal.throwIfAborted();
    await workshop.enter({ type: 'decide', run: id, decision });
    run = await current();
  }
  if (run?.decision) await carryOut(id, run.decision, workshop);
}

/** Sends every subject and result of the definition through the stages again, and gives what that leaves misplaced. */
export async function reconcile(cause: Cause, workshop: Workshop): Promise<Removal[]> {
  const { definition, tenant } = workshop;
  const surveyed = await survey(
    workshop.subjects(),
    definition,
    tenant && (await new Systems(tenant, workshop).refresh()),
  );
  const recheck: Cause = { ...cause, recheck: 'all' };
  await workshop.deliver(
    Array.from(chunks([...surveyed.keys()], RECHECKS_PER_DELIVERY), (ids) => recheckOf(ids, recheck)),
  );
  await forgetUsage(removedUsersIn(surveyed), cause, workshop);
  if (!tenant) return [];
  await workshop.restoreResults(recheck);

  // The recheck may have created Systems.
  const systems = await new Systems(tenant, workshop).refresh();
  return findMisplaced(
    tenant.blindata(workshop),
    tenant,
    definition,
    await survey(workshop.subjects(), definition, systems),
    systems,
  );
}

async function decide(run: Run, workshop: Workshop): Promise<Decision> {
  const { definition, tenant } = workshop;
  const approved = run.approved ?? [];
  const surveyNow = async (): Promise<Survey> =>
    survey(workshop.subjects(), definition, tenant && (await new Systems(tenant, workshop).all()));
  const nothing: Decision = { removals: [], held: [], gaps: [] };
  if (run.kind === 'removal') return { ...nothing, removals: stillDue(approved, await surveyNow()) };

  await takeOver(run, workshop);
  const capped = async (removals: Removal[], surveyed: Survey): Promise<Decision> =>
    underCap({ run, removals, surveyed }, await workshop.book(), definition);
  if (run.summary) {
    const surveyed = await surveyNow();
    return capped(crawlRemovals(surveyed, run.summary), surveyed);
  }

  const { snapshot, objection } = snapshotOf(run, await workshop.book(), definition);
  if (objection) return { ...nothing, gaps: [objection] };

  const misplaced = reconciles(run)
    ? await reconcile({ definition: definition.name, run: run.id }, workshop)
    : [];
  const ripeBefore = Date.now() - workshop.graceMs;
  // A job that looks stale, or a table that looks dropped, may have a newer event still in the topic.
  await workshop.catchUp();
  const surveyed = await surveyNow();
  if (run.kind === 'replay')
    return capped([...misplaced, ...stillDue(run.notInHistory ?? [], surveyed)], surveyed);

  // Read after the survey, so that it knows of every drop in it.
  const waiting = dropsInWaiting(await workshop.book(), ripeBefore, run);
  const subjectsOf = (drops: Book['drops']): Set<string> => new Set(drops.map(({ subject }) => subject));
  const clocks = new ProducerClocks(surveyed, fromMillis(Date.now()));
  const swept = sweep(surveyed, definition, {
    clocks,
    snapshot,
    inGrace: subjectsOf(waiting.filter((drop) => !drop.isUnproven)),
    unproven: subjectsOf(waiting.filter((drop) => drop.isUnproven)),
  });
  return {
    ...(await capped([...misplaced, ...swept], surveyed)),
    snapshotAt: snapshot?.at,
    sweptAt: Number.isFinite(clocks.newest) ? clocks.newest : undefined,
    ripeBefore,
  };
}

function snapshotOf(
  run: Run,
  { snapshotAt = -Infinity }: Book,
  definition: Definition,
): Pick<Evidence, 'snapshot'> & { objection?: Gap } {
  if (run.kind !== 'batch' || !takesSnapshots(definition)) return {};
  const { accepted, size, newestEventAt: at, members = [] } = run;
  const objection = (reason: string): { objection: Gap } => ({
    objection: gap('SNAPSHOT_NOT_APPLIED', reportIdOf(run), reason),
  });
  if (!isWhole(run) || at === undefined)
    return objection(
      accepted === size
        ? 'Some of its facts could not be processed'
        : `Only ${accepted} of ${size ?? 'its'} events were accepted`,
    );
  // A last snapshot from the future had a wrong clock, and must not outrank all that follow.
  if (at < snapshotAt && snapshotAt <= fromMillis(Date.now()) + DAY)
    return objection(`It is dated ${formatEventTime(at)}, and the last one ${formatEventTime(snapshotAt)}`);
  const namesAllDatasets = !run.effects.gaps.some(
    ({ code }) => code === 'INVALID_DATASET' || code === 'INVALID_FACET',
  );
  return { snapshot: { at, members, namesAllDatasets } };
}

/** Every step can be taken twice. */
async function carryOut(run: string, { removals }: Decision, workshop: Workshop): Promise<void> {
  if (removals.length === 0) return;
  const { definition, tenant } = workshop;
  const cause: Cause = { definition: definition.name, run };
  const dated = removals.filter(({ at }) => at !== undefined);
  const deliveries: Delivery[] = [];
  for (const some of chunks(dated, definition.rules.cleanup.batchSize)) {
    await workshop.record(run, some);
    deliveries.push({
      cause,
      facts: some.map((removal) => ({
        id: subjectId(removal.ref),
        ...factOfRemoval(removal, definition.name),
      })),
    });
  }
  await workshop.deliver(deliveries);
  const jobs = dated.filter(({ ref, parts }) => ref.type === 'job' && !parts);
  await forgetUsage(new Map(jobs.map(({ ref, at = 0 }) => [subjectId(ref), at])), cause, workshop);
  if (tenant) await workshop.release(releasesOf(removals, tenant, definition, cause));
  const ofChecks = removals.filter(({ runs }) => runs);
  if (ofChecks.length > 0) await workshop.withdrawResults(ofChecks, cause);
  if (!tenant) return;

  const effects = noEffects();
  effects.objects.systems.removed = await removeEmptiedSystems(
    tenant.blindata(workshop),
    definition,
    removals,
  );
  if (effects.objects.systems.removed === 0) return;
  await new Systems(tenant, workshop).refresh();
  await workshop.enter({ type: 'effects', run, effects });
}
