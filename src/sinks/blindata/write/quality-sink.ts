import { resultKey } from '../../../engine/catalog/results-log.js';
import { distinctCauses } from '../../../engine/outcomes.js';
import type { ResultRecord } from '../../../engine/records.js';
import { chunks, groupBy } from '../../../model/collections.js';
import { digest } from '../../../model/digest.js';
import { type Gap, gap } from '../../../model/gaps.js';
import { refLabel } from '../../../model/ref.js';
import { codeOf, tablesOf } from '../../../model/results.js';
import { formatEventTime } from '../../../model/time.js';
import { inParallel, retryOutages } from '../../../runtime/waiting.js';
import { type Blindata, collect, Refusal } from '../client/blindata.js';
import type { QualityCheck } from '../client/objects.js';
import { hasPeoplesWork } from '../tenant/stamps.js';
import type { Tenant } from '../tenant/tenant.js';
import {
  type CheckChange,
  type CheckPlan,
  holdsLargeMetrics,
  isLarge,
  type Measured,
  planCheck,
  revisedCheck,
  rowOf,
  suiteOf,
} from './check-plan.js';
import { type DependentContext, Ends } from './ends.js';
import type { SinkContext } from './entity-sink.js';
import { withFittingTexts } from './long-texts.js';
import { uploadAroundRefusals } from './upload.js';
import { checkKey, WRITE_CACHE_SECONDS } from './write-cache.js';

/** Writes checks, each in the suite of its table, and then their results. */
export async function writeResults(
  batch: readonly ResultRecord[],
  tenant: Tenant,
  context: DependentContext,
): Promise<void> {
  const lastOf = new Map(batch.map((record) => [resultKey(record), record]));
  await withdrawResults(
    [...lastOf.values()].filter(({ isWithdrawn }) => isWithdrawn),
    tenant,
    context,
  );
  const standing = batch.filter(
    (record) => !record.isWithdrawn && !lastOf.get(resultKey(record))?.isWithdrawn,
  );
  const byCheck = groupBy(standing, ({ definition, check }) => `${definition} ${codeOf(check)}`);
  const changes = Array.from(byCheck.values(), (records): CheckChange => {
    const { definition, check } = records.at(-1) ?? records[0];
    const measured = records.filter((record): record is Measured => record.metric !== undefined);
    const ofRuns = Array.from(groupBy(measured, resultKey).values(), latestOf);
    // Blindata keeps one result per millisecond.
    const worstLast = ofRuns.toSorted((a, b) => a.metric - b.metric);
    const results = Array.from(groupBy(worstLast, ({ at }) => formatEventTime(at)).values(), latestOf);
    return {
      causes: distinctCauses(records.flatMap(({ causes }) => causes)),
      definition,
      ends: tablesOf(check),
      check,
      results,
      records: [...results, ...records.filter(({ metric }) => metric === undefined)],
    };
  });

  const ends = new Ends(tenant, context, planCheck);
  const plans = await ends.plan(changes);
  const failed = await new QualityWriter(tenant, context, false).write(plans);
  // The check or its table may have been deleted since it was cached.
  const failedAgain = await new QualityWriter(tenant, context, true).write(
    await ends.replan([...failed.keys()]),
  );

  for (const [{ change }, reason] of failedAgain) context.refuse(change, reason);
  for (const plan of plans) {
    const { change, missing, target } = plan;
    const failure = ends.failureOf(plan);
    if (failure) context.refuse(change, failure);
    for (const [end, count] of target || failure ? [] : missing) {
      context.outcomes.report(
        change.causes,
        gap('CHECK_TARGET_MISSING', refLabel(end), `It is the table of the check ${change.check.name}`),
        count,
      );
    }
  }
}

interface Due {
  plan: CheckPlan;
  result: Measured;
}

/** A check whose tables are in Blindata, with its entry in the write cache. */
interface Placed {
  plan: CheckPlan;
  target: NonNullable<CheckPlan['target']>;
  key: string;
  hash: string;
}

class QualityWriter {
  private readonly written: [key: string, hash: string][] = [];
  private readonly blindata: Blindata;
  private readonly failures = new Map<CheckPlan, Gap>();

  constructor(
    private readonly tenant: Tenant,
    private readonly context: DependentContext,
    private readonly doubtsAll: boolean,
  ) {
    this.blindata = tenant.blindata(context);
  }

  async write(plans: CheckPlan[]): Promise<Map<CheckPlan, Gap>> {
    const { cache, concurrency, uploadRows } = this.tenant;
    const placed = plans.flatMap((plan): Placed | [] => {
      const { change, target } = plan;
      if (!target) return [];
      return {
        plan,
        target,
        key: checkKey(this.tenant, codeOf(change.check)),
        hash: digest([change.check, target]),
      };
    });
    const hashes = await cache.get<string>(placed.map(({ key }) => key));
    const unknown = new Set(
      placed.filter(({ plan, hash }, index) => this.isDoubted(plan) || hashes[index] !== hash),
    );
    // The hashes are deleted first. If the process died during the write, an old hash could hide a later change.
    await cache.delete(Array.from(unknown, ({ key }) => key));

    // The checks of a suite take turns, or two could each create it.
    const suites = groupBy(placed, ({ plan }) => suiteOf(plan.change.check).code).values();
    const due: Due[] = [];
    await inParallel(suites, concurrency, async (ofSuite) => {
      for (const one of ofSuite) {
        const { plan } = one;
        if (!unknown.has(one)) this.context.outcomes.count(plan.change.causes, 'checks', 'unchanged');
        for (const result of unknown.has(one) ? await this.prepare(one) : plan.change.results)
          due.push({ plan, result });
      }
    });
    await cache.set(this.written, WRITE_CACHE_SECONDS);
    await inParallel(chunks(await this.withoutTooLarge(due), uploadRows), concurrency, (some) =>
      this.upload(some),
    );
    return this.failures;
  }

  private isDoubted({ change }: CheckPlan): boolean {
    return (
      this.doubtsAll ||
      change.causes.some(({ recheck }) => recheck) ||
      change.results.some(({ mayBeStored }) => mayBeStored)
    );
  }

  /** Sees to the check, and gives the results that are yet to be uploaded. */
  private async prepare({ plan, target, key, hash }: Placed): Promise<Measured[]> {
    const { change } = plan;
    try {
      const stored = await retryOutages(() => this.ensureCheck(change, target), this.context);
      this.written.push([key, hash]);
      return stored && this.isDoubted(plan) && change.results.length > 0
        ? await retryOutages(() => this.withoutStored(change, stored), this.context)
        : change.results;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.failures.set(plan, gap(error.code, labelOf(change), error.message));
      return [];
    }
  }

  /** Gives the check as it was stored before, if it was. */
  private async ensureCheck(
    change: CheckChange,
    target: NonNullable<CheckPlan['target']>,
  ): Promise<QualityCheck | undefined> {
    const { check, causes } = change;
    const [stored] = await collect(this.blindata.checks.list({ code: codeOf(check) }));
    const revised = await withFittingTexts(this.tenant, {
      subject: labelOf(change),
      report: (shortened) => this.context.outcomes.report(causes, shortened),
      attempt: async (fit) => {
        const description = fit('check description', check.description?.trim());
        const wanted = revisedCheck(stored, { ...check, description }, target);
        const answer = wanted && (await this.blindata.importCheck(suiteOf(check), wanted));
        // A discarded check is one that Blindata found invalid.
        if (answer && !answer.complete)
          throw new Refusal(422, `Blindata discarded the check: ${answer.message}`);
        return wanted;
      },
    });
    this.context.outcomes.count(causes, 'checks', revised ? (stored ? 'updated' : 'created') : 'unchanged');
    return stored;
  }

  /** Also removes what the same runs had said earlier. */
  private async withoutStored({ results, causes }: CheckChange, { uuid }: QualityCheck): Promise<Measured[]> {
    const listed = await collect(this.blindata.results.list({ check: uuid }));
    const stored = new Map(listed.map((result) => [result.startedAt, result]));
    const wanted = new Set(results.map(({ at }) => formatEventTime(at)));
    const lacking = results.filter(({ at, metric }) => stored.get(formatEventTime(at))?.metric !== metric);
    const replaced = results
      .flatMap(({ replaces }) => replaces.map(formatEventTime))
      .filter((time) => !wanted.has(time));
    // A large metric may have overflowed, and its upload may not come to replace it.
    const overflowed = lacking.filter(isLarge).map(({ at }) => formatEventTime(at));
    for (const time of new Set([...replaced, ...overflowed])) {
      const outdated = stored.get(time);
      if (!outdated) continue;
      await this.blindata.results.remove(outdated.uuid);
      this.context.outcomes.count(causes, 'results', 'removed');
    }
    this.context.outcomes.count(causes, 'results', 'unchanged', results.length - lacking.length);
    return lacking;
  }

  private async withoutTooLarge(due: Due[]): Promise<Due[]> {
    const kept = due.filter(({ result }) => !isLarge(result));
    for (const { plan, result } of due.filter(({ result }) => isLarge(result))) {
      const label = labelOf(plan.change);
      try {
        const ask = (): Promise<boolean | undefined> =>
          holdsLargeMetrics(this.tenant, this.blindata, rowOf(result));
        const holds = await retryOutages(ask, this.context);
        const tooLarge = gap('METRIC_TOO_LARGE', label, `Blindata cannot hold the metric ${result.metric}`);
        if (holds === undefined)
          this.failures.set(plan, gap('WRITE_FAILED', label, 'Blindata did not store a result'));
        else if (holds) kept.push({ plan, result });
        else this.context.outcomes.report(result.causes, tooLarge);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        this.failures.set(plan, gap(error.code, label, `A metric may be stored wrong: ${error.message}`));
      }
    }
    return kept;
  }

  /** A row replaces the result of the same time, so an upload of unknown outcome can simply be sent again. */
  private async upload(due: Due[]): Promise<void> {
    const send = (rows: readonly Due[]): ReturnType<Blindata['uploadResults']> =>
      retryOutages(() => this.blindata.uploadResults(rows.map(({ result }) => rowOf(result))), this.context);
    // The second time, check by check, so that the blame falls where it belongs.
    for (const some of this.doubtsAll ? groupBy(due, ({ plan }) => plan).values() : [due]) {
      const failures = await uploadAroundRefusals(some, send);
      for (const { rows, code, message } of failures) {
        for (const { plan } of rows)
          this.failures.set(plan, gap(code, labelOf(plan.change), `Results were discarded: ${message}`));
      }
      for (const { plan, result } of some)
        if (!this.failures.has(plan)) this.context.outcomes.count(result.causes, 'results', 'created');
    }
  }
}

function latestOf(records: [Measured, ...Measured[]]): Measured {
  return { ...(records.at(-1) ?? records[0]), replaces: records.flatMap(({ replaces }) => replaces) };
}

function labelOf({ check }: CheckChange): string {
  return `${refLabel(check.dataset)}, check ${check.name}`;
}

// Taking back the quality results that a replay no longer finds.

async function withdrawResults(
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
