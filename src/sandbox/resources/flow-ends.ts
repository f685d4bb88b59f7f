import { HttpError } from '../http/errors.js';
import type { Catalog } from '../store/catalog.js';
import type { Criteria, Row, TableDefinition } from '../store/table.js';
import { showReference } from './attributes.js';
import { entityTable, showEntityReference, type Entity } from './entity-table.js';
import { fieldTable, type Field } from './fields.js';
import { systemTable, type System } from './systems.js';

export type Side = 'from' | 'to';

export interface FlowEnd {
  system: Row<System>;
  entity: Row<Entity> | null;
  field: Row<Field> | null;
}

type Reference = { uuid: string };

export function endByReferences(
  catalog: Catalog,
  system: Reference,
  entity: Reference | null,
  field: Reference | null,
): FlowEnd {
  const end = {
    system: catalog.resolve(systemTable, system),
    entity: entity && catalog.resolve(entityTable, entity),
    field: field && catalog.resolve(fieldTable, field),
  };
  if (end.entity && end.entity.data.system !== end.system) {
    throw new HttpError(400, `The physical entity ${end.entity.uuid} is not in the System given with it`);
  }
  if (end.field && end.field.data.physicalEntity !== end.entity) {
    throw new HttpError(400, `The physical field ${end.field.uuid} is not in the entity given with it`);
  }
  return end;
}

/** An end stops at the last level that is named; the names below it are empty. */
export function endByNames(catalog: Catalog, names: Record<keyof FlowEnd | 'schema', string>): FlowEnd {
  function find<Data>(table: TableDefinition<Data>, name: string, within: Criteria = {}): Row<Data> {
    const [row] = catalog.table(table).where({ ...within, name });
    if (!row) throw new HttpError(400, `There is no ${table.label} '${name}' at ${JSON.stringify(names)}`);
    return row;
  }

  const system = find(systemTable, names.system);
  if (!names.schema && !names.entity && !names.field) return { system, entity: null, field: null };
  const entity = find(entityTable, names.entity, { systemUuid: system.uuid, schema: names.schema });
  const field = names.field ? find(fieldTable, names.field, { physicalEntityUuid: entity.uuid }) : null;
  return { system, entity, field };
}

export function levelOf({ entity, field }: FlowEnd): string {
  if (field) return 'a field';
  return entity ? 'an entity' : 'a System';
}

export function showEnd(side: Side, { system, entity, field }: FlowEnd): object {
  return {
    [`${side}System`]: showReference(system),
    [`${side}PhysicalEntity`]: entity && showEntityReference(entity),
    [`${side}PhysicalField`]: field && showReference(field),
  };
}
