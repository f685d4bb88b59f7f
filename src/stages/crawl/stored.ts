/** What a crawl asks of Blindata. It only reads. */
import { nothingIfRefused } from '../../blindata/blindata.js';
import type { Entity, Field } from '../../blindata/objects.js';
import { valuesOf } from '../../blindata/properties.js';
import type { DataformDefinition } from '../../config/definition.js';
import { fieldsOf } from '../../dataform/fields.js';
import { tableRef } from '../../dataform/names.js';
import type { CrawlPlan } from '../../dataform/plan.js';
import type { BigQueryField } from '../../dataform/reading.js';
import { getOrAdd, sortBy } from '../../model/collections.js';
import type { Gap } from '../../model/gaps.js';
import { inParallel, type Task, throughOutages } from '../../runtime/waiting.js';
import { placementOf } from '../resolve/places.js';
import { type Choice, pinNotFound } from '../resolve/system-rules.js';
import { Systems } from '../resolve/systems.js';
import { EntityIndex } from '../sink/entity-index.js';
import { isCreatedByUs, NOTE_PREFIX, STAMPS } from '../sink/stamps.js';
import type { Tenant } from '../tenant.js';

export async function missingPins(
  tenant: Tenant,
  { dataform, connection }: DataformDefinition,
  task: Task,
): Promise<Gap[]> {
  const pins = dataform.systems.projectSystems.filter(({ systemUuid }) => systemUuid);
  if (pins.length === 0 || !connection) return [];
  const systems = await throughOutages(() => new Systems(tenant, task).refresh(), task);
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
  const systems = await throughOutages(() => new Systems(tenant, task).refresh(), task);
  return inParallel(tables, tenant.concurrency, async (table) => {
    const { question, choose, placeIn } = placementOf(definition, tableRef(table));
    const place = placeIn(getOrAdd(choices, question, () => choose(systems)));
    const entity =
      place && (await throughOutages(() => index.find(blindata, place, false), task).catch(nothingIfRefused));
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
