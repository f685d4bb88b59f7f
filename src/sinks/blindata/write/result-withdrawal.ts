/** Taking back the quality results that a replay no longer finds. */
import { distinctCauses } from '../../../engine/outcomes.js';
import type { Cause, ResultRecord } from '../../../engine/records.js';
import { groupBy } from '../../../model/collections.js';
import { gap } from '../../../model/gaps.js';
import { refKey } from '../../../model/ref.js';
import type { Removal } from '../../../model/removal.js';
import { checkRef } from '../../../model/results.js';
import { formatEventTime } from '../../../model/time.js';
import { inParallel, retryOutages } from '../../../runtime/waiting.js';
import { type Blindata, collect, Refusal } from '../client/blindata.js';
import type { Tenant } from '../tenant/tenant.js';
import { codeOf } from './check-plan.js';
import type { SinkContext } from './entity-sink.js';
import { checkKey } from './receipts.js';
import { hasPeoplesWork } from '../tenant/stamps.js';

/** The records that take the place of those which the removals name. */
export function withdrawalsOf(
  results: readonly ResultRecord[],
  removals: readonly Removal[],
  cause: Cause,
): ResultRecord[] {
  const runsByCheck = new Map(removals.map(({ ref, runs }) => [refKey(ref), new Set(runs)]));
  return results
    .filter(({ check, run }) => runsByCheck.get(refKey(checkRef(check)))?.has(run))
    .map((result) => ({ ...result, causes: [cause], isWithdrawn: true }));
}

export async function withdrawResults(
  withdrawn: readonly ResultRecord[],
  tenant: Tenant,
  context: SinkContext,
): Promise<void> {
  const blindata = tenant.blindata(context);
  await inParallel(
    groupBy(withdrawn, ({ check }) => codeOf(check)),
    tenant.concurrency,
    async ([code, records]) => {
      const causes = distinctCauses(records.flatMap((record) => record.causes));
      const count = (kind: 'checks' | 'results'): void => context.outcomes.count(causes, kind, 'removed');
      await tenant.cache.delete([checkKey(tenant, code)]);
      try {
        await retryOutages(() => removeFromCheck(blindata, code, records, count), context);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        const [{ definition, check }] = records;
        const reason = gap(error.code, `check ${check.name}`, error.message);
        context.refuse({ causes, definition, ends: [], check, results: [], records }, reason);
      }
    },
  );
}

/** A check goes with its last result, unless people have worked on it. */
async function removeFromCheck(
  { checks, results }: Blindata,
  code: string,
  records: readonly ResultRecord[],
  count: (kind: 'checks' | 'results') => void,
): Promise<void> {
  const [check] = await collect(checks.list({ code }));
  if (!check) return;
  const times = new Set(records.map(({ at }) => formatEventTime(at)));
  const stored = await collect(results.list({ check: check.uuid }));
  const going = stored.filter(({ startedAt }) => times.has(startedAt));
  for (const { uuid } of going) await results.remove(uuid).then(() => count('results'));
  if (going.length === stored.length && !hasPeoplesWork(check))
    await checks.remove(check.uuid).then(() => count('checks'));
}
