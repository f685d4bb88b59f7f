/** What a quality check is in Blindata's terms. Nothing here calls Blindata. */
import type { ResultRecord } from '../../../engine/records.js';
import { columnFinder } from '../../../model/columns.js';
import { shorten } from '../../../model/digest.js';
import { type Ref, refLabel } from '../../../model/ref.js';
import { codeOf, suiteCodeOf } from '../../../model/results.js';
import type { Check } from '../../../model/statement.js';
import { formatEventTime } from '../../../model/time.js';
import { type Blindata, collect, nothingIfRefused } from '../client/blindata.js';
import {
  type CheckImport,
  MAX_NAME_LENGTH,
  type QualityCheck,
  type QualityResult,
  type ResultRow,
} from '../client/objects.js';
import { fieldName } from '../resolve/wanted-entity.js';
import { documentedAs, isStale, looksTheSame, markedStale, PROPERTY_PREFIX } from '../tenant/stamps.js';
import type { Tenant } from '../tenant/tenant.js';
import type { Dependent, Plan, CacheEntryOf } from './ends.js';

export type Measured = ResultRecord & { metric: number };

/** The results of one check in one batch. */
export interface CheckChange extends Dependent {
  check: Check;
  results: Measured[];
  /** What becomes a dead letter if the change is refused. A check that has no result yet has a record too. */
  records: ResultRecord[];
}

export interface CheckPlan extends Plan<CheckChange> {
  /** Absent if the table is not in Blindata. */
  target?: Pick<CheckImport, 'physicalEntities' | 'physicalFields'> & {
    uuids: string[];
    /** One of its tables has gone. The check may stay tied to that table's marked entity. */
    hasGoneTable?: true;
  };
}

/** An assertion's elements are its failing rows, so it scores 0 or 100. A metric is "at least 0", so it only records. */
export const ASSERTION = { scoreStrategy: 'PERCENTAGE' };
const METRIC = { scoreStrategy: 'MINIMUM', scoreLeftValue: 0, scoreExpectedValue: 0 };

export function suiteOf(check: Check): { code: string; name: string } {
  const name = check.assertion ? check.assertion.suite : refLabel(check.dataset);
  return { code: suiteCodeOf(check), name: shorten(name, MAX_NAME_LENGTH) };
}

export function rowOf({ check, metric, at }: Measured): ResultRow {
  return {
    code: codeOf(check),
    metric,
    totalElements: Math.max(metric, 1),
    startedAt: formatEventTime(at),
  };
}

export function planCheck(change: CheckChange, cacheEntryOf: CacheEntryOf): CheckPlan {
  const { column, assertion } = change.check;
  const missing = new Map<Ref, number>();
  const target: CheckPlan['target'] = { physicalEntities: [], physicalFields: [], uuids: [] };
  for (const table of change.ends) {
    const end = cacheEntryOf(table)?.table ?? table;
    const { stored, isWithdrawn } = cacheEntryOf(end) ?? {};
    const field = stored && column ? columnFinder(stored.fields)(fieldName(column)) : undefined;
    const lacksField =
      column && !field && !stored?.removedFields.some((name) => name.toLowerCase() === column.toLowerCase());
    if (!isWithdrawn && (!stored || lacksField)) missing.set(end, change.results.length);
    if (isWithdrawn) target.hasGoneTable = true;
    if (!stored) continue;

    const physicalEntity = { system: { name: stored.system }, schema: stored.schema, name: stored.name };
    target.physicalEntities.push(physicalEntity);
    if (field) target.physicalFields.push({ name: field.storedName ?? field.name, physicalEntity });
    target.uuids.push(stored.uuid, ...(field ? [field.uuid] : []));
  }
  // An assertion is a check in its own right, even if it tests no table.
  return { change, missing, target: assertion || target.uuids.length > 0 ? target : undefined };
}

/** The check to import, or nothing if the stored one will do. People's thresholds and texts are sent back. */
export function revisedCheck(
  stored: QualityCheck | undefined,
  check: Check,
  target: NonNullable<CheckPlan['target']>,
): CheckImport | undefined {
  const { uuids, hasGoneTable, ...named } = target;
  const defaults = {
    code: codeOf(check),
    name: shorten(check.name, MAX_NAME_LENGTH),
    ...(check.isMetric ? METRIC : ASSERTION),
    successThreshold: 100,
    warningThreshold: 100,
    enabled: true,
  };
  const properties = check.severity ? [{ name: `${PROPERTY_PREFIX}severity`, value: check.severity }] : [];
  const documented = documentedAs<CheckImport>(
    { ...defaults, ...stored, ...named },
    { description: check.description?.trim(), properties },
    false,
  );
  // A retired check is switched off, so that its last result no longer counts. Only that is undone when it returns.
  const restored = stored && isStale(stored) ? { ...documented, enabled: true } : documented;
  const revised = check.retired ? markedStale({ ...documented, enabled: false }) : restored;
  const tiedTo = [stored?.physicalEntities, stored?.physicalFields]
    .flatMap((targets) => targets ?? [])
    .map(({ uuid }) => uuid);
  const isTied =
    uuids.every((uuid) => tiedTo.includes(uuid)) &&
    (!check.assertion || hasGoneTable || tiedTo.length === uuids.length);
  return stored && looksTheSame(stored, revised) && isTied ? undefined : revised;
}

// Blindata may hold a metric in 32 bits, and overflow without a word. So the first larger one is read back.

const LARGEST_INT32 = 2 ** 31 - 1;
const FINDING_SECONDS = 86_400;

export function isLarge({ metric }: { metric: number }): boolean {
  return metric > LARGEST_INT32;
}

/** Finds out with this large row, unless it is known. Gives nothing if the row fails for another reason. */
export async function holdsLargeMetrics(
  { cache, cacheKey }: Tenant,
  blindata: Blindata,
  row: ResultRow,
): Promise<boolean | undefined> {
  const key = findingKey(cacheKey);
  const [known] = await cache.get<boolean>([key]);
  if (known !== undefined) return known;

  const stored =
    (await storedAfter(blindata, row)) ??
    (await storedAfter(blindata, { ...row, metric: LARGEST_INT32, totalElements: LARGEST_INT32 }));
  if (!stored) return undefined;
  const holds = stored.metric === row.metric;
  if (!holds) await blindata.results.remove(stored.uuid);
  await cache.set([[key, holds]], FINDING_SECONDS);
  return holds;
}

/** For `verify`, which may not write the row that would tell. What is known already stays. */
export async function assumeLargeMetricsFit({ cache, cacheKey }: Tenant): Promise<void> {
  const [known = true] = await cache.get<boolean>([findingKey(cacheKey)]);
  await cache.set([[findingKey(cacheKey), known]], FINDING_SECONDS);
}

function findingKey(cacheKey: string): string {
  return `${cacheKey}:holds-large-metrics`;
}

async function storedAfter(blindata: Blindata, row: ResultRow): Promise<QualityResult | undefined> {
  if (!(await blindata.uploadResults([row]).catch(nothingIfRefused))?.complete) return undefined;
  const [check] = await collect(blindata.checks.list({ code: row.code }));
  const results = check ? await collect(blindata.results.list({ check: check.uuid })) : [];
  return results.find(({ startedAt }) => startedAt === row.startedAt);
}
