import { CatalogLog } from '../../engine/catalog/log.js';
import { readResults } from '../../engine/catalog/results-log.js';
import type { Engine } from '../../engine/engine.js';
import { LocalEngine } from '../../engine/local/engine.js';
import { Outcomes } from '../../engine/outcomes.js';
import type { ResultRecord } from '../../engine/records.js';
import { reconcile } from '../../engine/runs/decide.js';
import { distinctBy, groupBy } from '../../model/collections.js';
import { subjectId } from '../../model/ref.js';
import type { Report } from '../../model/report.js';
import { standingOf } from '../../model/standing.js';
import type { Subject } from '../../model/subject.js';
import type { Task } from '../../runtime/waiting.js';
import { type Blindata, collect } from './client/blindata.js';
import { InMemoryBlindata } from './client/in-memory.js';
import type { Entity, Flow } from './client/objects.js';
import { LocalTenant } from './local.js';
import { type Catalog, type FlowEnd, readCatalog } from './read-catalog.js';
import { type Claim, Claimant, claimsOn, deploymentOf } from './tenant/claims.js';
import { parseFlowName } from './tenant/flow-names.js';
import { isStale } from './tenant/stamps.js';
import type { Tenant } from './tenant/tenant.js';
import { holdersOf } from './write/flow-claims.js';

export interface Difference {
  kind: 'entity' | 'routine' | 'statement' | 'flow' | 'check';
  problem: 'missing' | 'different' | 'surplus' | 'unattended';
  name: string;
  /** Of an object that is different: the keys in which it is. */
  keys?: string[];
}

/** Reconciles a copy of the tenant in memory, and tells how that changed it. Blindata is only read. */
export async function verify(
  engine: Engine,
  tenant: Tenant,
  task: Task,
  tell: (step: string) => void,
): Promise<{ differences: Difference[]; gaps: Report['gaps'] } & Pick<Unattended, 'otherDeployments'>> {
  tell(`Reading ${tenant.connection}`);
  const copy = await InMemoryBlindata.copyOf(tenant.blindata(task));
  const results = new Map<string, ResultRecord[]>();
  for (const { name } of tenant.definitions) {
    for await (const some of readResults(engine.topics.results, name, {}))
      results.set(name, some.concat(results.get(name) ?? []));
  }
  if ([...results.values()].some(({ length }) => length > 0)) await copy.copyQualityOf(tenant.blindata(task));
  // People's checks keep a table from being deleted, and Tributary may have no results that would bring them into the copy.
  copy.checksOn = (entity) => tenant.blindata(task).checksOn(entity);
  if (tenant.definitions.some(({ actions }) => actions)) await copy.copyBucketsOf(tenant.blindata(task));
  const before = await readCatalog(copy);

  tell('Reading the catalog topic');
  const local = new LocalEngine(new LocalTenant(tenant.definitions, copy, tenant.deployment));
  for await (const subject of new CatalogLog(engine.topics.catalog).scan(task.signal))
    local.subjects.set(subjectId(subject.ref), { subject });

  tell(`Comparing ${local.subjects.size} subjects`);
  const gaps: Report['gaps'] = [];
  for (const definition of tenant.definitions) {
    const context = local.context(definition, task, results.get(definition.name));
    const cause = { definition: definition.name, run: 'verify' };
    await context.append({ type: 'open', run: cause.run, kind: 'reconcile' });
    const outcomes = new Outcomes();
    await context.target?.removeMisplaced(await reconcile(cause, context), cause, outcomes);
    await context.appendOutcomes(outcomes);
    gaps.push(...local.close(definition, cause.run).gaps);
  }
  const unattended = await findUnattended(copy, tenant, (id) => local.subjects.get(id)?.subject);
  return {
    differences: [...differencesBetween(before, await readCatalog(copy)), ...(await named(unattended, copy))],
    gaps,
    otherDeployments: unattended.otherDeployments,
  };
}

async function named({ entities, flows }: Unattended, { systems }: Blindata): Promise<Difference[]> {
  const names = new Map((await collect(systems.list())).map(({ uuid, name }) => [uuid, name]));
  const unattended = (kind: Difference['kind'], name: string): Difference => ({
    kind,
    problem: 'unattended',
    name,
  });
  return [
    ...entities.map(({ system, schema, name }) =>
      unattended('entity', `${names.get(system.uuid)} / ${schema} / ${name}`),
    ),
    ...flows.map(({ name, scope }) => unattended('flow', `${parseFlowName(name)?.label ?? name} (${scope})`)),
  ];
}

function differencesBetween(stored: Catalog, wanted: Catalog): Difference[] {
  const placeOf = ({ system, schema, name, field }: FlowEnd): string =>
    `${system} / ${schema} / ${name}${field ? `:${field}` : ''}`;
  const compare = <T extends object>(
    kind: Difference['kind'],
    had: T[],
    due: T[],
    nameOf: (object: T) => string,
  ): Difference[] => {
    const surplus = new Map(had.map((object) => [nameOf(object), object]));
    const others = due.flatMap((object): Difference | [] => {
      const name = nameOf(object);
      const actual = surplus.get(name);
      surplus.delete(name);
      if (!actual) return { kind, problem: 'missing', name };
      const keys = Object.keys(object).filter(
        (key) => JSON.stringify(object[key as keyof T]) !== JSON.stringify(actual[key as keyof T]),
      );
      return keys.length > 0 ? { kind, problem: 'different', name, keys } : [];
    });
    return [
      ...others,
      ...Array.from(surplus.keys(), (name): Difference => ({ kind, problem: 'surplus', name })),
    ];
  };
  const distinctFlows = ({ flows }: Catalog): Catalog['flows'] =>
    distinctBy(flows, ({ scope, from, to }) => JSON.stringify([scope, from, to]));
  return [
    ...compare('entity', stored.entities, wanted.entities, placeOf),
    ...compare('routine', stored.routines, wanted.routines, placeOf),
    ...compare(
      'statement',
      stored.statements,
      wanted.statements,
      ({ bucket, name }) => `${bucket} / ${name}`,
    ),
    ...compare(
      'flow',
      distinctFlows(stored),
      distinctFlows(wanted),
      ({ from, to, scope }) => `${placeOf(from)} → ${placeOf(to)} (${scope})`,
    ),
    ...compare('check', stored.checks, wanted.checks, ({ name, code }) => `${name} (${code})`),
  ];
}

// What Tributary wrote to a tenant, and no configured definition looks after any more.

export interface Unattended {
  entities: Entity[];
  flows: Flow[];
  /** The other deployments that write to the tenant, or that this one was before it moved. */
  otherDeployments: { mark: string; entities: number }[];
}

export async function findUnattended(
  blindata: Blindata,
  { deployment, definitions }: Tenant,
  subjectOf: (id: string) => Subject | undefined,
): Promise<Unattended> {
  const all = new Claimant({ ...deployment, formerMarks: [] }, definitions);
  const isForeign = (holder: string | undefined): boolean => new Claimant(deployment, []).isForeign(holder);
  const isAttended = (claim: Claim): boolean => {
    const subject = subjectOf(claim.subject);
    if (isForeign(claim.holder)) return true;
    // Format version 1 named no deployment, so a claim for a subject that this one never had is another's.
    if (!subject) return claim.holder === undefined;
    return definitions.some(({ name }) => standingOf(subject, name));
  };

  const entities = await collect(blindata.entities.list());
  const marks = entities.flatMap((entity) => [
    ...new Set(
      claimsOn(entity).flatMap(({ holder }) => (holder && isForeign(holder) ? deploymentOf(holder) : [])),
    ),
  ]);
  return {
    entities: entities.filter((entity) => claimsOn(entity).length > 0 && !claimsOn(entity).some(isAttended)),
    flows: await collect(blindata.flows.list(), (flow) => {
      const holders = holdersOf(flow);
      return (
        holders.length > 0 &&
        !isStale(flow) &&
        !holders.some((holder) => isForeign(holder) || all.isHolder(holder))
      );
    }),
    otherDeployments: Array.from(
      groupBy(marks, (mark) => mark),
      ([mark, { length }]) => ({ mark, entities: length }),
    ),
  };
}
