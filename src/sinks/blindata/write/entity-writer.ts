import { gap } from '../../../model/gaps.js';
import { refLabel } from '../../../model/ref.js';
import { addGap, type Effects } from '../../../model/report.js';
import { type Blindata, collect, Refusal } from '../client/blindata.js';
import { endsOfFlow, type Entity, type Field, type Flow } from '../client/objects.js';
import type { EntityChange, Place, WantedEntity } from '../tenant/changes.js';
import { type Claimant, claimsOn } from '../tenant/claims.js';
import { contestFor, entered, isWaiting, rivalsOf } from './database-contest.js';
import { type EntityIndex, isAt, lacksDatabase } from './entity-index.js';
import { isDocumentedFlow, isHeldBy, isHeldByAnotherDeployment, isOurFlow } from './flow-claims.js';
import { parseFlowName } from '../tenant/flow-names.js';
import {
  claimed,
  newEntity,
  otherClaimsOn,
  released,
  subjectsOf,
  type Terms,
  withOurClaims,
} from './revise.js';
import { syncRoutine } from './routine-writer.js';
import { hasPeoplesWork, isCreatedByUs, isStale, looksTheSame } from '../tenant/stamps.js';
import { releaseFlow, wholeFlows } from './stored-flows.js';

const OUR_CHECK = /^(?:openlineage|dataform)-[\w-]{16}$/;

/** Brings one entity in line with one change. Each attempt reads the entity just before it writes. */
export class EntityWriter {
  /** The subjects on the entity whose standing there has changed. */
  readonly affected: string[] = [];
  /** Whether several databases compete for the crawled table, with no mapping to decide. */
  isAmbiguous = false;
  private attempts = 0;
  private isCounted = false;
  /** The flows that start or end at the entity, as this attempt read them. */
  private flows?: Promise<Flow[]>;

  constructor(
    private readonly blindata: Blindata,
    private readonly index: EntityIndex,
    private readonly change: EntityChange & { place: Place; claimant: Claimant },
    private readonly effects: Effects,
  ) {}

  /** Gives the entity as it is stored afterwards, if the subject has one. */
  async attempt(knownUuid: string | undefined): Promise<Entity | undefined> {
    const { place, entity: wanted, ref, subject, claimant } = this.change;
    this.flows = undefined;
    const isRetry = (this.attempts += 1) > 1;
    const stored = await this.find(knownUuid, isRetry);
    // A temporary table would be created, or lose its stale mark, only to be removed again.
    if (this.change.isDropped && (!stored || isStale(stored))) return undefined;

    const entity = wanted && (await this.claim(stored, wanted));
    const others = stored ? otherClaimsOn(stored, { subject, claimant }) : [];
    if (
      ref.type === 'job' &&
      (entity ?? (stored && others.every(({ holder }) => claimant.isForeign(holder))))
    ) {
      const outcome = await syncRoutine(this.blindata, place, wanted?.routine, {
        claimant,
        isNewJob: !stored && !isRetry,
        isJobGone: !wanted,
        isJobShared: others.some(({ holder }) => claimant.isForeign(holder)),
      });
      if (outcome) this.effects.objects.routines[outcome] += 1;
    }
    if (!wanted && stored) await this.release(stored);
    return entity;
  }

  private async find(knownUuid: string | undefined, isRetry: boolean): Promise<Entity | undefined> {
    const { place, subject, misplaced, causes } = this.change;
    const known = async (): Promise<Entity | undefined> => {
      const entity = knownUuid === undefined ? undefined : await this.blindata.entities.get(knownUuid);
      const isOfSubject = entity?.system.uuid === place.system.uuid && subjectsOf(entity).includes(subject);
      return entity && (isAt(entity, place) || isOfSubject) ? entity : undefined;
    };
    const listed = (): Promise<Entity | undefined> => this.index.find(this.blindata, place, isRetry, subject);
    if (misplaced) return known();
    // A full recheck looks afresh, as one of Blindata's crawlers may have stored the table since.
    if (causes.some(({ recheck }) => recheck === 'all')) return (await listed()) ?? known();
    return (await known()) ?? listed();
  }

  private async claim(stored: Entity | undefined, wanted: WantedEntity): Promise<Entity | undefined> {
    const { place, mayCreate, ref } = this.change;
    if (stored)
      return lacksDatabase(stored, place) ? this.contendFor(stored, wanted) : this.enrich(stored, wanted);
    if (!mayCreate) {
      addGap(
        this.effects,
        gap('ENTITY_NOT_FOUND', refLabel(ref), `${place.system.name} has no ${place.schema}.${place.name}`),
      );
      return undefined;
    }
    const created = await this.blindata.entities.create(claimed(newEntity(place), wanted, this.terms()));
    await this.index.remember(created);
    this.count('created', { created: wanted.fields.length });
    return created;
  }

  private async enrich(stored: Entity, wanted: WantedEntity, stamped = stored): Promise<Entity> {
    const revised = claimed(stamped, wanted, this.terms());
    const kept = new Set(revised.physicalFields?.map(({ uuid }) => uuid));
    const losesFields = stored.physicalFields?.some(({ uuid }) => !kept.has(uuid));
    return this.replace(
      stored,
      losesFields ? claimed(stamped, wanted, await this.termsOfDeletion(stored)) : revised,
    );
  }

  private async release(stored: Entity): Promise<void> {
    const { subject, staleMark } = this.change;
    if (otherClaimsOn(stored, this.terms()).length === claimsOn(stored).length) return;
    const mustMark = staleMark === 'ALWAYS' || (staleMark === 'IF_CREATED_BY_US' && isCreatedByUs(stored));
    const rest = released(stored, mustMark ? this.terms() : await this.termsOfDeletion(stored), mustMark);
    if (!rest) {
      await this.blindata.entities.remove(stored.uuid);
      this.count('removed', { removed: stored.physicalFields?.length ?? 0 });
      return;
    }
    await this.releaseActionFlows(stored);
    await this.replace(stored, rest);
    const others = subjectsOf(rest).filter((other) => other !== subject);
    // A database that has lost a crawled table has flows there, which are to go.
    const hasLost =
      this.change.misplaced && lacksDatabase(stored, this.change.place) && !isWaiting(stored, subject);
    this.affected.push(...others, ...(hasLost ? [subject] : []));
  }

  /** Gives nothing if the crawled table cannot be taken for this database's. Nothing is taken off it here. */
  private async contendFor(stored: Entity, wanted: WantedEntity): Promise<Entity | undefined> {
    const { place, subject, ref } = this.change;
    const { hasTable, candidates } = contestFor(stored, subject, place);
    this.isAmbiguous = candidates.length > 0;
    if (this.isAmbiguous) {
      const message = `${stored.schema}.${stored.name} in ${place.system.name} could be of the database ${candidates.join(' or ')}`;
      addGap(this.effects, gap('AMBIGUOUS_DATABASE', refLabel(ref), message));
    }
    const stamped = entered(stored, subject, place);
    if (hasTable) return this.enrich(stored, wanted, stamped);

    // The database may have got an entity of its own before Blindata's crawler came.
    const own = await this.index.find(this.blindata, { ...place, database: undefined }, false);
    if (own) {
      this.flows = undefined;
      return this.enrich(own, wanted);
    }
    if (place.mappedRival !== undefined) return undefined;
    const current = await this.replace(stored, withOurClaims(stamped, this.terms()));
    if (current !== stored) this.affected.push(...rivalsOf(current, subject));
    return undefined;
  }

  private async replace(stored: Entity, revised: Entity): Promise<Entity> {
    const before = new Map(stored.physicalFields?.map((field) => [field.uuid, field]));
    const fields = { created: 0, updated: 0, unchanged: 0 };
    for (const field of revised.physicalFields ?? []) {
      const old = field.uuid === undefined ? undefined : before.get(field.uuid);
      fields[old ? (looksTheSame(old, field) ? 'unchanged' : 'updated') : 'created'] += 1;
      before.delete(field.uuid);
    }
    const removed: Field[] = [...before.values()];
    const isSame = fields.created + fields.updated + removed.length === 0 && looksTheSame(stored, revised);
    const entity = isSame ? stored : await this.blindata.entities.replace(revised, removed);
    this.count(isSame ? 'unchanged' : 'updated', { ...fields, removed: removed.length });
    return entity;
  }

  private terms(): Terms {
    const { subject, place, claimant, mayReplaceDocumentation } = this.change;
    return { subject, place, claimant, mayReplaceDocumentation, usedByOthers: new Set() };
  }

  /** Deleting an entity or a field deletes the flows that end there and unties its checks, so those are read first. */
  private async termsOfDeletion(endangered: Entity): Promise<Terms> {
    const { claimant, mayReplaceDocumentation } = this.change;
    const flows = (await this.flowsAt(endangered)).filter(
      (flow) =>
        !isOurFlow(flow) ||
        isHeldByAnotherDeployment(flow, claimant) ||
        (!mayReplaceDocumentation && isDocumentedFlow(flow)),
    );
    const used = [...flows.flatMap(endsOfFlow), ...(await this.checkedByPeople(endangered))];
    return { ...this.terms(), usedByOthers: new Set(used.flatMap((object) => object?.uuid ?? [])) };
  }

  private async checkedByPeople(entity: Entity): Promise<{ uuid?: string }[]> {
    try {
      const checks = await this.blindata.checksOn(entity);
      return checks
        .filter(
          (check) =>
            !OUR_CHECK.test(check.code) || (!this.change.mayReplaceDocumentation && hasPeoplesWork(check)),
        )
        .flatMap((check) => [...(check.physicalEntities ?? []), ...(check.physicalFields ?? [])]);
    } catch (error) {
      if (!(error instanceof Refusal) || error.code !== 'WRITE_REFUSED') throw error;
      // Without the right to read checks, there is no proof that a person has none here.
      return [entity, ...(entity.physicalFields ?? [])];
    }
  }

  private flowsAt({ uuid }: Entity): Promise<Flow[]> {
    const list = (filter: object): Promise<Flow[]> => collect(this.blindata.flows.list(filter));
    return (this.flows ??= list({ fromEntity: uuid }).then(async (out) =>
      wholeFlows(this.blindata, out.concat(await list({ toEntity: uuid }))),
    ));
  }

  /** An action's flows are found by where they arrive, so those at an entity that is given up would be left behind. */
  private async releaseActionFlows(stored: Entity): Promise<void> {
    const { claimant, mayReplaceDocumentation } = this.change;
    for (const flow of await this.flowsAt(stored)) {
      if (!parseFlowName(flow.name)?.owner || !isHeldBy(flow, claimant)) continue;
      const outcome = await releaseFlow(this.blindata, flow.uuid, {
        claimant,
        mayReplaceDocumentation: () => mayReplaceDocumentation,
      });
      if (outcome) this.effects.objects.flows[outcome] += 1;
    }
  }

  /** Counts the entity only once, even if a later failure makes the attempt start over. */
  private count(
    outcome: keyof Effects['objects']['entities'],
    fields: Partial<Effects['objects']['fields']>,
  ): void {
    if (this.isCounted) return;
    this.isCounted = true;
    this.effects.objects.entities[outcome] += 1;
    this.effects.objects.fields = { ...this.effects.objects.fields, ...fields };
  }
}
