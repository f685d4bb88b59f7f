/** Data flows, written as JSON or uploaded as CSV. */
import { HttpError, validate } from '../http/messages.js';
import type { Catalog } from '../store/catalog.js';
import type { Criteria, Row, TableDefinition } from '../store/table.js';
import {
  catalogObject,
  optional,
  reference,
  shortText,
  showAttributes,
  showReference,
} from './attributes.js';
import { type Entity, entityTable, type Field, fieldTable, showEntityReference } from './entities.js';
import type { Resource } from './resource.js';
import { type System, systemTable } from './systems.js';
import type { Upload } from './upload.js';

type Side = 'from' | 'to';

export interface FlowEnd {
  system: Row<System>;
  entity: Row<Entity> | null;
  field: Row<Field> | null;
}

type Reference = { uuid: string };

function endByReferences(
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

function levelOf({ entity, field }: FlowEnd): string {
  if (field) return 'a field';
  return entity ? 'an entity' : 'a System';
}

function showEnd(side: Side, { system, entity, field }: FlowEnd): object {
  return {
    [`${side}System`]: showReference(system),
    [`${side}PhysicalEntity`]: entity && showEntityReference(entity),
    [`${side}PhysicalField`]: field && showReference(field),
  };
}

const flowAttributes = catalogObject.extend({ scope: optional(shortText) });

const flowBody = flowAttributes.extend({
  fromSystem: reference,
  fromPhysicalEntity: optional(reference),
  fromPhysicalField: optional(reference),
  toSystem: reference,
  toPhysicalEntity: optional(reference),
  toPhysicalField: optional(reference),
});

type FlowAttributes = { scope: string | null; name: string };
type Flow = FlowAttributes & { [ENDS]: Record<Side, FlowEnd> };

/** A symbol, so that it cannot collide with a key that a caller sends, and JSON leaves it out. */
const ENDS = Symbol('ends');

const flowTable: TableDefinition<Flow> = {
  label: 'data flow',
  columns: {
    scope: (flow) => flow.scope,
    name: (flow) => flow.name,
    fromSystemUuid: (flow) => flow[ENDS].from.system.uuid,
    fromPhysicalEntityUuid: (flow) => flow[ENDS].from.entity?.uuid,
    fromPhysicalFieldUuid: (flow) => flow[ENDS].from.field?.uuid,
    toSystemUuid: (flow) => flow[ENDS].to.system.uuid,
    toPhysicalEntityUuid: (flow) => flow[ENDS].to.entity?.uuid,
    toPhysicalFieldUuid: (flow) => flow[ENDS].to.field?.uuid,
  },
  key: ['scope', 'name'],
};

/** Blindata is only known to link like with like, so a client must not come to rely on more. */
function flowBetween(from: FlowEnd, to: FlowEnd, attributes: FlowAttributes): Flow {
  if (levelOf(from) !== levelOf(to)) {
    throw new HttpError(400, `A data flow cannot link ${levelOf(from)} to ${levelOf(to)}`);
  }
  return Object.assign(attributes, { [ENDS]: { from, to } });
}

export const flows: Resource<Flow> = {
  path: '/api/v1/dataflows',
  table: flowTable,
  shape: flowBody,
  filters: ['scope', 'fromSystemUuid', 'toSystemUuid', 'fromPhysicalEntityUuid', 'toPhysicalEntityUuid'],
  sortable: ['scope', 'name'],

  write(body, { catalog }, existing) {
    const sent = validate(flowBody, body);
    const from = endByReferences(catalog, sent.fromSystem, sent.fromPhysicalEntity, sent.fromPhysicalField);
    const to = endByReferences(catalog, sent.toSystem, sent.toPhysicalEntity, sent.toPhysicalField);
    return catalog.table(flowTable).save(flowBetween(from, to, sent), existing);
  },

  show(row) {
    const { from, to } = row.data[ENDS];
    return { ...showAttributes(row), ...showEnd('from', from), ...showEnd('to', to) };
  },
};

const ATTRIBUTE_COLUMNS = {
  name: 'dataFlow.name',
  scope: 'dataFlow.scope',
  description: 'dataFlow.description',
};
const FROM_COLUMNS = endColumns('from');
const TO_COLUMNS = endColumns('to');

function endColumns(side: Side) {
  return {
    system: `dataFlow.${side}System.name`,
    schema: `dataFlow.${side}PhysicalEntity.schema`,
    entity: `dataFlow.${side}PhysicalEntity.name`,
    field: `dataFlow.${side}PhysicalField.name`,
  };
}

export const flowUpload: Upload<Flow> = {
  name: 'dataflows',
  table: flowTable,
  columns: [ATTRIBUTE_COLUMNS, FROM_COLUMNS, TO_COLUMNS].flatMap((columns) => Object.values(columns)),

  read(cell, { catalog }) {
    const attributes = validate(flowAttributes, {
      name: cell(ATTRIBUTE_COLUMNS.name),
      scope: cell(ATTRIBUTE_COLUMNS.scope) || null,
      description: cell(ATTRIBUTE_COLUMNS.description) || null,
    });
    const end = ({ system, schema, entity, field }: typeof FROM_COLUMNS) =>
      endByNames(catalog, {
        system: cell(system),
        schema: cell(schema),
        entity: cell(entity),
        field: cell(field),
      });
    return flowBetween(end(FROM_COLUMNS), end(TO_COLUMNS), attributes);
  },
};
