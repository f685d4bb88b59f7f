/**
 * Every route and name on which Tributary depends, and which a connection's `wire` key can override.
 * Public sources confirm those of Systems and most of quality; the rest follow Blindata's conventions.
 */
export const WIRE = {
  'systems.route': '/api/v1/systems',

  'entities.route': '/api/v1/physicalentities',
  'entities.filter.system': 'systemUuid',
  'entities.filter.schema': 'schema',
  'entities.filter.name': 'name',

  'fields.route': '/api/v1/physicalfields',
  'fields.filter.entity': 'physicalEntityUuid',

  'routines.route': '/api/v1/systemroutines',
  'routines.filter.system': 'systemUuid',
  'routines.filter.schema': 'schema',
  'routines.filter.name': 'name',
  'routines.json.definition': 'definition',
  'routines.json.type': 'type',

  'flows.route': '/api/v1/dataflows',
  'flows.filter.scope': 'scope',
  'flows.filter.fromEntity': 'fromPhysicalEntityUuid',
  'flows.filter.toEntity': 'toPhysicalEntityUuid',
  'flows.json.scope': 'scope',
  'flows.json.fromSystem': 'fromSystem',
  'flows.json.fromPhysicalEntity': 'fromPhysicalEntity',
  'flows.json.fromPhysicalField': 'fromPhysicalField',
  'flows.json.toSystem': 'toSystem',
  'flows.json.toPhysicalEntity': 'toPhysicalEntity',
  'flows.json.toPhysicalField': 'toPhysicalField',
  'flows.upload': '/api/v1/upload/dataflows',
  'flows.csv.name': 'dataFlow.name',
  'flows.csv.scope': 'dataFlow.scope',
  'flows.csv.description': 'dataFlow.description',
  'flows.csv.fromSystem': 'dataFlow.fromSystem.name',
  'flows.csv.fromSchema': 'dataFlow.fromPhysicalEntity.schema',
  'flows.csv.fromEntity': 'dataFlow.fromPhysicalEntity.name',
  'flows.csv.fromField': 'dataFlow.fromPhysicalField.name',
  'flows.csv.toSystem': 'dataFlow.toSystem.name',
  'flows.csv.toSchema': 'dataFlow.toPhysicalEntity.schema',
  'flows.csv.toEntity': 'dataFlow.toPhysicalEntity.name',
  'flows.csv.toField': 'dataFlow.toPhysicalField.name',

  'buckets.route': '/api/v1/query-parser/buckets',
  'buckets.filter.name': 'name',
  'buckets.json.dataFlowStrategy': 'dataFlowStrategy',

  'statements.route': '/api/v1/query-parser/statements',
  'statements.filter.bucket': 'bucketUuid',
  'statements.filter.name': 'name',
  'statements.json.bucket': 'bucket',
  'statements.json.queryText': 'queryText',

  'suites.route': '/api/v1/data-quality/suites',
  'suites.filter.search': 'search',

  'checks.route': '/api/v1/data-quality/checks',
  'checks.filter.code': 'code',
  'checks.filter.entity': 'physicalEntityUuid',
  'checks.filter.field': 'physicalFieldUuid',
  'checks.import': '/api/v1/data-quality/suites/*/import-objects',

  'results.route': '/api/v1/data-quality/results',
  'results.filter.check': 'qualityCheckUuid',
  'results.upload': '/api/v1/upload/quality-results',
  'results.csv.code': 'qualityResult.qualityCheckCode',
  'results.csv.metric': 'qualityResult.metric',
  'results.csv.totalElements': 'qualityResult.totalElements',
  'results.csv.startedAt': 'qualityResult.startedAt',

  'upload.part': 'file',
  'upload.json.created': 'rowCreated',
  'upload.json.updated': 'rowUpdated',
  'upload.json.discarded': 'rowDiscarded',
  'upload.json.errors': 'errors',
};

export type Wire = typeof WIRE;

/** The entries under a prefix such as `flows.csv`, by the rest of their key. */
export function section(wire: Wire, prefix: string): Map<string, string> {
  const under = Object.entries(wire).filter(([key]) => key.startsWith(`${prefix}.`));
  return new Map(under.map(([key, name]) => [key.slice(prefix.length + 1), name]));
}
