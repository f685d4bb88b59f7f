import type { Cause } from '../../../engine/records.js';
import { groupBy } from '../../../model/collections.js';
import { digest } from '../../../model/digest.js';
import { type Gap, gap } from '../../../model/gaps.js';
import type { Outcome } from '../../../model/report.js';
import { inParallel, retryOutages } from '../../../runtime/waiting.js';
import { type Blindata, collect, isConflict, Refusal } from '../client/blindata.js';
import { type QueryBucket, type QueryStatement, withValues } from '../client/objects.js';
import type { FlowsChange } from '../tenant/changes.js';
import type { Tenant } from '../tenant/tenant.js';
import { type Claimant, claimantOf } from '../tenant/claims.js';
import type { SinkContext } from './entity-sink.js';
import { mayHaveOtherWriter, type Untouched } from './first-load.js';
import type { FlowPlan } from './flow-plan.js';
import { holdsText, withFittingTexts } from './long-texts.js';
import { WRITE_CACHE_SECONDS } from './write-cache.js';
import { hasPeoplesWork, looksTheSame, markedStale, newObject, STAMPS } from '../tenant/stamps.js';

type Wanted = NonNullable<FlowsChange['action']> & { causes: Cause[]; change: FlowsChange; plan: FlowPlan };

/** The column flows are ours. Blindata's parser would add them a second time. */
export const NO_FLOWS = 'NONE';

/** Puts each action's SQL into the query bucket of its environment. A refusal is a gap, and holds up no flow. */
export async function writeStatements(
  plans: readonly FlowPlan[],
  tenant: Tenant,
  context: SinkContext,
  untouched?: Untouched,
): Promise<void> {
  const all = plans.flatMap((plan): Wanted | [] => {
    const { change } = plan;
    return change.action ? { ...change.action, causes: change.causes, change, plan } : [];
  });
  if (all.length === 0) return;
  const { cache, cacheKey, concurrency } = tenant;
  const blindata = tenant.blindata(context);
  const keyOf = ({ owner }: Wanted): string => `${cacheKey}:statement:${owner}`;
  const hashOf = ({ bucket, statement }: Wanted): string => digest([bucket, statement]);

  const hashes = await cache.get<string>(all.map(keyOf));
  const due = all.filter((wanted, index) => {
    const isKnown =
      hashes[index] === hashOf(wanted) && !wanted.causes.some(({ recheck }) => recheck === 'all');
    if (isKnown && wanted.statement.text) context.outcomes.count(wanted.causes, 'statements', 'unchanged');
    return !isKnown;
  });
  // The hashes are deleted first. If the process died during the write, an old hash could hide a later change.
  await cache.delete(due.map(keyOf));

  const patiently = <T>(work: () => Promise<T>): Promise<T> =>
    retryOutages(
      () => work().catch((error: unknown) => (isConflict(error) ? work() : Promise.reject(error as Error))),
      context,
    );
  const write = (
    bucket: QueryBucket,
    { statement, causes, change, plan }: Wanted,
  ): Promise<Outcome | undefined> =>
    withFittingTexts(tenant, {
      subject: `statement ${statement.name}`,
      report: (shortened: Gap) => context.outcomes.report(causes, shortened),
      attempt: async (fit) => {
        const isNew = (await untouched?.take(change.subject)) && !mayHaveOtherWriter(plan);
        const found = isNew ? [] : await findStatements(blindata, bucket, statement);
        const wanted = { ...statement, text: fit('statement', statement.text) };
        return syncStatement(blindata, bucket, wanted, found, claimantOf(tenant, [change.definition]));
      },
    });
  const written: [key: string, hash: string][] = [];
  for (const [name, ofBucket] of groupBy(due, ({ bucket }) => bucket)) {
    const isNeeded = ofBucket.some(({ statement }) => statement.text);
    const found = patiently(() => findBucket(blindata, name, isNeeded));
    await inParallel(ofBucket, concurrency, async (wanted) => {
      try {
        const bucket = await found;
        const outcome = bucket && (await patiently(() => write(bucket, wanted)));
        if (outcome) context.outcomes.count(wanted.causes, 'statements', outcome);
        written.push([keyOf(wanted), hashOf(wanted)]);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        if (error.code === 'WRITE_FAILED')
          context.refuse(wanted.change, gap(error.code, `statement ${wanted.statement.name}`, error.message));
        else if (wanted.statement.text)
          context.outcomes.report(wanted.causes, gap('QUERY_BUCKET_REFUSED', name, error.message));
      }
    });
  }
  await cache.set(written, WRITE_CACHE_SECONDS);
}

async function findBucket(
  { buckets }: Blindata,
  name: string,
  isNeeded: boolean,
): Promise<QueryBucket | undefined> {
  const [stored] = await collect(buckets.list({ name }));
  if (!isNeeded || stored?.dataFlowStrategy === NO_FLOWS) return stored;
  return stored
    ? buckets.replace({ ...stored, dataFlowStrategy: NO_FLOWS })
    : buckets.create({ ...newObject(name), dataFlowStrategy: NO_FLOWS });
}

async function findStatements(
  { statements }: Blindata,
  { uuid }: QueryBucket,
  { name, formerNames = [] }: Wanted['statement'],
): Promise<QueryStatement[]> {
  const found: QueryStatement[] = [];
  for (const one of new Set([name, ...formerNames]))
    found.push(...(await collect(statements.list({ bucket: uuid, name: one }))));
  return found;
}

async function syncStatement(
  { statements }: Blindata,
  { uuid }: QueryBucket,
  { name, text }: Wanted['statement'],
  found: readonly QueryStatement[],
  claimant: Claimant,
): Promise<Outcome | undefined> {
  // A predecessor's statement is renamed, unless another deployment has it under that name.
  const stored = text ? found.find((one) => one.name === name || !claimant.isStatedByOthers(one)) : undefined;
  let outcome: Outcome | undefined;
  for (const other of found)
    if (other !== stored) outcome = await releaseStatement(statements, other.uuid, claimant);
  if (!text) return outcome;

  if (!stored) {
    const draft = { ...newObject(name), bucket: { uuid }, queryText: text };
    await statements.create(claimant.stating(draft, text) ?? draft);
    return 'created';
  }
  const revised = revisedStatement(stored, name, text, claimant);
  if (!revised) return 'unchanged';
  await statements.replace(revised);
  return 'updated';
}

/** Gives nothing if the stored statement will do. */
export function revisedStatement(
  stored: QueryStatement,
  name: string,
  text: string,
  claimant: Claimant,
): QueryStatement | undefined {
  const stated = claimant.stating(withValues({ ...stored, name }, STAMPS.stale, []), text);
  if (!stated || (looksTheSame(stored, stated) && holdsText(stored.queryText, text))) return undefined;
  return { ...stated, queryText: text };
}

async function releaseStatement(
  statements: Blindata['statements'],
  uuid: string,
  claimant: Claimant,
): Promise<Outcome | undefined> {
  const stored = await statements.get(uuid);
  if (!stored) return undefined;
  const isNeeded = claimant.isStatedByOthers(stored);
  if (!isNeeded && !hasPeoplesWork(stored)) {
    await statements.remove(uuid);
    return 'removed';
  }
  const rest = claimant.leaving(isNeeded ? stored : markedStale(stored));
  if (looksTheSame(stored, rest)) return 'unchanged';
  await statements.replace(rest);
  return 'updated';
}
