import { z } from 'zod';
import { validate } from '../http/errors.js';
import type { TableDefinition } from '../store/table.js';
import { catalogObject, optional, optionalText, showAttributes } from './attributes.js';
import type { Resource } from './resource.js';

const systemBody = catalogObject.extend({
  subtype: optional(z.enum(['APPLICATION', 'SERVICE', 'DATABASE', 'ARCHIVE', 'QUEUE', 'JOB'])),
  technology: optionalText,
});

export type System = z.infer<typeof systemBody>;

export const systemTable: TableDefinition<System> = {
  label: 'System',
  columns: { name: (system) => system.name },
  key: ['name'],
};

export const systems: Resource<System> = {
  path: '/api/v1/systems',
  table: systemTable,
  shape: systemBody,
  filters: ['name'],
  sortable: ['name', 'subtype', 'technology'],
  write: (body, { catalog }, existing) =>
    catalog.table(systemTable).save(validate(systemBody, body), existing),
  show: showAttributes,
};
