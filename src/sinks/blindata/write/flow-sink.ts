import type { QualifiedName } from '../../../model/names/matching.js';
import { type Blindata, collect, Refusal, type UploadResult } from '../client/blindata.js';
import type { Flow, FlowRow } from '../client/objects.js';
import { policyFor } from '../../../engine/definition.js';
import { chunks, distinctBy, getOrAdd } from '../../../model/collections.js';
import { digest } from '../../../model/digest.js';
import { type Gap, gap } from '../../../model/gaps.js';
import { refLabel } from '../../../model/ref.js';
import type { Outcome } from '../../../model/report.js';
import { inParallel, retryOutages } from '../../../runtime/waiting.js';
import { isEcho, latest } from '../../../engine/outcomes.js';
import type { FlowsChange } from '../tenant/changes.js';
import type { Tenant } from '../tenant/tenant.js';
import { claimantOf } from '../tenant/claims.js';
import { type FirstLoad, mayHaveOtherWriter } from './first-load.js';
import { releaseFlow, wholeFlows } from './stored-flows.js';
import { type DependentContext, Ends } from './ends.js';
import { parseFlowName, partsOfOwner } from '../tenant/flow-names.js';
import {
  differenceOf,
  type FlowDifference,
  type FlowPlan,
  type PlannedFlow,
  planFlows,
  revisedFlow,
} from './flow-plan.js';
import { withFittingTexts } from './long-texts.js';
import { WRITE_CACHE_SECONDS } from './write-cache.js';
import { looksTheSame } from '../tenant/stamps.js';
import { writeStatements } from './statement-sink.js';
import { type UploadFailure, uploadAroundRefusals } from './upload.js';

/** Makes one tenant hold exactly the flows of each job or action, and an action's query statement. */
export async function writeFlows(
  batch: readonly FlowsChange[],
  tenant: Tenant,
  context: DependentContext,
  firstLoad?: FirstLoad,
): Promise<void> {
  const changes = latest(batch, ({ scope, action }) => action?.owner ?? scope);
  await new FlowWriter(tenant, context, firstLoad).write(changes);
}

interface Addition {
  row: FlowRow;
  change: FlowsChange;
}

class FlowWriter {
  private readonly blindata: Blindata;
  /** How many of each change's flows were stored and in order before any was written. */
  private readonly found = new Map<FlowsChange, number>();
  /** What Blindata said of an upload that it did not take whole. */
  private readonly doubts = new Map<FlowsChange, UploadFailure<Addition>>();
  private readonly refused = new Set<FlowsChange>();
  /** The hashes of the scopes that now hold all their flows. */
  private readonly written: [key: string, hash: string][] = [];

  constructor(
    private readonly tenant: Tenant,
    private readonly context: DependentContext,
    private readonly firstLoad: FirstLoad | undefined,
  ) {
    this.blindata = tenant.blindata(context);
  }

  async write(changes: FlowsChange[]): Promise<void> {
    await this.lookForFirstLoad(changes);
    const ends = new Ends(this.tenant, this.context, (change: FlowsChange, cacheEntryOf) =>
      planFlows(change, cacheEntryOf, claimantOf(this.tenant, [change.definition], change.predecessors)),
    );
    const allPlans = await ends.plan(changes);
    await writeStatements(allPlans, this.tenant, this.context, this.firstLoad?.statements);
    const plans = await this.withoutKnown(allPlans);
    // The hashes are deleted first. If the process died during the write, an old hash could hide a later change.
    await this.tenant.cache.delete(plans.map((plan) => this.keyOf(plan)));
    await this.synchronize(plans);

    const isDoubted = ({ change }: FlowPlan): boolean => this.doubts.has(change);
    const settled = plans.filter((plan) => !isDoubted(plan));
    const retried = await ends.replan(plans.filter(isDoubted));
    this.doubts.clear();
    await this.synchronize(retried);

    await this.each([...settled, ...retried], (plan) => this.conclude(plan, ends.failureOf(plan)));
    await this.tenant.cache.set(this.written, WRITE_CACHE_SECONDS);
  }

  /** Runs before the wait for the flows' ends, and so before any instance can have written one of these flows. */
  private async lookForFirstLoad(changes: FlowsChange[]): Promise<void> {
    if (!this.firstLoad) return;
    const { flows, statements } = this.firstLoad;
    const hasActions = changes.some(({ action }) => action);
    if (flows.hasLooked && (statements.hasLooked || !hasActions)) return;
    const hashes = await this.tenant.cache.get<string>(changes.map((change) => this.keyOf({ change })));
    if (!hashes.includes(undefined)) return;
    await flows.look(this.blindata.flows);
    if (hasActions) await statements.look(this.blindata.statements);
  }

  private async withoutKnown(plans: FlowPlan[]): Promise<FlowPlan[]> {
    const hashes = await this.tenant.cache.get<string>(plans.map((plan) => this.keyOf(plan)));
    return plans.filter(({ change, flows, missing }, index) => {
      const isKnown =
        hashes[index] !== undefined &&
        hashes[index] === digest(flows) &&
        missing.size === 0 &&
        !change.causes.some(({ recheck }) => recheck === 'all');
      if (isKnown) this.count(change, 'unchanged', flows.length);
      return !isKnown;
    });
  }

  /** After an outage an upload may or may not have happened, so the scopes that it touched are read again. */
  private async synchronize(plans: FlowPlan[]): Promise<void> {
    const pending = new Set(plans);
    const attempt = async (): Promise<void> => {
      const differences = await this.each([...pending], async (plan) => ({
        plan,
        ...(await this.differenceOf(plan)),
      }));
      await this.each(differences, ({ plan, displace }) =>
        this.releaseAll(plan, displace, { isNameNeeded: true }),
      );
      await this.upload(
        differences.flatMap(({ plan, add }) => add.map(({ row }) => ({ row, change: plan.change }))),
      );
      // Old flows go last, so that the graph is never cut in between.
      await this.each(differences, async ({ plan, revise, release }) => {
        for (const { uuid, planned } of revise)
          await this.unlessRefused(plan.change, () => this.revise(uuid, planned, plan));
        await this.releaseAll(plan, release);
        pending.delete(plan);
      });
    };
    await retryOutages(attempt, this.context);
  }

  private async differenceOf(plan: FlowPlan): Promise<FlowDifference> {
    const { change, flows } = plan;
    const stored = await this.storedFlows(plan)
      .then((listed) => wholeFlows(this.blindata, listed))
      .catch((error: unknown) => this.refuseFor(change, error));
    if (!stored) {
      this.found.set(change, flows.length);
      return differenceOf({ ...plan, flows: [] }, []);
    }
    const difference = differenceOf(plan, stored);
    getOrAdd(this.found, change, () => {
      this.count(change, 'unchanged', difference.unchanged);
      return flows.length - difference.add.length;
    });
    return difference;
  }

  /** All actions share their scopes, so listing those for each would take time in the square of their number. */
  private async storedFlows(plan: FlowPlan): Promise<Flow[]> {
    const { flows } = this.blindata;
    const { change, targets } = plan;
    const { scope, action, subject } = change;
    // An action's flows under any definition are looked for, so it is the subject that must be untouched.
    if ((await this.firstLoad?.flows.take(action ? subject : scope)) && !mayHaveOtherWriter(plan)) return [];
    if (!action) return collect(flows.list({ scope }));
    // The action's flows under any definition, and those that a person may have renamed.
    const isOwn = (flow: Flow): boolean => {
      const owner = parseFlowName(flow.name)?.owner;
      // The definition's own flows count in any scope, since its scope or bucket may have changed.
      if (owner === action.owner) return true;
      const isOfAction = !owner || partsOfOwner(owner).action === partsOfOwner(action.owner).action;
      return isOfAction && (flow.scope === scope || flow.scope === action.bucket);
    };
    const found: Flow[][] = [];
    for (const toEntity of targets) found.push(await collect(flows.list({ toEntity }), isOwn));
    return distinctBy(found.flat(), ({ uuid }) => uuid);
  }

  private async upload(additions: Addition[]): Promise<void> {
    await this.each([...chunks(additions, this.tenant.uploadRows)], async (some) => {
      for (const failure of await uploadAroundRefusals(some, (rows) => this.send(rows)))
        for (const { change } of failure.rows) this.doubts.set(change, failure);
    });
  }

  /** Only a row that is sent alone can be blamed for the length of its description. */
  private send(additions: readonly Addition[]): Promise<UploadResult> {
    const [only] = additions;
    return only && additions.length === 1
      ? this.withDescription(only.change, only.row, (row) => this.blindata.uploadFlows([row]))
      : this.blindata.uploadFlows(additions.map(({ row }) => row));
  }

  /** The description must be one of ours, as it may be shortened. */
  private withDescription<T extends Flow | FlowRow, R>(
    { scope, causes }: FlowsChange,
    flow: T,
    write: (flow: T) => Promise<R>,
  ): Promise<R> {
    return withFittingTexts(this.tenant, {
      subject: scope,
      report: (shortened) => this.context.outcomes.report(causes, shortened),
      attempt: (fit) =>
        write({ ...flow, description: fit('flow description', flow.description ?? undefined) }),
    });
  }

  /** An upload does not say reliably which rows it dropped, so a doubted scope is read once more. */
  private async conclude(plan: FlowPlan, endFailure: Gap | undefined): Promise<void> {
    const { change, flows, missing } = plan;
    const doubt = this.doubts.get(change);
    const discarded = doubt === undefined ? 0 : (await this.differenceOf(plan)).add.length;
    this.count(change, 'created', Math.max(0, flows.length - discarded - (this.found.get(change) ?? 0)));
    const isWhole = discarded + missing.size === 0 && !this.refused.has(change);
    if (isWhole) this.written.push([this.keyOf(plan), digest(flows)]);
    if (isEcho(change)) return;
    if (doubt && discarded > 0) {
      const message = `${discarded} of ${flows.length} flows were discarded: ${doubt.message}`;
      this.context.refuse(change, gap(doubt.code, change.scope, message));
    } else if (endFailure) this.context.refuse(change, endFailure);
    // An end that was set aside is tried again by itself, and its flows with it. There is nothing else to report.
    for (const [end, count] of endFailure ? [] : missing) {
      if (count === 0) continue;
      this.context.outcomes.report(
        change.causes,
        gap('FLOW_END_MISSING', refLabel(end), `It is an end of flows in ${change.scope}`),
        count,
      );
    }
  }

  /** The flow is read again first, as a PUT replaces all of it. */
  private async revise(
    uuid: string,
    planned: PlannedFlow,
    { change, claimant }: FlowPlan,
  ): Promise<Outcome | undefined> {
    const stored = await this.blindata.flows.get(uuid);
    if (!stored) return undefined;
    const revised = revisedFlow(stored, planned, claimant);
    if (looksTheSame(stored, revised)) return 'unchanged';
    const replace = (flow: Flow): Promise<Flow> => this.blindata.flows.replace(flow);
    await (revised.description === stored.description
      ? replace(revised)
      : this.withDescription(change, revised, replace));
    return 'updated';
  }

  private async releaseAll(
    { change, claimant }: FlowPlan,
    flows: Flow[],
    { isNameNeeded = false } = {},
  ): Promise<void> {
    const definition = this.tenant.definitions.find(({ name }) => name === change.definition);
    const mayReplaceDocumentation = (dataset: QualifiedName): boolean =>
      definition !== undefined && policyFor(definition, dataset).replaceUserDocumentation;
    const terms = { claimant, mayReplaceDocumentation, isNameNeeded };
    for (const { uuid } of flows)
      await this.unlessRefused(change, () => releaseFlow(this.blindata, uuid, terms));
  }

  private async unlessRefused(change: FlowsChange, write: () => Promise<Outcome | undefined>): Promise<void> {
    try {
      const outcome = await write();
      if (outcome) this.count(change, outcome, 1);
    } catch (error) {
      this.refuseFor(change, error);
    }
  }

  private refuseFor(change: FlowsChange, error: unknown): undefined {
    if (!(error instanceof Refusal)) throw error;
    if (!this.refused.has(change)) this.context.refuse(change, gap(error.code, change.scope, error.message));
    this.refused.add(change);
    return undefined;
  }

  private each<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
    return inParallel(items, this.tenant.concurrency, work);
  }

  private count({ causes }: FlowsChange, outcome: Outcome, count: number): void {
    this.context.outcomes.count(causes, 'flows', outcome, count);
  }

  private keyOf({ change }: Pick<FlowPlan, 'change'>): string {
    return `${this.tenant.cacheKey}:flows:${change.action?.owner ?? change.subject}`;
  }
}
