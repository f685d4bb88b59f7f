import {
  catalogObject,
  reference,
  requiredText,
  showAttributes,
  showReference,
} from '../resources/attributes.js';
import type { ReadableResource } from '../resources/resource.js';
import type { Row, TableDefinition } from '../store/table.js';
import { scoring } from './scoring.js';
import type { Suite } from './suites.js';
import { showTargets, targetNames, type Targets } from './targets.js';

export const checkBody = catalogObject.extend({ code: requiredText, ...scoring.shape, ...targetNames.shape });

export type Check = Targets & { qualitySuite: Row<Suite>; code: string; name: string };

export const checkTable: TableDefinition<Check> = {
  label: 'quality check',
  columns: {
    code: (check) => check.code,
    name: (check) => check.name,
    suiteUuid: (check) => check.qualitySuite.uuid,
  },
  key: ['code'],
};

export const checks: ReadableResource<Check> = {
  path: '/api/v1/data-quality/checks',
  table: checkTable,
  shape: checkBody.extend({ qualitySuite: reference }),
  filters: ['code', 'suiteUuid'],
  sortable: ['code', 'name'],
  tests: {
    physicalEntityUuid: (check, value) => check.physicalEntities.some(({ uuid }) => uuid === value),
    physicalFieldUuid: (check, value) => check.physicalFields.some(({ uuid }) => uuid === value),
  },
  options: ['includeProperties'],

  show(row, { catalog, behaviour }, { query }) {
    const isHidden = behaviour.hideCheckProperties && query.get('includeProperties') !== 'true';
    const suite = row.data.qualitySuite;
    const qualitySuite = { ...showReference(suite), code: suite.data.code };
    return {
      ...showAttributes(row),
      ...showTargets(row.data, catalog),
      ...(isHidden && { additionalProperties: [] }),
      qualitySuite,
    };
  },
};
