/** Statements are only stored: the stand-in parses no SQL, whatever a bucket's `dataFlowStrategy`. */
import { z } from 'zod';
import { validate } from '../http/messages.js';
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

const bucketBody = catalogObject.extend({ dataFlowStrategy: optional(z.enum(['NONE', 'ENTITY', 'FIELD'])) });

const statementBody = catalogObject.extend({
  bucket: reference,
  queryText: optionalText,
  defaultSchema: optional(shortText),
});

type Bucket = z.infer<typeof bucketBody>;
type Statement = { bucket: Row<Bucket>; name: string };

const bucketTable: TableDefinition<Bucket> = {
  label: 'query bucket',
  columns: { name: (bucket) => bucket.name },
  key: ['name'],
};

const statementTable: TableDefinition<Statement> = {
  label: 'statement',
  columns: { bucketUuid: (statement) => statement.bucket.uuid, name: (statement) => statement.name },
  key: ['bucketUuid', 'name'],
};

export const buckets: Resource<Bucket> = {
  path: '/api/v1/query-parser/buckets',
  table: bucketTable,
  shape: bucketBody,
  filters: bucketTable.key,
  sortable: ['name'],
  write: (body, { catalog }, existing) =>
    catalog.table(bucketTable).save(validate(bucketBody, body), existing),
  show: showAttributes,
};

export const statements: Resource<Statement> = {
  path: '/api/v1/query-parser/statements',
  table: statementTable,
  shape: statementBody,
  filters: statementTable.key,
  sortable: ['name'],
  write(body, { catalog }, existing) {
    const attributes = validate(statementBody, body);
    const bucket = catalog.resolve(bucketTable, attributes.bucket);
    return catalog.table(statementTable).save({ ...attributes, bucket }, existing);
  },
  show: (row) => ({ ...showAttributes(row), bucket: showReference(row.data.bucket) }),
};
