import { FILTERS } from './filters.js';
import { type Draft, Entity, type Field } from './objects.js';
import { RestCollection, type RestContext, withoutEmptyLists } from './rest-collection.js';
import { RestFields } from './rest-fields.js';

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
