/** What is done for a run between its last event and its report: reconciling, and deciding and making removals. */
import { chunks } from '../../model/collections.js';
import { type Gap, gap } from '../../model/gaps.js';
import { correction, revisionOf } from '../../model/rebuilding.js';
import { subjectId } from '../../model/ref.js';
import { factOfRemoval, Removal } from '../../model/removal.js';
import { standingOf, wasEverClaimed } from '../../model/standing.js';
import { lastSeenOf } from '../../model/statement.js';
import { saidBy, Subject } from '../../model/subject.js';
import { DAY, formatEventTime, fromMillis } from '../../model/time.js';
import { type RemovedJobs, usageOfRemoved, usersIn } from '../../model/usage.js';
import { progressCounter, type Stream, tapped, type Tell } from '../../runtime/streams.js';
import type { Task } from '../../runtime/waiting.js';
import { type CheckMove, withdrawalsOf } from '../catalog/results-log.js';
import { type Definition, type Deployment, takesSnapshots } from '../definition.js';
import { type Delivery, type Fact, recheckOf } from '../facts.js';
import { Outcomes } from '../outcomes.js';
import { Cause, type Decision, ResultRecord, type Run, RunEntry, RunState } from '../records.js';
import type { RunTarget } from '../sink.js';
import { type Survey, survey } from '../survey.js';
import { underCap } from './cap.js';
import { dropsInWaiting, hasRipeDrop, isWhole, reconciles, reportIdOf } from './state.js';
import { type Evidence, ProducerClocks, stillDue, sweep } from './sweep.js';
import { takeOver, takeOverAndRead } from './takeover.js';

const RECHECKS_PER_DELIVERY = 5000;

/** A batch that is no snapshot sweeps at most once per day of event time, as a sweep reads the whole catalog. */
export function needsDecision(
  run: Run,
  state: RunState,
  { definition, graceMs }: Pick<RunContext, 'definition' | 'graceMs'>,
): boolean {
  if (run.kind !== 'batch') return run.kind !== 'window';
  if (definition.source.crawls) return run.summary !== undefined && isWhole(run);
  if (run.decision || takesSnapshots(definition)) return true;
  const isSweepDue =
    (run.newestEventAt ?? -Infinity) >= (state.sweptAt ?? -Infinity) + DAY ||
    hasRipeDrop(state, Date.now() - graceMs, run);
  return definition.rules.cleanup.enabled && isWhole(run) && isSweepDue;
}

/**
 * The decision goes through the `runs` topic, where the first one for a run counts. So whoever carries it
 * out, be it after a crash or a takeover, carries out the same one.
 */
export async function decideAndCarryOut(id: string, context: RunContext): Promise<void> {
  const current = async (): Promise<Run | undefined> =>
    (await context.state()).runs.find((run) => run.id === id);
  let run = await current();
  if (run && !run.decision) {
    const decision = await decide(run, context);
    context.signal.throwIfAborted();
    await context.append({ type: 'decide', run: id, decision });
    run = await current();
  }
  if (run?.decision) await carryOut(id, run.decision, context);
}

/**
 * Compares the definition's subjects and results with its connection, sends the subjects that may differ through the
 * stages again, and gives what that leaves misplaced. Under new rules all subjects are sent, since the destinations
 * must see them again too.
 */
async function reconcile(run: Run, context: RunContext): Promise<Removal[]> {
  const { definition, target } = context;
  const cause: Cause = { definition: definition.name, run: run.id };
  const { doubted, removedUsers, outcomes } = await takeOverAndRead(run, context, async (all) => {
    const removedUsers = new RemovedUsers(definition.name);
    const subjects = tapped(all, (subject) => removedUsers.note(subject));
    const outcomes = new Outcomes();
    const doubted =
      target && !run.hasNewRules
        ? await target.findDoubted(subjects, cause, outcomes, context.tell)
        : await claimedIn(subjects, definition);
    return { doubted, removedUsers, outcomes };
  });

  // All are published before any is waited for, so that flows find their ends where this recheck puts them.
  const recheck: Cause = { ...cause, recheck: 'all' };
  await context.deliver(Array.from(chunks(doubted, RECHECKS_PER_DELIVERY), (ids) => recheckOf(ids, recheck)));
  await forgetUsage(removedUsers.all(), cause, context);
  if (!target) return [];

  // The results go straight to the connection. Put back into their topic, old ones could displace newer ones.
  const count = progressCounter(context.tell, (done) => `Compared ${done} quality results`);
  for await (const results of context.results(recheck)) {
    await target.restoreResults(results, outcomes);
    count(results.length);
  }
  await context.appendOutcomes(outcomes);
  // A subject that has an entity in a wrong place is always in doubt.
  return doubted.length > 0 ? target.findMisplaced(await survey(context.subjects(), definition)) : [];
}

async function claimedIn(subjects: Stream<Subject>, { name }: Definition): Promise<string[]> {
  const ids: string[] = [];
  for await (const subject of subjects) if (wasEverClaimed(subject, name)) ids.push(subjectId(subject.ref));
  return ids;
}

async function decide(run: Run, context: RunContext): Promise<Decision> {
  const { definition, target } = context;
  const approved = run.approved ?? [];
  const surveyOf = async (subjects: Stream<Subject>): Promise<Survey> =>
    survey(subjects, definition, await target?.systemFinder());
  const nothing: Decision = { removals: [], held: [], gaps: [] };
  if (run.kind === 'removal')
    return { ...nothing, removals: stillDue(approved, await surveyOf(context.subjects())) };

  const capped = async (removals: Removal[], surveyed: Survey): Promise<Decision> =>
    underCap({ run, removals, surveyed }, await context.state(), definition);
  if (run.summary) {
    const surveyed = await takeOverAndRead(run, context, surveyOf);
    return capped(definition.source.crawls?.removals(surveyed, run.summary) ?? [], surveyed);
  }

  // A change of the configuration opens a reconcile, which takes over. But the first sweep can come before it.
  if (!reconciles(run) && (await context.state()).sweptAt === undefined) await takeOver(run, context);
  const { snapshot, objection } = snapshotOf(run, await context.state(), definition);
  if (objection) return { ...nothing, gaps: [objection] };

  const misplaced = reconciles(run) ? await reconcile(run, context) : [];
  const ripeBefore = Date.now() - context.graceMs;
  // A job that looks stale, or a table that looks dropped, may have a newer event still in the topic.
  await context.catchUp();
  const surveyed = await surveyOf(context.subjects());
  if (run.kind === 'replay')
    return capped([...misplaced, ...stillDue(run.notInHistory ?? [], surveyed)], surveyed);

  // Read after the survey, so that it knows of every drop in it.
  const waiting = dropsInWaiting(await context.state(), ripeBefore, run);
  const subjectsOf = (drops: RunState['drops']): Set<string> => new Set(drops.map(({ subject }) => subject));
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
  { snapshotAt = -Infinity }: RunState,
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
async function carryOut(run: string, { removals }: Decision, context: RunContext): Promise<void> {
  if (removals.length === 0) return;
  const { definition, target } = context;
  const cause: Cause = { definition: definition.name, run };
  const dated = removals.filter(({ at }) => at !== undefined);
  const deliveries: Delivery[] = [];
  for (const some of chunks(dated, definition.rules.cleanup.batchSize)) {
    await context.record(run, some);
    deliveries.push({
      cause,
      facts: some.map((removal) => ({
        id: subjectId(removal.ref),
        ...factOfRemoval(removal, definition.name),
      })),
    });
  }
  await context.deliver(deliveries);
  const jobs = dated.filter(({ ref, parts }) => ref.type === 'job' && !parts);
  await forgetUsage(new Map(jobs.map(({ ref, at = 0 }) => [subjectId(ref), at])), cause, context);
  const ofChecks = removals.filter(({ runs }) => runs);
  for await (const results of ofChecks.length > 0 ? context.results(cause) : [])
    await context.publishResults(withdrawalsOf(results, ofChecks, cause));
  const outcomes = new Outcomes();
  await target?.removeMisplaced(removals, cause, outcomes);
  await context.appendOutcomes(outcomes);
}

/** Finds the removed jobs that some dataset still counts among its users. */
class RemovedUsers {
  private readonly users = new Set<string>();
  private readonly removedAt = new Map<string, number>();

  constructor(private readonly definition: string) {}

  note(subject: Subject): void {
    const { definition } = this;
    if (!wasEverClaimed(subject, definition)) return;
    const statements = saidBy(subject, [definition]);
    for (const user of usersIn(statements)) this.users.add(subjectId(user));
    if (subject.ref.type === 'job' && !standingOf(subject, definition))
      this.removedAt.set(subjectId(subject.ref), lastSeenOf(statements, 'removed'));
  }

  all(): RemovedJobs {
    return new Map([...this.removedAt].filter(([id]) => this.users.has(id)));
  }
}

/** Has datasets forget the jobs that were removed. */
async function forgetUsage(removed: RemovedJobs, cause: Cause, context: RunContext): Promise<void> {
  if (removed.size === 0) return;
  const { name } = context.definition;
  const facts: Fact[] = [];
  for await (const subject of context.subjects()) {
    const usage = usageOfRemoved(subject, name, removed);
    if (!usage) continue;
    const revision = Math.max(fromMillis(Date.now()), revisionOf(subject.statements) + 1);
    const statements = correction(name, usage.outdated, [usage.replacement], revision, usage.traces);
    facts.push({ id: subjectId(subject.ref), ref: subject.ref, statements });
  }
  if (facts.length > 0) await context.deliver([{ cause, facts }]);
}

/** Where a run is finished: on Kafka, or in one process for a preview. Each call returns once it has had its effect. */
export interface RunContext extends Task {
  definition: Definition;
  deployment: Deployment;
  /** The definition's connection. Absent if it has none, or if the run decides without it. */
  target?: RunTarget;
  graceMs: number;
  tell: Tell;
  /** The definition's run state, with all entries appended so far. */
  state: () => Promise<RunState>;
  append: (entry: RunEntry) => Promise<void>;
  appendOutcomes: (outcomes: Outcomes) => Promise<void>;
  /** Waits for the definition's events that have been sent so far. */
  catchUp: () => Promise<void>;
  subjects: () => Stream<Subject>;
  deliver: (deliveries: Delivery[]) => Promise<void>;
  /** The definition's quality results, put down to a new cause. */
  results: (cause: Cause) => Stream<ResultRecord[]>;
  publishResults: (results: ResultRecord[]) => Promise<void>;
  /** Gives the results of checks to the definitions that take those over. */
  copyResults: (moves: CheckMove[]) => Promise<void>;
  /** Keeps removals for good, so that a replay can apply them again. */
  record: (run: string, removals: Removal[]) => Promise<void>;
}
