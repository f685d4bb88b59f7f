/** Drives the state machine of `state.ts`. Each step is an entry in the `runs` topic, so a successor goes on where this member stopped. */
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Subscription } from '../../clients/kafka/consumer.js';
import { getOrAdd } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { FORMAT_VERSION } from '../../model/format.js';
import { messageOf } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import { progressCounter, tapped } from '../../runtime/streams.js';
import { retry, sleep, type Task, until, untilAborted } from '../../runtime/waiting.js';
import { CatalogLog } from '../catalog/log.js';
import { copyResults, publishResults, readResults } from '../catalog/results-log.js';
import { attempt, type Failure, faultGap } from '../dead-letters/guard.js';
import { decidesAlone, type Definition } from '../definition.js';
import type { Engine } from '../engine.js';
import { TagCarrier } from '../inheritance/carrier.js';
import { Outcomes } from '../outcomes.js';
import { type Cause, type Run, RunEntry, type RunState } from '../records.js';
import type { RunTarget } from '../sink.js';
import { subscribe } from '../stages/subscribe.js';
import type { Topics } from '../topics.js';
import { decideAndCarryOut, needsDecision, type RunContext } from './decide.js';
import { tellProgress } from './latest-progress.js';
import { countFromZero, countReport } from './reports.js';
import { hasRipeDrop, reconciles } from './state.js';
import { RunStore } from './store.js';
import { isTakeoverDue } from './takeover.js';

const TICK_MS = 100;
const MAINTENANCE_TICK_MS = 1000;
/** A sweep reads the whole catalog, so a steady stream of DROPs must not open one after another. */
const SWEEP_INTERVAL_MS = 60_000;
const ATTEMPTS_PER_FAULT = 4;
/** The sweep that met a fault is still due, and would otherwise be opened again at once. */
const REST_AFTER_FAULT_MS = 600_000;

/** The rules that apply to what is already in the catalog topic. */
const PLACING_RULES = [
  'allowedJobNamespaces',
  'storeSourceCode',
  'processLayer',
  'includeJobsWithoutDatasets',
  'includeIndirect',
  'lineageReplacement',
  'openLineageSystem',
  'jobSystems',
  'namespaceMappings',
  'systemPolicies',
] as const;

/** Definitions are renamed only between two starts, so a process asks once for each whether it has a predecessor. */
const checkedForTakeover = new WeakSet<Definition>();

/**
 * Whoever owns a partition of `runs` coordinates the runs of the definitions in it. It opens sweeps and
 * reconciles when they are due, seals a run whose time is up, waits until every stage is past it,
 * has its removals decided and made, has sensitive tags carried on, and appends the close that gives the report.
 */
export class RunCoordinator {
  private assignment: RunAssignment;
  /** The runs that end without waiting for their time to be up. */
  private hurried: string[] = [];
  /** By definition: until when no sweep or reconcile is opened. */
  private readonly restsUntil = new Map<string, number>();
  private readonly tags: TagCarrier;

  constructor(
    private readonly engine: Engine,
    private readonly task: Task,
  ) {
    this.assignment = new RunAssignment(engine.topics);
    this.tags = new TagCarrier(engine, task);
    countFromZero(engine.config.definitions);
  }

  /** Those of the partitions that it owns now. */
  states(): Promise<RunState[]> {
    return this.assignment.states();
  }

  subscription(): Subscription {
    return subscribe(this.engine, {
      stage: this.engine.progress.runs,
      input: this.engine.topics.runs,
      concurrency: 4,
      onAssigned: (partitions) => {
        this.assignment.end();
        this.assignment = new RunAssignment(this.engine.topics, partitions);
      },
      onSetAside: (failure) => this.passOver(failure),
      handle: async ({ partition, received, log }) => {
        const reports = await this.assignment.withStore(partition, (reducer) => reducer.advance(received));
        for (const report of reports) {
          countReport(report);
          const { id, definition, kind, status, dryRun, events } = report;
          log.info({ run: id, definition, kind, status, dryRun, events }, 'Run finished');
        }
      },
    });
  }

  async run(): Promise<void> {
    let scheduledAt = 0;
    const tick = async (): Promise<void> => {
      const { assignment } = this;
      for (const state of await assignment.states())
        for (const run of state.runs) this.advance(assignment, state, run);
      if (!assignment.partitions || Date.now() < scheduledAt + MAINTENANCE_TICK_MS) return;
      scheduledAt = Date.now();
      void this.scheduleAll(assignment);
    };
    await untilAborted(this.task.signal, async () => {
      for (;;) {
        await retry(tick, this.task);
        await sleep(TICK_MS, this.task.signal);
      }
    });
  }

  /** Ends the open windows now, and resolves once they and all that is due have reports. A batch that awaits events stays open. */
  async finishOpenRuns(): Promise<void> {
    const { signal } = this.task;
    const openRuns = async (): Promise<string[]> => {
      await until(() => this.assignment.partitions !== undefined, signal);
      const runs = (await retry(() => this.assignment.states(), this.task)).flatMap((state) => state.runs);
      return runs.filter(({ kind, isSealed }) => kind === 'window' || isSealed).map(({ id }) => id);
    };
    const finish = async (): Promise<void> => {
      this.hurried = await openRuns();
      await until(async () => !(await openRuns()).some((id) => this.hurried.includes(id)), signal);
    };
    await finish();
    // The first call may only join a round that began too early.
    await this.scheduleAll(this.assignment).then(() => this.scheduleAll(this.assignment));
    await finish();
  }

  private async passOver({ record, hasCrashed }: Failure): Promise<void> {
    const { runs } = this.engine.topics;
    const decoded = await attempt(
      () => Promise.resolve(hasCrashed ? undefined : runs.decode(record)),
      this.task,
    );
    const value = 'result' in decoded ? decoded.result : undefined;
    await this.assignment.withStore(record.partition, (reducer) => reducer.passOver(record.offset, value));
  }

  /** A fault of ours ends the work, and is reported. A later run decides anew on what is then due. */
  private async despiteFaults(
    cause: Cause & { definition: string },
    subject: string,
    work: () => Promise<void>,
    task: Task,
  ): Promise<void> {
    const outcome = await attempt(work, task, ATTEMPTS_PER_FAULT);
    if ('result' in outcome) return;
    this.restsUntil.set(cause.definition, Date.now() + REST_AFTER_FAULT_MS);
    const outcomes = new Outcomes();
    outcomes.report([cause], faultGap(subject, outcome.fault, task));
    await this.engine.appendOutcomes(outcomes);
  }

  private advance(assignment: RunAssignment, state: RunState, run: Run): void {
    const step = run.isSealed ? 'close' : this.isDue(state, run) && 'seal';
    if (!step) return;
    const { definition, dryRun } = state;
    const log = this.task.log.child({ definition, run: run.id });
    void assignment.pursue(JSON.stringify([definition, dryRun, run.id, step]), log, async (task) => {
      const { progress } = this.engine;
      const finish = (): Promise<void> => this.finish(assignment, state, run, task);
      if (step === 'close' && !dryRun)
        await this.despiteFaults(causeOf(definition, run), 'deciding and making removals', finish, task);
      await this.engine.append(state, { type: step, run: run.id });
      // Until the state shows the step, the next tick would take it again.
      await progress.passed([progress.runs], task);
    });
  }

  private async finish(
    assignment: RunAssignment,
    { definition: name }: RunState,
    run: Run,
    task: Task,
  ): Promise<void> {
    const { engine } = this;
    const { progress } = engine;
    const definition = engine.liveDefinitions.find((one) => one.name === name);
    if (!definition) return progress.merged(task);
    const target = engine.targetOf(definition, task);
    const deciding = decidesAlone(definition) && !reconciles(run) ? undefined : target;
    await (deciding?.flushed() ?? progress.merged(task));
    if (run.kind !== 'window')
      await this.decide(assignment, run, this.contextOf(assignment, definition, deciding, task));
    await this.tags.carry(causeOf(name, run));
    task.signal.throwIfAborted();
    // The report counts the connection's writes. The wait for them is outside the lock, which the next run needs.
    if (!deciding || this.tags.isInUse) await target?.flushed();
  }

  /** With no `target`, the run waits for nothing beyond merge. */
  private contextOf(
    assignment: RunAssignment,
    definition: Definition,
    target: RunTarget | undefined,
    task: Task,
  ): RunContext {
    const { engine } = this;
    const { topics, progress } = engine;
    const { name } = definition;
    const tell = (step: string): void => tellProgress(engine.redis, name, step, task.log);
    return {
      ...task,
      tell,
      definition,
      deployment: engine.identity,
      target,
      graceMs: definition.removalGraceSeconds * 1000,
      subjects() {
        const count = progressCounter(tell, (done) => `Read ${done} subjects from the catalog topic`);
        return tapped(new CatalogLog(topics.catalog).scan(task.signal), () => count());
      },
      results: (cause) => readResults(topics.results, name, cause),
      append: (entry) => engine.append({ definition: name, dryRun: false }, entry),
      appendOutcomes: (outcomes) => engine.appendOutcomes(outcomes),
      copyResults: (moves) => copyResults(topics.results, moves),
      async state() {
        await progress.passed([progress.merge, progress.runs], task);
        return assignment.stateOf(definition);
      },
      async catchUp() {
        await progress.passed(progress.sourceInputs(definition), task);
        await (target?.entitiesWritten() ?? progress.merged(task));
      },
      async deliver(deliveries) {
        await engine.facts.publish(deliveries);
        await (target?.flushed() ?? progress.merged(task));
      },
      async publishResults(results) {
        await publishResults(topics.results, results);
        if (results.length > 0) await target?.flushed();
      },
      async record(run, removals) {
        await topics.removals.publish([{ key: name, value: { definition: name, run, removals } }]);
      },
    };
  }

  private async decide(assignment: RunAssignment, run: Run, context: RunContext): Promise<void> {
    const { definition, log, signal } = context;
    // The state may have been loaded anew, and knows by now whether any facts of the run were set aside.
    const state = await context.state();
    if (!needsDecision(state.runs.find(({ id }) => id === run.id) ?? run, state, context)) return;

    const lock = assignment.lockOf(definition);
    if (lock.activeCount > 0)
      log.info('OpenLineage run skipped: another run holds the lock; re-run requested');
    try {
      await lock(decideAndCarryOut, run.id, context);
    } catch (error) {
      if (signal.aborted && !this.task.signal.aborted)
        log.info('OpenLineage run stopped: the inbox lock was taken over');
      throw error;
    }
  }

  private isDue({ definition: name }: RunState, { id, kind, startedAt }: Run): boolean {
    const definition = this.engine.config.definitions.find((one) => one.name === name);
    if (!definition || this.hurried.includes(id)) return true;
    const seconds =
      kind === 'window' ? definition.runWindowSeconds : definition.rules.limits.lockStaleMinutes * 60;
    return Date.now() >= startedAt + seconds * 1000;
  }

  private async scheduleAll(assignment: RunAssignment): Promise<void> {
    const owned = this.engine.liveDefinitions.filter(
      (definition) =>
        assignment.owns(definition) && Date.now() >= (this.restsUntil.get(definition.name) ?? 0),
    );
    await Promise.all(
      owned.map((definition) =>
        assignment.pursue(definition.name, this.task.log.child({ definition: definition.name }), (task) => {
          const stateNow = (): Promise<RunState> => assignment.stateOf(definition);
          const context = this.contextOf(
            assignment,
            definition,
            this.engine.targetOf(definition, task),
            task,
          );
          const schedule = (): Promise<void> =>
            scheduleMaintenance(context, stateNow, this.engine.config.sensitiveTags);
          return this.despiteFaults({ definition: definition.name }, 'scheduling', schedule, task);
        }),
      ),
    );
  }
}

/** A window is not named. The state forgets it once it has closed, so a late effect with its id would open a batch. */
function causeOf(definition: string, { id, kind }: Run): Cause & { definition: string } {
  return { definition, run: kind === 'window' ? undefined : id };
}

/** What a member holds of the `runs` topic between two rebalances. */
class RunAssignment {
  private readonly stores = new Map<number, Promise<RunStore>>();
  private readonly locks = new Map<string, LimitFunction>();
  private readonly underWay = new Map<string, Promise<void>>();
  private readonly ending = new AbortController();

  /** With no list of partitions, the member is not in the group. */
  constructor(
    private readonly topics: Topics,
    readonly partitions?: number[],
  ) {
    setMaxListeners(0, this.ending.signal);
  }

  end(): void {
    this.ending.abort();
  }

  owns(definition: Definition): boolean {
    return this.partitions?.includes(this.partitionOf(definition)) ?? false;
  }

  /** A definition's runs decide on removals one at a time. */
  lockOf({ name }: Definition): LimitFunction {
    return getOrAdd(this.locks, name, () => pLimit(1));
  }

  /** Tries the work until it succeeds or the assignment ends. Work of the same name that is under way is joined instead. */
  pursue(name: string, log: Log, work: (task: Task) => Promise<void>): Promise<void> {
    const task = { signal: this.ending.signal, log };
    return getOrAdd(this.underWay, name, () =>
      retry(() => work(task), task)
        .catch((error: unknown) => {
          if (!task.signal.aborted) log.error({ error: messageOf(error) }, 'Could not keep the run');
        })
        .finally(() => this.underWay.delete(name)),
    );
  }

  async stateOf(definition: Definition): Promise<RunState> {
    const { reducer } = await this.storeOf(this.partitionOf(definition));
    return reducer.stateOf({ definition: definition.name, dryRun: false });
  }

  async states(): Promise<RunState[]> {
    const kept = await Promise.all((this.partitions ?? []).map((partition) => this.storeOf(partition)));
    return kept.flatMap(({ reducer }) => reducer.states);
  }

  /** After a failure the reducer may be ahead of its checkpoint, so it is loaded anew. */
  async withStore<T>(partition: number, use: (reducer: RunStore) => Promise<T> | T): Promise<T> {
    try {
      return await use(await getOrAdd(this.stores, partition, () => RunStore.load(this.topics, partition)));
    } catch (error) {
      this.stores.delete(partition);
      throw error;
    }
  }

  private storeOf(partition: number): Promise<RunStore> {
    return this.withStore(partition, (reducer) => reducer);
  }

  private partitionOf({ name }: Definition): number {
    return this.topics.runs.topic.partitionOf(name);
  }
}

/** Opens the sweep or the reconcile that is due, and waits until the state shows it. `stateNow` does not wait for the topic. */
async function scheduleMaintenance(
  context: RunContext,
  stateNow: () => Promise<RunState>,
  sensitiveTags: readonly string[],
): Promise<void> {
  const { definition, target } = context;
  const open = async (dueIn: (state: RunState) => RunEntry | undefined): Promise<void> => {
    const entry = dueIn(await stateNow()) && dueIn(await context.state());
    if (entry) await context.append(entry).then(context.state);
  };
  // The connection may be down, so this comes before it is asked for its fingerprint.
  if (decidesAlone(definition)) await open((state) => dueSweep(state, definition));
  const fingerprint = fingerprintOf(definition, sensitiveTags, await target?.fingerprint());
  if (!checkedForTakeover.has(definition)) {
    if (await isTakeoverDue(context, !(await stateNow()).reconciled))
      await open(() => ({ type: 'open', run: randomUUID(), kind: 'reconcile', fingerprint }));
    checkedForTakeover.add(definition);
  }
  await open((state) => dueEntry(state, definition, fingerprint));
}

function dueEntry(state: RunState, definition: Definition, fingerprint: string): RunEntry | undefined {
  const { reconciled, runs } = state;
  if (!reconciled) return { type: 'baseline', fingerprint };
  if (runs.some(({ kind }) => kind === 'sweep' || kind === 'reconcile')) return undefined;
  const isOld = Date.now() >= reconciled.at + definition.reconcileEveryHours * 3_600_000;
  return isOld || reconciled.fingerprint !== fingerprint
    ? { type: 'open', run: randomUUID(), kind: 'reconcile', fingerprint }
    : dueSweep(state, definition);
}

function dueSweep(state: RunState, { removalGraceSeconds }: Definition): RunEntry | undefined {
  // A sweep that has decided may stay open for as long as the connection is down.
  const isUnderWay = state.runs.some(({ kind, decision }) => kind === 'sweep' && !decision);
  const graceMs = removalGraceSeconds * 1000;
  const ripeBefore = Date.now() - graceMs;
  const isTooSoon = ripeBefore - (state.ripeBefore ?? -Infinity) < Math.min(graceMs, SWEEP_INTERVAL_MS);
  return !isUnderWay && !isTooSoon && hasRipeDrop(state, ripeBefore)
    ? { type: 'open', run: randomUUID(), kind: 'sweep' }
    : undefined;
}

/** Changes when a rule, the sensitive tags, the format version or the connection's own fingerprint does. */
function fingerprintOf(
  { uuid, rules, actions, bigQuery }: Definition,
  sensitiveTags: readonly string[],
  ofTarget: unknown,
): string {
  const placing = PLACING_RULES.map((key) => rules[key]);
  const ofCrawls = [bigQuery, actions?.scope, actions?.bucketPattern];
  return digest([FORMAT_VERSION, uuid, placing, ofCrawls, rules.cleanup.enabled, sensitiveTags, ofTarget]);
}
