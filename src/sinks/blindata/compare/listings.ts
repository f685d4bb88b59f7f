/** What a tenant holds, read by the page and kept in temporary files. Each kind is read when it is first asked for. */
import { getOrAdd } from '../../../model/collections.js';
import { shorten } from '../../../model/digest.js';
import { SpillMap } from '../../../runtime/spill-map.js';
import { inBatches, progressCounter, type Tell } from '../../../runtime/streams.js';
import { inParallel } from '../../../runtime/waiting.js';
import { type Blindata, collect } from '../client/blindata.js';
import {
  type Entity,
  type Flow,
  MAX_NAME_LENGTH,
  type QueryBucket,
  type QueryStatement,
  type Routine,
  type System,
} from '../client/objects.js';
import type { FlowsChange, Place } from '../tenant/changes.js';
import { Claimant, claimsOn } from '../tenant/claims.js';
import { parseFlowName, partsOfOwner } from '../tenant/flow-names.js';
import { givenName } from '../tenant/stamps.js';
import type { Tenant } from '../tenant/tenant.js';
import { checksumOf } from '../write/checksum.js';
import { fitOf, type Listed, listedOf } from '../write/entity-index.js';
import { isOurScope } from '../write/flow-claims.js';
import { wholeFlows } from '../write/stored-flows.js';

const ENTITIES_PER_BATCH = 500;
/** Reading the flows of one scope costs about as much as listing this many. */
const FLOWS_WORTH_A_CALL = 50;

interface ListedEntity extends Listed {
  /** Only of an entity that this deployment claims. */
  checksum?: string;
}

export class Listings {
  private readonly entitiesByName = new SpillMap<ListedEntity>();
  private readonly uuidsBySubject = new SpillMap<string>();
  private readonly routines = new SpillMap<Routine>();
  private readonly flows = new SpillMap<Flow>();
  private readonly statements = new SpillMap<QueryStatement>();
  private readonly readings = new Map<string, Promise<unknown>>();

  constructor(
    private readonly blindata: Blindata,
    private readonly tenant: Tenant,
    private readonly tell: Tell,
  ) {}

  /** All the entities that could be the one at the place. */
  async entitiesAt(place: Place): Promise<ListedEntity[]> {
    await this.once('entities', () => this.readEntities());
    return this.entitiesByName
      .all(`${place.system.uuid} ${place.name.toLowerCase()}`)
      .filter((listed) => fitOf(listed, place) !== undefined);
  }

  /** The uuids of the entities, in any System, that this deployment claims for the subject. */
  async entitiesClaimedFor(subject: string): Promise<string[]> {
    await this.once('entities', () => this.readEntities());
    return this.uuidsBySubject.all(subject);
  }

  /** Those that have the place's name, or had it before a person renamed them. */
  async routinesAt({ system, schema, name }: Place): Promise<Routine[]> {
    await this.once(`routines ${system.uuid}`, () => this.readRoutines(system.uuid));
    return this.routines.all(`${system.uuid} ${schema} ${name}`);
  }

  /**
   * The flows of a job's scope, or of an action. `owners` is how many jobs and actions will be asked for. Gives nothing
   * if the tenant has so many flows of others that it is cheaper to read each owner's by itself.
   */
  async flowsOf({ scope, action }: FlowsChange, owners: number): Promise<Flow[] | undefined> {
    if (!(await this.once('flows', () => this.readFlows(owners * FLOWS_WORTH_A_CALL)))) return undefined;
    return wholeFlows(this.blindata, this.flows.all(action ? partsOfOwner(action.owner).action : scope));
  }

  /** The bucket of that name, if there is one, and those of its statements that have one of the names. */
  async statementsIn(
    name: string,
    names: string[],
  ): Promise<{ bucket?: QueryBucket; found: QueryStatement[] }> {
    const bucket = await this.once(`bucket ${name}`, () => this.readBucket(name));
    return {
      bucket,
      found: bucket ? names.flatMap((one) => this.statements.all(`${bucket.uuid} ${one}`)) : [],
    };
  }

  clear(): void {
    for (const map of [this.entitiesByName, this.uuidsBySubject, this.routines, this.flows, this.statements])
      map.clear();
  }

  /** A reading that has failed fails every later question too, so no answer comes from a part of a list. */
  private once<T>(what: string, read: () => Promise<T>): Promise<T> {
    return getOrAdd(this.readings, what, read) as Promise<T>;
  }

  private async readEntities(): Promise<void> {
    const { blindata, tenant } = this;
    const ours = new Claimant(tenant.deployment, []);
    const count = progressCounter(this.tell, (done) => `Read ${done} entities from ${tenant.connection}`);
    for (const system of await collect(blindata.systems.list())) {
      for await (const entities of entitiesWithClaims(blindata, tenant, system, { withFields: true })) {
        for (const entity of entities) {
          const claims = claimsOn(entity).filter(({ holder }) => !ours.isForeign(holder));
          for (const { subject } of claims) this.uuidsBySubject.add(subject, entity.uuid);
          this.entitiesByName.add(`${system.uuid} ${entity.name.toLowerCase()}`, {
            ...listedOf(entity),
            checksum: claims.length > 0 ? checksumOf(entity, tenant) : undefined,
          });
        }
        count(entities.length);
      }
    }
  }

  private async readRoutines(system: string): Promise<void> {
    const count = progressCounter(
      this.tell,
      (done) => `Read ${done} routines from ${this.tenant.connection}`,
    );
    for await (const routine of this.blindata.routines.list({ system })) {
      // A shortened text ends in a digest of the whole, and compares as the whole.
      const definition = routine.definition && shorten(routine.definition, MAX_NAME_LENGTH);
      for (const name of new Set([routine.name, givenName(routine)]))
        this.routines.add(`${system} ${routine.schema ?? ''} ${name}`, { ...routine, definition });
      count();
    }
  }

  /** Says whether it has read them all. */
  private async readFlows(mostOfOthers: number): Promise<boolean> {
    const count = progressCounter(this.tell, (done) => `Read ${done} flows from ${this.tenant.connection}`);
    let ofOthers = 0;
    for await (const flow of this.blindata.flows.list()) {
      const owner = parseFlowName(flow.name)?.owner;
      if (isOurScope(flow.scope)) this.flows.add(flow.scope ?? '', abridged(flow));
      else if (owner) this.flows.add(partsOfOwner(owner).action, abridged(flow));
      else ofOthers += 1;
      if (ofOthers > mostOfOthers) return false;
      count();
    }
    return true;
  }

  private async readBucket(name: string): Promise<QueryBucket | undefined> {
    const [bucket] = await collect(this.blindata.buckets.list({ name }));
    if (!bucket) return undefined;
    for await (const statement of this.blindata.statements.list({ bucket: bucket.uuid }))
      this.statements.add(`${bucket.uuid} ${statement.name}`, statement);
    return bucket;
  }
}

/**
 * Yields all entities of a System in batches, each with its properties, which hold the claims. With `withFields`,
 * those that have a claim come with their fields too. What the server leaves out of a listing is read entity by entity.
 */
export async function* entitiesWithClaims(
  { entities }: Blindata,
  { concurrency }: Tenant,
  system: System,
  { withFields }: { withFields: boolean },
): AsyncGenerator<Entity[]> {
  const willDo = (listed: Entity): boolean =>
    Boolean(listed.physicalFields) ||
    (Boolean(listed.additionalProperties?.length) && !(withFields && claimsOn(listed).length > 0));
  for await (const batch of inBatches(entities.list({ system: system.uuid }), ENTITIES_PER_BATCH)) {
    const lacking = batch.filter((listed) => !willDo(listed));
    const read = await inParallel(lacking, concurrency, ({ uuid }) => entities.get(uuid));
    yield [...batch.filter(willDo), ...read.filter((entity) => entity !== undefined)];
  }
}

/** A listed flow repeats much of its ends, of which a comparison needs only the uuids. */
function abridged(flow: Flow): Flow {
  const { uuid, name, scope, description, additionalProperties } = flow;
  const referenceTo = (end: Flow['fromPhysicalEntity']): Flow['fromPhysicalEntity'] =>
    end && { uuid: end.uuid };
  return {
    uuid,
    name,
    scope,
    description,
    additionalProperties,
    fromPhysicalEntity: referenceTo(flow.fromPhysicalEntity),
    fromPhysicalField: referenceTo(flow.fromPhysicalField),
    toPhysicalEntity: referenceTo(flow.toPhysicalEntity),
    toPhysicalField: referenceTo(flow.toPhysicalField),
  };
}
