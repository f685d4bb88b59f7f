/** Systems and their routines, and what routines have in common with entities. */
import { z } from 'zod';
import { validate } from '../http/messages.js';
import type { Catalog } from '../store/catalog.js';
import type { Row, TableDefinition } from '../store/table.js';
import {
  catalogObject,
  optional,
  optionalText,
  reference,
  shortText,
  showAttributes,
  showReference,
} from './attributes.js';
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

/** An entity or a routine: both are known by their System, schema and name. */
export type SystemMember = { system: Row<System>; schema: string | null; name: string };

export const MEMBER_KEY = ['systemUuid', 'schema', 'name'];

export const memberBody = catalogObject.extend({ system: reference, schema: optional(shortText) });

export function memberTable(label: string): TableDefinition<SystemMember> {
  return {
    label,
    columns: {
      systemUuid: (member) => member.system.uuid,
      schema: (member) => member.schema,
      name: (member) => member.name,
    },
    key: MEMBER_KEY,
  };
}

export function readMember(
  schema: z.ZodType<z.infer<typeof memberBody>>,
  body: unknown,
  catalog: Catalog,
): SystemMember {
  const attributes = validate(schema, body);
  return { ...attributes, system: catalog.resolve(systemTable, attributes.system) };
}

export function showMember(row: Row<SystemMember>): object {
  return { ...showAttributes(row), system: showReference(row.data.system) };
}

const routineBody = memberBody.extend({
  catalog: optional(shortText),
  type: optional(z.enum(['PROCEDURE', 'FUNCTION'])),
  definition: optionalText,
  status: optional(z.enum(['PENDING', 'ANALYZED', 'ERROR'])),
});

const routineTable = memberTable('routine');

export const routines: Resource<SystemMember> = {
  path: '/api/v1/systemroutines',
  table: routineTable,
  shape: routineBody,
  filters: MEMBER_KEY,
  sortable: ['catalog', 'schema', 'name', 'type'],
  write: (body, { catalog }, existing) =>
    catalog.table(routineTable).save(readMember(routineBody, body, catalog), existing),
  show: showMember,
};
