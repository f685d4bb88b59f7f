import { z } from 'zod';
import { HttpError, validate } from '../http/errors.js';
import type { Catalog } from '../store/catalog.js';
import type { Row } from '../store/table.js';
import { optional, optionalText } from './attributes.js';
import type { Entity } from './entity-table.js';
import { fieldAttributes, fieldTable, type Field } from './fields.js';

const nestedField = fieldAttributes.extend({ uuid: optionalText });
const bodyWithFields = z.object({ physicalFields: optional(z.array(nestedField)) });

type NestedField = z.infer<typeof nestedField>;

/** Each field that an entity is to have, with the stored field that it replaces, if any. */
export type FieldPlan = Map<NestedField, Row<Field> | undefined>;

export function fieldsOf(entity: Row<Entity>, catalog: Catalog): Row<Field>[] {
  return catalog.table(fieldTable).where({ physicalEntityUuid: entity.uuid });
}

/** Does all the checking and none of the writing, so that a refused entity changes nothing. */
export function planFields(entityBody: unknown, catalog: Catalog, entity?: Row<Entity>): FieldPlan {
  const sent = validate(bodyWithFields, entityBody).physicalFields ?? [];
  refuseRepeats(
    sent.map((field) => field.name),
    409,
    'name',
  );
  refuseRepeats(
    sent.flatMap((field) => field.uuid ?? []),
    400,
    'uuid',
  );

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

export function replaceFields(plan: FieldPlan, catalog: Catalog, physicalEntity: Row<Entity>): void {
  const kept = new Set(plan.values());
  for (const row of fieldsOf(physicalEntity, catalog)) {
    if (!kept.has(row)) catalog.delete(fieldTable, row);
  }
  for (const [field, existing] of plan) {
    catalog.table(fieldTable).saveUnchecked(Object.assign(field, { physicalEntity }), existing);
  }
}

function refuseRepeats(values: string[], status: number, attribute: string): void {
  const seen = new Set<string>();
  for (const value of values) {
    if (seen.has(value)) throw new HttpError(status, `Two physical fields have the ${attribute} '${value}'`);
    seen.add(value);
  }
}
