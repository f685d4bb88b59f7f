import { HttpError, validate } from '../http/errors.js';
import type { TableDefinition } from '../store/table.js';
import { catalogObject, optional, reference, shortText, showAttributes } from './attributes.js';
import { endByReferences, levelOf, showEnd, type FlowEnd, type Side } from './flow-ends.js';
import type { Resource } from './resource.js';

export const flowAttributes = catalogObject.extend({ scope: optional(shortText) });

const flowBody = flowAttributes.extend({
  fromSystem: reference,
  fromPhysicalEntity: optional(reference),
  fromPhysicalField: optional(reference),
  toSystem: reference,
  toPhysicalEntity: optional(reference),
  toPhysicalField: optional(reference),
});

type FlowAttributes = { scope: string | null; name: string };
export type Flow = FlowAttributes & { [ENDS]: Record<Side, FlowEnd> };

/** A symbol, so that it cannot collide with a key that a caller sends, and JSON leaves it out. */
const ENDS = Symbol('ends');

export const flowTable: TableDefinition<Flow> = {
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
export function flowBetween(from: FlowEnd, to: FlowEnd, attributes: FlowAttributes): Flow {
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
