/** Blindata may hold a metric in 32 bits, and overflow without a word. So the first larger one is read back. */
import { type Blindata, collect, Refusal } from '../client/blindata.js';
import type { QualityResult, ResultRow } from '../client/objects.js';
import type { Tenant } from '../tenant/tenant.js';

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
  const key = `${cacheKey}:holds-large-metrics`;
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

async function storedAfter(blindata: Blindata, row: ResultRow): Promise<QualityResult | undefined> {
  try {
    if (!(await blindata.uploadResults([row])).complete) return undefined;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
  const [check] = await collect(blindata.checks.list({ code: row.code }));
  const results = check ? await collect(blindata.results.list({ check: check.uuid })) : [];
  return results.find(({ startedAt }) => startedAt === row.startedAt);
}
