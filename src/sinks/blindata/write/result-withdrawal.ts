/** Taking back the quality results that a replay no longer finds. */
import { distinctCauses } from '../../../engine/outcomes.js';
import type { ResultRecord } from '../../../engine/records.js';
import { groupBy } from '../../../model/collections.js';
import { gap } from '../../../model/gaps.js';
import { codeOf } from '../../../model/results.js';
import { formatEventTime } from '../../../model/time.js';
import { inParallel, retryOutages } from '../../../runtime/waiting.js';
import { type Blindata, collect, Refusal } from '../client/blindata.js';
import type { Tenant } from '../tenant/tenant.js';
import type { SinkContext } from './entity-sink.js';
import { checkKey } from './write-cache.js';
import { hasPeoplesWork } from '../tenant/stamps.js';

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
