import { z } from 'zod';
import { optional, optionalText, requiredText, showReference } from '../resources/attributes.js';
import { entityTable, showEntityWithSystem, type Entity } from '../resources/entity-table.js';
import { fieldTable, type Field } from '../resources/fields.js';
import { endByNames, type FlowEnd } from '../resources/flow-ends.js';
import type { Catalog } from '../store/catalog.js';
import type { Row } from '../store/table.js';

const named = z.object({ name: requiredText });
const entityNames = named.extend({ system: named, schema: optionalText });

export const targetNames = z.object({
  physicalEntities: optional(z.array(entityNames)),
  physicalFields: optional(z.array(named.extend({ physicalEntity: entityNames }))),
});

export type Targets = { physicalEntities: Row<Entity>[]; physicalFields: Row<Field>[] };

export function resolveTargets(
  { physicalEntities, physicalFields }: z.infer<typeof targetNames>,
  catalog: Catalog,
): Targets {
  const find = ({ system, schema, name }: z.infer<typeof entityNames>, field = ''): FlowEnd =>
    endByNames(catalog, { system: system.name, schema: schema ?? '', entity: name, field });
  return {
    physicalEntities: (physicalEntities ?? []).flatMap((entity) => find(entity).entity ?? []),
    physicalFields: (physicalFields ?? []).flatMap(
      ({ physicalEntity, name }) => find(physicalEntity, name).field ?? [],
    ),
  };
}

/** A check outlives its targets, so they are no foreign keys, and the deleted ones are left out here. */
export function showTargets({ physicalEntities, physicalFields }: Targets, catalog: Catalog): object {
  return {
    physicalEntities: physicalEntities
      .filter(({ uuid }) => catalog.table(entityTable).get(uuid))
      .map(showEntityWithSystem),
    physicalFields: physicalFields
      .filter(({ uuid }) => catalog.table(fieldTable).get(uuid))
      .map((field) => ({
        ...showReference(field),
        physicalEntity: showEntityWithSystem(field.data.physicalEntity),
      })),
  };
}
