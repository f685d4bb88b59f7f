import { randomUUID } from 'node:crypto';
import { Outage } from '../../../runtime/errors.js';
import { allFinished } from '../../../runtime/waiting.js';
import { collect, Refusal } from './blindata.js';
import { type Entity, Field } from './objects.js';
import { propertiesOf } from './properties.js';
import { isFilledList, RestCollection, type RestContext } from './rest-collection.js';

const HIDDEN_LINKS = 'links that listed fields lack';

/** Fields by their own route, for a server that does not show or does not write them inside their entity. */
export class RestFields {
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
    await allFinished(
      wanted.map(async (field) => {
        const current = stored.get(field.uuid) ?? byName.get(field.name);
        if (current && lookOf(current) === lookOf(field)) return;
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

/** What Tributary writes of a field. */
function lookOf(field: Field): string {
  const properties = propertiesOf(field).map(({ name, value }) => JSON.stringify([name, value]));
  const values = [field.name, field.type, field.ordinalPosition, field.description];
  return JSON.stringify([values.map((value) => value || null), properties.sort()]);
}
