import type { z } from 'zod';
import { validate } from '../http/errors.js';
import type { Catalog } from '../store/catalog.js';
import type { Row, TableDefinition } from '../store/table.js';
import {
  catalogObject,
  optional,
  reference,
  shortText,
  showAttributes,
  showReference,
} from './attributes.js';
import { systemTable, type System } from './systems.js';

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
