/**
 * The first step of a reconcile and of `verify`: which subjects may differ from what the tenant holds.
 *
 * It only reads. A subject is cleared if Blindata's own listings prove that writing it would change nothing. All others
 * are in doubt, and are left to the writers, which read each object again. So a list that is partial or out of date,
 * or an emptied cache, costs time and removes nothing.
 */
import type { Outcomes } from '../../../engine/outcomes.js';
import type { Cause } from '../../../engine/records.js';
import { distinct } from '../../../model/collections.js';
import type { Gap } from '../../../model/gaps.js';
import { subjectId } from '../../../model/ref.js';
import { wasEverClaimed } from '../../../model/standing.js';
import type { Subject } from '../../../model/subject.js';
import { SpillMap } from '../../../runtime/spill-map.js';
import {
  inBatches,
  progressCounter,
  type Stream,
  type Tell,
  yieldingToOthers,
} from '../../../runtime/streams.js';
import { inParallel, type Task } from '../../../runtime/waiting.js';
import { Refusal, ServerError } from '../client/blindata.js';
import { type Changes, Resolver } from '../resolve/resolve.js';
import { ReadOnlySystems } from '../resolve/systems.js';
import type { EntityChange, FlowsChange } from '../tenant/changes.js';
import { type Claimant, claimantOf } from '../tenant/claims.js';
import { isCreatedByUs } from '../tenant/stamps.js';
import type { Tenant } from '../tenant/tenant.js';
import { EndEntries } from '../write/ends.js';
import { differenceOf, planFlows } from '../write/flow-plan.js';
import { isRoutineInOrder } from '../write/routine-writer.js';
import { NO_FLOWS, revisedStatement } from '../write/statement-sink.js';
import { BatchCache, entityKey, hashOf } from '../write/write-cache.js';
import { Listings } from './listings.js';

const SUBJECTS_PER_BATCH = 200;

export interface ComparisonContext extends Task {
  outcomes: Outcomes;
  tell: Tell;
}

/** A subject on its way through the comparison, with what its report is to say if it is cleared. */
interface Candidate extends Pick<Changes, 'flows'> {
  id: string;
  causes: Cause[];
  unchanged: Record<'entities' | 'fields' | 'routines' | 'flows' | 'statements', number>;
  gaps: [causes: readonly Cause[], gap: Gap][];
}

/** Compares the subjects of the definitions that `causes` name, and gives the ids of those that are in doubt. */
export async function findDoubted(
  subjects: Stream<Subject>,
  tenant: Tenant,
  causes: readonly Cause[],
  context: ComparisonContext,
): Promise<string[]> {
  const comparison = new Comparison(tenant, causes, context);
  try {
    for await (const some of inBatches(subjects, SUBJECTS_PER_BATCH)) await comparison.compareEntities(some);
    await comparison.compareAllFlows();
    return [...comparison.doubted];
  } finally {
    comparison.clear();
  }
}

class Comparison {
  readonly doubted = new Set<string>();
  /** Flows are compared last, because those that end at an entity in doubt are in doubt too. */
  private readonly withFlows = new SpillMap<Candidate>();
  private readonly listings: Listings;
  private readonly resolver: Resolver;
  /** What the resolver has reported since the last subject. */
  private readonly gaps: Candidate['gaps'] = [];

  constructor(
    private readonly tenant: Tenant,
    private readonly causes: readonly Cause[],
    private readonly context: ComparisonContext,
  ) {
    this.listings = new Listings(tenant.blindata(context), tenant, context.tell);
    const report = (concerned: readonly Cause[], gap: Gap): number => this.gaps.push([concerned, gap]);
    const outcomes = { report, count: () => undefined };
    this.resolver = new Resolver(tenant, new ReadOnlySystems(tenant, context), outcomes, context);
  }

  async compareEntities(subjects: readonly Subject[]): Promise<void> {
    const resolved = await this.resolve(subjects);
    const keys = resolved.flatMap(({ entities }) => entities.flatMap((change) => this.keysOf(change)));
    const cache = await BatchCache.read(this.tenant.cache, keys);
    for (const { candidate, entities } of resolved) {
      const isCleared = await this.areEntitiesInOrder(candidate.id, entities, cache).catch(falseIfUnreadable);
      if (!isCleared) this.doubted.add(candidate.id);
      else if (candidate.flows.length > 0) this.withFlows.add(candidate.id, candidate);
      else this.countAsUnchanged(candidate);
    }
  }

  async compareAllFlows(): Promise<void> {
    const { tenant, context, withFlows } = this;
    const count = progressCounter(
      context.tell,
      (done) => `Compared the flows of ${done} of ${withFlows.size} jobs`,
    );
    const doubtedEnds = new Set(this.doubted);
    for await (const some of inBatches(
      yieldingToOthers(withFlows.values(), context.signal),
      SUBJECTS_PER_BATCH,
    )) {
      const ends = new EndEntries(tenant);
      await ends.read(some.flatMap(({ flows }) => flows));
      await inParallel(some, tenant.concurrency, async (candidate) => {
        const isCleared =
          !candidate.flows.some((change) => change.ends.some((end) => doubtedEnds.has(subjectId(end)))) &&
          (await this.areFlowsInOrder(candidate, ends).catch(falseIfUnreadable));
        if (isCleared) this.countAsUnchanged(candidate);
        else this.doubted.add(candidate.id);
      });
      count(some.length);
    }
  }

  clear(): void {
    this.withFlows.clear();
    this.listings.clear();
  }

  private async resolve(
    subjects: readonly Subject[],
  ): Promise<{ candidate: Candidate; entities: EntityChange[] }[]> {
    const { changes } = this.resolver;
    const resolved = [];
    for (const subject of subjects) {
      const causes = this.causes.filter(({ definition = '' }) => wasEverClaimed(subject, definition));
      if (causes.length === 0) continue;
      await this.resolver.add({ subject, causes });
      const entities = changes.entities.splice(0);
      const wanted = entities.flatMap(({ entity }) => entity ?? []);
      const unchanged = {
        entities: wanted.length,
        fields: wanted.reduce((sum, { fields }) => sum + fields.length, 0),
        routines: wanted.filter(({ routine }) => routine).length,
        flows: 0,
        statements: 0,
      };
      const id = subjectId(subject.ref);
      const candidate = { id, causes, unchanged, flows: changes.flows.splice(0), gaps: this.gaps.splice(0) };
      resolved.push({ candidate, entities });
    }
    return resolved;
  }

  /** Each change must be the last that the sink wrote, its entity as the sink left it, and no other entity claimed. */
  private async areEntitiesInOrder(id: string, changes: EntityChange[], cache: BatchCache): Promise<boolean> {
    const rightful: string[] = [];
    for (const change of changes) {
      const hash = hashOf(change);
      const cacheEntries = this.keysOf(change).map((key) => cache.get(key));
      if (!cacheEntries.every((cacheEntry) => cacheEntry?.hash === hash)) return false;
      if (change.entity) {
        // With a second entity at the place, one of Blindata's crawlers may have stored the table since.
        const [only, ...others] = change.place ? await this.listings.entitiesAt(change.place) : [];
        if (!only?.checksum || others.length > 0) return false;
        if (!cacheEntries.every((cacheEntry) => cacheEntry?.checksum === only.checksum)) return false;
        rightful.push(only.uuid);
      }
      if (!(await this.isRoutineInOrder(change))) return false;
    }
    return (await this.listings.entitiesClaimedFor(id)).every((uuid) => rightful.includes(uuid));
  }

  private async isRoutineInOrder(change: EntityChange): Promise<boolean> {
    const { ref, place, entity, definitions, predecessors } = change;
    if (ref.type !== 'job' || !place) return true;
    const stored = await this.listings.routinesAt(place);
    if (!entity?.routine) return !stored.some(isCreatedByUs);
    const [only, ...others] = stored;
    const claimant = claimantOf(this.tenant, definitions, predecessors);
    return (
      only !== undefined &&
      others.length === 0 &&
      isRoutineInOrder(only, place.name, entity.routine, claimant)
    );
  }

  /** Adds the flows and statements that it finds in order to the candidate's counts. */
  private async areFlowsInOrder({ flows, unchanged }: Candidate, ends: EndEntries): Promise<boolean> {
    for (const change of flows) {
      const claimant = claimantOf(this.tenant, [change.definition], change.predecessors);
      const plan = planFlows(change, (end) => ends.of(change, end), claimant);
      const stored = plan.missing.size === 0 && (await this.listings.flowsOf(change, this.withFlows.size));
      if (!stored) return false;
      const { add, revise, displace, release } = differenceOf(plan, stored);
      if (add.length + revise.length + displace.length + release.length > 0) return false;
      if (change.action && !(await this.isStatementInOrder(change.action, claimant))) return false;
      unchanged.flows += plan.flows.length;
      if (change.action?.statement.text) unchanged.statements += 1;
    }
    return true;
  }

  private async isStatementInOrder(
    action: NonNullable<FlowsChange['action']>,
    claimant: Claimant,
  ): Promise<boolean> {
    const { name, formerNames = [], text } = action.statement;
    const { bucket, found } = await this.listings.statementsIn(
      action.bucket,
      distinct([name, ...formerNames]),
    );
    if (!text) return found.length === 0;
    const [only, ...others] = found;
    if (bucket?.dataFlowStrategy !== NO_FLOWS || only?.name !== name || others.length > 0) return false;
    return revisedStatement(only, name, text, claimant) === undefined;
  }

  private countAsUnchanged({ causes, unchanged, gaps }: Candidate): void {
    const { outcomes } = this.context;
    for (const [kind, count] of Object.entries(unchanged))
      if (count > 0) outcomes.count(causes, kind as keyof typeof unchanged, 'unchanged', count);
    for (const [concerned, gap] of gaps) outcomes.report(concerned, gap);
  }

  private keysOf({ definitions, subject }: EntityChange): string[] {
    return definitions.map((definition) => entityKey(this.tenant, definition, subject));
  }
}

/** One bad object can make a whole listing fail. The writers ask for less at a time, and find out which it is. */
function falseIfUnreadable(error: unknown): false {
  if (error instanceof Refusal || error instanceof ServerError) return false;
  throw error;
}
