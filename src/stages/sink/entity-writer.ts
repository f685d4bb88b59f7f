import { type Blindata, collect } from '../../blindata/blindata.js';
import type { Entity, Field, Flow } from '../../blindata/objects.js';
import { valuesOf } from '../../blindata/properties.js';
import { distinct } from '../../model/collections.js';
import { columnFinder } from '../../model/columns.js';
import { gap } from '../../model/gaps.js';
import { refLabel } from '../../model/ref.js';
import { addGap, type Effects } from '../../model/report.js';
import type { EntityChange, Place, WantedEntity } from '../resolve/changes.js';
import { isOurFlow } from '../resolve/flows.js';
import { contenderFor, contested, entered, rivalsOf, vacated } from './database-contest.js';
import { type EntityIndex, isAt, lacksDatabase } from './entity-index.js';
import { isOwnedUnder } from './flow-names.js';
import { claimed, newEntity, released, type Terms } from './revise.js';
import { syncRoutine } from './routine-writer.js';
import { looksTheSame, STAMPS } from './stamps.js';

/** Brings one entity in line with one change. Each attempt reads the entity just before it writes. */
export class EntityWriter {
  /** The other subjects on the entity whose standing there has changed. */
  readonly affected: string[] = [];
  private attempts = 0;
  private isCounted = false;
  /** Those at the entity, as this attempt read them. */
  private flows?: Promise<Flow[]>;

  constructor(
    private readonly blindata: Blindata,
    private readonly index: EntityIndex,
    private readonly change: EntityChange & { place: Place; claims: string[] },
    private readonly effects: Effects,
  ) {}

  /** Gives the entity as it is stored afterwards, if the subject has one. */
  async attempt(knownUuid: string | undefined): Promise<Entity | undefined> {
    const { place, entity: wanted, ref, misplaced } = this.change;
    this.flows = undefined;
    const known = knownUuid === undefined ? undefined : await this.blindata.entities.get(knownUuid);
    const isRetry = (this.attempts += 1) > 1;
    if (misplaced && !(known && isAt(known, place))) return undefined;
    const stored = known && isAt(known, place) ? known : await this.index.find(this.blindata, place, isRetry);

    const entity = wanted && (await this.claim(stored, wanted));
    const isShared =
      stored && valuesOf(stored, STAMPS.claim).some((claim) => !this.change.claims.includes(claim));
    if (ref.type === 'job' && (entity ?? (stored && !isShared))) {
      const outcome = await syncRoutine(this.blindata, place, wanted?.routine, {
        isNewJob: !stored && !isRetry,
      });
      if (outcome) this.effects.objects.routines[outcome] += 1;
    }
    if (!wanted && stored) await this.release(stored);
    return entity;
  }

  private async claim(stored: Entity | undefined, wanted: WantedEntity): Promise<Entity | undefined> {
    const { place, mayCreate, ref } = this.change;
    if (stored) {
      const base = lacksDatabase(stored, place)
        ? await this.contendFor(stored)
        : { current: stored, stamped: stored };
      if (!base) return undefined;
      const findField = columnFinder(base.current.physicalFields ?? []);
      const terms = await this.terms(wanted.removedFields.some(findField) ? stored : undefined);
      return this.replace(base.current, claimed(base.stamped, place, wanted, terms));
    }
    if (!mayCreate) {
      addGap(
        this.effects,
        gap('ENTITY_NOT_FOUND', refLabel(ref), `${place.system.name} has no ${place.schema}.${place.name}`),
      );
      return undefined;
    }
    const created = await this.blindata.entities.create(
      claimed(newEntity(place), place, wanted, await this.terms()),
    );
    await this.index.remember(created);
    this.count('created', { created: wanted.fields.length });
    return created;
  }

  private async release(stored: Entity): Promise<void> {
    if (!valuesOf(stored, STAMPS.claim).some((claim) => this.change.claims.includes(claim))) return;
    const rest = released(stored, await this.terms(stored));
    if (rest) {
      await this.removeActionFlows(stored);
      await this.replace(stored, rest);
      const others = valuesOf(rest, STAMPS.claim).map((claim) => claim.slice(0, claim.indexOf('/')));
      return void this.affected.push(...others.filter((subject) => subject !== this.change.subject));
    }
    await this.blindata.entities.remove(stored.uuid);
    this.count('removed', { removed: stored.physicalFields?.length ?? 0 });
  }

  /** Gives nothing if the crawled table cannot be taken for this database's. */
  private async contendFor(stored: Entity): Promise<{ current: Entity; stamped: Entity } | undefined> {
    const { place, subject } = this.change;
    const contender = contenderFor(subject, place);
    if (place.mappedRival !== undefined) return this.refuse(stored, [contender.database, place.mappedRival]);
    const rivals = rivalsOf(stored, contender);
    const isRivalMapped = rivals.some(({ isMapped }) => isMapped);
    const wins = rivals.length === 0 || (contender.isMapped && !isRivalMapped);

    let current = stored;
    if (rivals.length > 0 && (contender.isMapped || !isRivalMapped)) {
      const terms = await this.terms(stored);
      current = await this.replace(
        stored,
        wins ? vacated(stored, terms) : contested(stored, contender, terms),
      );
      if (current !== stored) this.affected.push(...rivals.map((rival) => rival.subject));
    }
    if (wins) return { current, stamped: entered(current, contender) };
    return this.refuse(
      stored,
      [contender, ...rivals].map(({ database }) => database),
    );
  }

  private refuse(stored: Entity, databases: string[]): undefined {
    const { place, ref } = this.change;
    addGap(
      this.effects,
      gap(
        'AMBIGUOUS_DATABASE',
        refLabel(ref),
        `${stored.schema}.${stored.name} in ${place.system.name} could be of the database ${distinct(databases).join(' or ')}`,
      ),
    );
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

  /** Deleting an end deletes its flows, so before any of `endangered` goes, other people's flows are looked for. */
  private async terms(endangered?: Entity): Promise<Terms> {
    const usedByOthers = new Set<string>();
    for (const flow of endangered ? await this.flowsAt(endangered) : []) {
      if (!isOurFlow(flow)) {
        const ends = [
          flow.fromPhysicalEntity,
          flow.fromPhysicalField,
          flow.toPhysicalEntity,
          flow.toPhysicalField,
        ];
        for (const end of ends) if (end) usedByOthers.add(end.uuid);
      }
    }
    const { subject, claims, mayReplaceDocumentation } = this.change;
    return { subject, claims, mayReplaceDocumentation, usedByOthers };
  }

  private flowsAt({ uuid }: Entity): Promise<Flow[]> {
    const list = (filter: object): Promise<Flow[]> => collect(this.blindata.flows.list(filter));
    return (this.flows ??= list({ fromEntity: uuid }).then(async (out) =>
      out.concat(await list({ toEntity: uuid })),
    ));
  }

  /** An action's flows are found by where they arrive, so those at an entity that is given up would be left behind. */
  private async removeActionFlows(stored: Entity): Promise<void> {
    const definitions = this.change.claims.map((claim) => claim.slice(claim.indexOf('/') + 1));
    for (const { uuid, name } of await this.flowsAt(stored)) {
      if (!definitions.some((definition) => isOwnedUnder(name, definition))) continue;
      await this.blindata.flows.remove(uuid);
      this.effects.objects.flows.removed += 1;
    }
  }

  /** Once, though a failure further on may bring the attempt here again. */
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
