/** Quality suites and their checks, which are written only by importing a suite. */
import { z } from 'zod';
import { HttpError, type Reply, type Request, validate } from '../http/messages.js';
import type { Contract } from '../http/router.js';
import {
  catalogObject,
  optional,
  optionalText,
  reference,
  requiredText,
  showAttributes,
  showReference,
} from '../resources/attributes.js';
import {
  type Entity,
  entityTable,
  type Field,
  fieldTable,
  showEntityWithSystem,
} from '../resources/entities.js';
import { endByNames, type FlowEnd } from '../resources/flows.js';
import { type ApiContext, type ReadableResource, writtenBody } from '../resources/resource.js';
import { applyDiscardFault, bulkCounts, SUCCESS_MESSAGE, upsertRows } from '../resources/upload.js';
import type { Catalog } from '../store/catalog.js';
import type { Row, TableDefinition } from '../store/table.js';

const suiteBody = catalogObject.extend({ code: requiredText });

export type Suite = z.infer<typeof suiteBody>;

const suiteTable: TableDefinition<Suite> = {
  label: 'quality suite',
  columns: { code: (suite) => suite.code, search: (suite) => suite.name },
  key: ['code'],
};

export const suites: ReadableResource<Suite> = {
  path: '/api/v1/data-quality/suites',
  table: suiteTable,
  shape: suiteBody,
  filters: ['search'],
  sortable: ['code', 'name'],
  show: showAttributes,
};

const threshold = z.number().positive().max(100);
const bound = optional(z.number());

const scoring = z.object({
  scoreStrategy: z.enum(['PERCENTAGE', 'PERCENTAGE_DEVIATION', 'MINIMUM', 'MAXIMUM', 'DISTANCE', 'EXTERNAL']),
  warningThreshold: threshold,
  successThreshold: threshold,
  scoreLeftValue: bound,
  scoreExpectedValue: bound,
  scoreRightValue: bound,
});

type Scoring = z.infer<typeof scoring>;
type NumericAttribute = Exclude<keyof Scoring, 'scoreStrategy'>;

function requireConsistentScoring(check: Scoring): void {
  function requireOrder(lower: NumericAttribute, upper: NumericAttribute): void {
    const [low, high] = [check[lower], check[upper]];
    if (low === null || high === null || low > high) {
      throw new HttpError(400, `${lower} (${low}) and ${upper} (${high}) must be given and in that order`);
    }
  }

  requireOrder('warningThreshold', 'successThreshold');
  if (['MINIMUM', 'DISTANCE'].includes(check.scoreStrategy))
    requireOrder('scoreLeftValue', 'scoreExpectedValue');
  if (['MAXIMUM', 'DISTANCE'].includes(check.scoreStrategy))
    requireOrder('scoreExpectedValue', 'scoreRightValue');
}

const named = z.object({ name: requiredText });
const entityNames = named.extend({ system: named, schema: optionalText });

const targetNames = z.object({
  physicalEntities: optional(z.array(entityNames)),
  physicalFields: optional(z.array(named.extend({ physicalEntity: entityNames }))),
});

type Targets = { physicalEntities: Row<Entity>[]; physicalFields: Row<Field>[] };

function resolveTargets(
  { physicalEntities, physicalFields }: z.infer<typeof targetNames>,
  catalog: Catalog,
): Targets {
  const find = ({ system, schema, name }: z.infer<typeof entityNames>, field = ''): FlowEnd =>
    endByNames(catalog, { system: system.name, schema: schema ?? '', entity: name, field });
  return {
    physicalEntities: (physicalEntities ?? []).flatMap((entity) => find(entity).entity ?? []),
    physicalFields: (physicalFields ?? []).flatMap(
      ({ physicalEntity, name }) => find(physicalEntity, name).field ?? [],
    ),
  };
}

/** A check outlives its targets, so they are no foreign keys, and the deleted ones are left out here. */
function showTargets({ physicalEntities, physicalFields }: Targets, catalog: Catalog): object {
  return {
    physicalEntities: physicalEntities
      .filter(({ uuid }) => catalog.table(entityTable).get(uuid))
      .map(showEntityWithSystem),
    physicalFields: physicalFields
      .filter(({ uuid }) => catalog.table(fieldTable).get(uuid))
      .map((field) => ({
        ...showReference(field),
        physicalEntity: showEntityWithSystem(field.data.physicalEntity),
      })),
  };
}

const checkBody = catalogObject.extend({ code: requiredText, ...scoring.shape, ...targetNames.shape });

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

// Checks are validated one by one, so that a bad one does not sink the others.
const importBody = z.object({ qualitySuite: suiteBody, qualityChecks: z.array(z.unknown()) });

export const IMPORT_CONTRACT: Contract = {
  body: importBody,
  status: 200,
  reply: bulkCounts.extend({
    message: z.string().nullable(),
    qualitySuiteUuid: z.string(),
    qualityChecksUuids: z.array(z.string()),
  }),
};

export function importChecks(request: Request, context: ApiContext): Reply {
  const { catalog, behaviour, discardRows } = context;
  const { qualitySuite, qualityChecks } = validate(importBody, writtenBody(request, context));
  const storedSuites = catalog.table(suiteTable);
  const suite = storedSuites.withKeyOf(qualitySuite) ?? storedSuites.save(qualitySuite);
  const { counts, savedUuids, errors } = upsertRows(catalog.table(checkTable), qualityChecks, (sent) => {
    applyDiscardFault([JSON.stringify(sent)], discardRows);
    return readCheck(sent, suite, catalog);
  });
  const message =
    errors.map(({ row, message }) => `Check ${row}: ${message}`).join('\n') ||
    (behaviour.uploadMessage ? SUCCESS_MESSAGE : null);
  return {
    status: 200,
    body: { message, ...counts, qualitySuiteUuid: suite.uuid, qualityChecksUuids: savedUuids },
  };
}

function readCheck(sent: unknown, qualitySuite: Row<Suite>, catalog: Catalog): Check {
  const attributes = validate(checkBody, sent);
  requireConsistentScoring(attributes);
  const check = { ...attributes, ...resolveTargets(attributes, catalog), qualitySuite };
  refuseClashes(check, catalog);
  return check;
}

function refuseClashes(check: Check, catalog: Catalog): void {
  const { code, name, qualitySuite } = check;
  const storedChecks = catalog.table(checkTable);
  const existing = storedChecks.withKeyOf(check);
  if (existing && existing.data.qualitySuite !== qualitySuite) {
    throw new HttpError(409, `The code '${code}' belongs to another suite`);
  }
  const [namesake] = storedChecks.where({ suiteUuid: qualitySuite.uuid, name });
  if (namesake && namesake !== existing) {
    throw new HttpError(409, `The name '${name}' is taken by the check '${namesake.data.code}'`);
  }
}
