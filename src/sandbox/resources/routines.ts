import { z } from 'zod';
import { optional, optionalText, shortText } from './attributes.js';
import type { Resource } from './resource.js';
import {
  MEMBER_KEY,
  memberBody,
  memberTable,
  readMember,
  showMember,
  type SystemMember,
} from './system-members.js';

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
