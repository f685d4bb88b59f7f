/** What a crawl asks of Blindata. It only reads. */
import type { DataformDefinition } from '../../engine/definition.js';
import { getOrAdd, sortBy } from '../../model/collections.js';
import type { Gap } from '../../model/gaps.js';
import { inParallel, type Task, retryOutages } from '../../runtime/waiting.js';
import { nothingIfRefused } from '../../sinks/blindata/client/blindata.js';
import type { Entity, Field } from '../../sinks/blindata/client/objects.js';
import { valuesOf } from '../../sinks/blindata/client/properties.js';
import { placementOf } from '../../sinks/blindata/resolve/places.js';
import { type Choice, pinNotFound } from '../../sinks/blindata/resolve/system-rules.js';
import { Systems } from '../../sinks/blindata/resolve/systems.js';
import type { Tenant } from '../../sinks/blindata/tenant/tenant.js';
import { EntityIndex } from '../../sinks/blindata/write/entity-index.js';
import { isCreatedByUs, NOTE_PREFIX, STAMPS } from '../../sinks/blindata/tenant/stamps.js';
import { fieldsOf } from './analysis/fields.js';
import { tableRef } from './analysis/names.js';
import type { CrawlPlan } from './analysis/plan.js';
import type { BigQueryField } from './analysis/reading.js';

export async function missingPins(
  tenant: Tenant,
  { dataform, connection }: DataformDefinition,
  task: Task,
): Promise<Gap[]> {
  const pins = dataform.systems.projectSystems.filter(({ systemUuid }) => systemUuid);
  if (pins.length === 0 || !connection) return [];
  const systems = await retryOutages(() => new Systems(tenant, task).refresh(), task);
  return pins
    .filter(({ systemUuid }) => !systems.some(({ uuid }) => uuid === systemUuid))
    .map(({ projectId }) => pinNotFound(projectId));
}

/** The columns that Blindata has of the tables for which the plan has none yet. */
export async function storedColumns(
  tenant: Tenant,
  definition: DataformDefinition,
  plan: CrawlPlan,
  task: Task,
): Promise<[string, BigQueryField[]][]> {
  const tables = plan.tablesWithoutColumns;
  if (tables.length === 0) return [];
  const [blindata, index, choices] = [tenant.blindata(task), new EntityIndex(), new Map<string, Choice>()];
  const systems = await retryOutages(() => new Systems(tenant, task).refresh(), task);
  return inParallel(tables, tenant.concurrency, async (table) => {
    const { question, choose, placeIn } = placementOf(definition, tableRef(table));
    const place = placeIn(getOrAdd(choices, question, () => choose(systems)));
    const entity =
      place && (await retryOutages(() => index.find(blindata, place, false), task).catch(nothingIfRefused));
    return [table, entity ? schemaOf(entity, plan.isWritten(table)) : []];
  });
}

/**
 * Of our own fields, only those count that a schema listed: the others are what lineage happened to name.
 * For a table that the crawl builds they would be an echo of the last crawl, and hide today's SQL.
 */
function schemaOf({ physicalFields }: Entity, isBuilt: boolean): BigQueryField[] {
  const isGone = (field: Field): boolean =>
    [STAMPS.stale, `${NOTE_PREFIX}retired`].some((mark) => valuesOf(field, mark).length > 0);
  const fields = (physicalFields ?? []).filter(
    (field) => !isGone(field) && (!isCreatedByUs(field) || (!isBuilt && field.ordinalPosition)),
  );
  return fieldsOf(
    sortBy(fields, ({ name }) => name)
      .sort((a, b) => (a.ordinalPosition ?? Infinity) - (b.ordinalPosition ?? Infinity) || 0)
      .map(({ name, type }) => ({ name, type: type ?? undefined })),
  );
}
