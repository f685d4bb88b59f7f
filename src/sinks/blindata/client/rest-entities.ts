import { randomUUID } from 'node:crypto';
import { Outage } from '../../../runtime/errors.js';
import { allFinished } from '../../../runtime/waiting.js';
import { collect, FILTERS, Refusal } from './blindata.js';
import { type Draft, Entity, Field, haveSameProperties } from './objects.js';
import { isFilledList, RestCollection, type RestContext, withoutEmptyLists } from './rest-collection.js';

/** A server may nest fields in one kind of reply, and hide them in another. */
type Reply = 'listed' | 'read' | 'written';

/** Entities with their fields, whether or not the server shows, writes and deletes those inside their entity. */
export class RestEntities extends RestCollection<Entity, 'system' | 'schema' | 'name'> {
  private readonly fields: RestFields;

  constructor(context: RestContext) {
    super(context, 'entities', Entity, { filtersOf: FILTERS.member });
    this.fields = new RestFields(context);
  }

  override async get(uuid: string): Promise<Entity | undefined> {
    const entity = await super.get(uuid);
    if (!entity) return undefined;
    this.notice(entity, 'read');
    return this.withFields(entity, 'read');
  }

  override async create(draft: Draft<Entity>): Promise<Entity> {
    const wanted = draft.physicalFields ?? [];
    const created = await super.create(draft);
    if (wanted.length === 0) return { ...created, physicalFields: [] };
    // The reply to a PUT proves nothing, as it could repeat the uuids that were sent.
    this.notice(created, 'written');
    return this.aligned(created, wanted, []);
  }

  override async replace(entity: Entity, removedFields: readonly Field[] = []): Promise<Entity> {
    const wanted = entity.physicalFields;
    if (!wanted)
      throw new Error(`The entity ${entity.name} was not read with its fields, so it cannot be written`);
    if (!this.nestsFields('read')) await this.fields.requireWhole([...wanted, ...removedFields]);
    const replaced = await super.replace({ ...entity, physicalFields: wanted.map(withoutEmptyLists) });
    return this.aligned(replaced, wanted, removedFields);
  }

  /** There are too many to read one by one. One that may be abridged is given without `physicalFields`. */
  protected override completed(listed: Entity[]): Promise<Entity[]> {
    for (const entity of listed) this.notice(entity, 'listed');
    const isWhole = (entity: Entity): boolean =>
      this.hasFields(entity, 'listed') && entity.additionalProperties !== undefined;
    return Promise.resolve(
      listed.map((entity) => (isWhole(entity) ? entity : { ...entity, physicalFields: undefined })),
    );
  }

  private async aligned(
    written: Entity,
    wanted: readonly Field[],
    removed: readonly Field[],
  ): Promise<Entity> {
    const entity = await this.withFields(written, 'written');
    return { ...entity, physicalFields: await this.fields.align(entity, wanted, removed) };
  }

  /** Taking a hidden list for an empty one would make the next PUT delete every field. */
  private async withFields(entity: Entity, reply: Reply): Promise<Entity> {
    return this.hasFields(entity, reply)
      ? entity
      : { ...entity, physicalFields: await this.fields.of(entity) };
  }

  private notice({ physicalFields }: Entity, reply: Reply): void {
    if (physicalFields?.[0]?.uuid) this.context.shown.add(`fields in ${reply} entities`);
  }

  private nestsFields(reply: Reply): boolean {
    return this.context.shown.has(`fields in ${reply} entities`);
  }

  /** A field with no uuid is only an echo of the request. */
  private hasFields({ physicalFields }: Entity, reply: Reply): boolean {
    return this.nestsFields(reply) && (physicalFields?.every(({ uuid }) => uuid) ?? false);
  }
}

const HIDDEN_LINKS = 'links that listed fields lack';

/** Fields by their own route, for a server that does not show or does not write them inside their entity. */
class RestFields {
  private readonly fields: RestCollection<Field, 'entity'>;

  constructor(private readonly context: RestContext) {
    this.fields = new RestCollection(context, 'fields', Field, {
      filtersOf: (field) => (ownerOf(field) ? { entity: ownerOf(field) } : {}),
    });
  }

  async of({ uuid }: Entity): Promise<Field[]> {
    const listed = await collect(this.fields.list({ entity: uuid }));
    if (!listed.every(ownerOf)) await this.requireFilter();
    return this.context.shown.has(HIDDEN_LINKS) ? this.reread(listed) : listed;
  }

  /**
   * To be called before listed fields are written back or deleted. If the listing has hidden a glossary link,
   * the caller is refused with a conflict, and from then on each field is read by itself.
   */
  async requireWhole(listed: readonly Field[]): Promise<void> {
    if (this.context.shown.has(HIDDEN_LINKS)) return;
    const byUuid = new Map(listed.map((field) => [field.uuid, field]));
    const hasMore = (field: Field): boolean =>
      Object.entries(field).some(
        ([key, value]) =>
          key !== 'additionalProperties' &&
          isFilledList(value) &&
          !isFilledList(byUuid.get(field.uuid)?.[key]),
      );
    if (!(await this.reread(listed)).some(hasMore)) return;
    this.context.shown.add(HIDDEN_LINKS);
    throw new Refusal(409, 'A field has links that its listing does not show');
  }

  /** Does to the entity's stored fields whatever the write of the entity has left undone. Gives the fields. */
  async align(entity: Entity, wanted: readonly Field[], removed: readonly Field[]): Promise<Field[]> {
    const removedUuids = new Set(removed.map(({ uuid }) => uuid));
    const stored = new Map<string | undefined, Field>();
    for (const field of entity.physicalFields ?? []) {
      if (removedUuids.has(field.uuid)) await this.fields.remove(field.uuid ?? '');
      else stored.set(field.uuid, field);
    }

    const byName = new Map(Array.from(stored.values(), (field) => [field.name, field]));
    const physicalEntity = { uuid: entity.uuid };
    const storedAs = (field: Field): Field | undefined => stored.get(field.uuid) ?? byName.get(field.name);
    const undone = wanted.filter((field) => !isStoredAs(field, storedAs(field)));
    await allFinished(
      undone.map(async (field) => {
        const current = storedAs(field);
        const written = current
          ? await this.fields.replace({ ...current, ...field, uuid: current.uuid, physicalEntity })
          : await this.fields.create({ ...field, uuid: undefined, physicalEntity });
        stored.set(written.uuid, written);
      }),
    );
    return [...stored.values()];
  }

  private async reread(fields: readonly Field[]): Promise<Field[]> {
    const read = await allFinished(fields.flatMap(({ uuid }) => (uuid ? this.fields.get(uuid) : [])));
    return read.filter((field) => field !== undefined);
  }

  /** Fields that do not name their entity can be told apart only by the server. */
  private async requireFilter(): Promise<void> {
    const proof = 'fields filtered by entity';
    if (this.context.shown.has(proof)) return;
    if (!(await this.fields.list({ entity: randomUUID() }).next()).done)
      throw new Outage(
        "Blindata's fields do not name their entity, and are not filtered by it; override fields.filter.entity under wire",
      );
    this.context.shown.add(proof);
  }
}

function ownerOf({ physicalEntity }: Field): string | undefined {
  return (physicalEntity as Partial<Entity> | null | undefined)?.uuid;
}

const WRITTEN_KEYS = ['name', 'type', 'ordinalPosition', 'description'] as const;

/** Compares what Tributary writes of a field. */
function isStoredAs(wanted: Field, stored: Field | undefined): boolean {
  return (
    stored !== undefined &&
    WRITTEN_KEYS.every((key) => (wanted[key] || null) === (stored[key] || null)) &&
    haveSameProperties(wanted, stored)
  );
}
