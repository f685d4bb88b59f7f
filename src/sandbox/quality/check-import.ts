import { z } from 'zod';
import { HttpError, validate } from '../http/errors.js';
import type { Reply, Request } from '../http/messages.js';
import type { Contract } from '../http/router.js';
import { applyDiscardFault, bulkCounts, SUCCESS_MESSAGE, upsertRows } from '../resources/bulk.js';
import { type ApiContext, writtenBody } from '../resources/resource.js';
import type { Catalog } from '../store/catalog.js';
import type { Row } from '../store/table.js';
import { checkBody, checkTable, type Check } from './checks.js';
import { requireConsistentScoring } from './scoring.js';
import { suiteBody, suiteTable, type Suite } from './suites.js';
import { resolveTargets } from './targets.js';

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
