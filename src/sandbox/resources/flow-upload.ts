import { validate } from '../http/errors.js';
import { endByNames, type Side } from './flow-ends.js';
import { flowAttributes, flowBetween, flowTable, type Flow } from './flows.js';
import type { Upload } from './upload.js';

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
