/** Physical entities and their fields, which can be written nested in the entity or by a route of their own. */
import { z } from 'zod';
import { HttpError, validate } from '../http/messages.js';
import type { Catalog } from '../store/catalog.js';
import type { Row, TableDefinition } from '../store/table.js';
import {
  catalogObject,
  optional,
  optionalText,
  reference,
  showAttributes,
  showDates,
  showReference,
} from './attributes.js';
import type { Resource } from './resource.js';
import { MEMBER_KEY, memberBody, memberTable, readMember, showMember, type SystemMember } from './systems.js';

export type Entity = SystemMember;

export const entityTable = memberTable('physical entity');

export function showEntityReference(row: Row<Entity>): object {
  return { ...showReference(row), schema: row.data.schema };
}

export function showEntityWithSystem(row: Row<Entity>): object {
  return { ...showEntityReference(row), system: showReference(row.data.system) };
}

const fieldAttributes = catalogObject.extend({
  type: optionalText,
  ordinalPosition: optional(z.int32()),
});
const fieldBody = fieldAttributes.extend({ physicalEntity: reference });

export type Field = { physicalEntity: Row<Entity>; name: string };

export const fieldTable: TableDefinition<Field> = {
  label: 'physical field',
  columns: { physicalEntityUuid: (field) => field.physicalEntity.uuid, name: (field) => field.name },
  key: ['physicalEntityUuid', 'name'],
};

export const fields: Resource<Field> = {
  path: '/api/v1/physicalfields',
  table: fieldTable,
  shape: fieldBody,
  filters: ['physicalEntityUuid'],
  sortable: ['name', 'type', 'ordinalPosition'],

  write(body, { catalog }, existing) {
    const attributes = validate(fieldBody, body);
    const physicalEntity = catalog.resolve(entityTable, attributes.physicalEntity);
    // Its flows would be left naming an entity that no longer has the field.
    if (existing && existing.data.physicalEntity !== physicalEntity) {
      throw new HttpError(400, 'A physical field cannot move to another entity');
    }
    return catalog.table(fieldTable).save({ ...attributes, physicalEntity }, existing);
  },

  show(row) {
    const physicalEntity = showEntityWithSystem(row.data.physicalEntity);
    return { ...showAttributes(row), ...showDates(row), physicalEntity };
  },
};

const nestedField = fieldAttributes.extend({ uuid: optionalText });
const bodyWithFields = z.object({ physicalFields: optional(z.array(nestedField)) });

type NestedField = z.infer<typeof nestedField>;

/** Each field that an entity is to have, with the stored field that it replaces, if any. */
type FieldPlan = Map<NestedField, Row<Field> | undefined>;

function fieldsOf(entity: Row<Entity>, catalog: Catalog): Row<Field>[] {
  return catalog.table(fieldTable).where({ physicalEntityUuid: entity.uuid });
}

/** Does all the checking and none of the writing, so that a refused entity changes nothing. */
function planFields(entityBody: unknown, catalog: Catalog, entity?: Row<Entity>): FieldPlan {
  const sent = validate(bodyWithFields, entityBody).physicalFields ?? [];
  refuseRepeats(sent, 'name', 409);
  refuseRepeats(sent, 'uuid', 400);

  // Uuids claim their fields first, so a new field may take the name that a renamed one gives up.
  const unclaimed = new Map(entity && fieldsOf(entity, catalog).map((row) => [row.data.name, row]));
  const claimed = sent.map(({ uuid }) => {
    const row = uuid === null ? undefined : catalog.table(fieldTable).get(uuid);
    if (!row) return undefined;
    if (row.data.physicalEntity !== entity) {
      throw new HttpError(400, `The physical field ${row.uuid} belongs to another entity`);
    }
    unclaimed.delete(row.data.name);
    return row;
  });
  return new Map(sent.map((field, position) => [field, claimed[position] ?? unclaimed.get(field.name)]));
}

function replaceFields(plan: FieldPlan, catalog: Catalog, physicalEntity: Row<Entity>): void {
  const kept = new Set(plan.values());
  for (const row of fieldsOf(physicalEntity, catalog)) {
    if (!kept.has(row)) catalog.delete(fieldTable, row);
  }
  for (const [field, existing] of plan) {
    catalog.table(fieldTable).saveUnchecked(Object.assign(field, { physicalEntity }), existing);
  }
}

function refuseRepeats(sent: NestedField[], attribute: 'name' | 'uuid', status: number): void {
  const seen = new Set<string>();
  for (const value of sent.flatMap((field) => field[attribute] ?? [])) {
    if (seen.has(value)) throw new HttpError(status, `Two physical fields have the ${attribute} '${value}'`);
    seen.add(value);
  }
}

const entityBody = memberBody.extend({
  tableType: optionalText,
  dataSet: optionalText,
  isHidden: optional(z.boolean()),
  isConsentView: optional(z.boolean()),
  // Fields have their own table; the entity keeps no copy of them.
  physicalFields: z
    .unknown()
    .optional()
    .transform(() => undefined),
});

export const entities: Resource<Entity> = {
  path: '/api/v1/physicalentities',
  table: entityTable,
  shape: entityBody,
  filters: MEMBER_KEY,
  sortable: ['schema', 'name', 'tableType'],

  write(body, { catalog, behaviour }, existing) {
    const entity = readMember(entityBody, body, catalog);
    // Its flows would be left naming a System that no longer has the entity.
    if (existing && existing.data.system !== entity.system) {
      throw new HttpError(400, 'A physical entity cannot move to another System');
    }
    if (behaviour.ignoreNestedFields) return catalog.table(entityTable).save(entity, existing);
    const plan = planFields(body, catalog, existing);
    const row = catalog.table(entityTable).save(entity, existing);
    replaceFields(plan, catalog, row);
    return row;
  },

  show: (row, context, request) => ({
    ...showMember(row),
    ...showDates(row),
    physicalFields: context.behaviour.hideFields
      ? []
      : fieldsOf(row, context.catalog).map((field) => fields.show(field, context, request)),
  }),
};
