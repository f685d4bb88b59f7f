import { sortBy } from '../../model/collections.js';
import { type Blindata, collect, noneIfRefused } from './client/blindata.js';
import {
  type CheckImport,
  type Entity,
  type Flow,
  type Named,
  propertiesOf,
  type QualityCheck,
  type QueryStatement,
  type Routine,
} from './client/objects.js';
import { JOB_TABLE_TYPE } from './resolve/wanted-entity.js';
import { ASSERTION } from './write/check-plan.js';
import { isStale, STAMP_PREFIX, STAMPS } from './tenant/stamps.js';

export interface FlowEnd {
  system: string;
  schema: string;
  name: string;
  field?: string;
}

interface Documentation {
  description?: string;
  properties?: Record<string, string>;
  /** The object is marked stale: what it stood for is gone, but it may not be deleted. */
  gone?: true;
}

/** A tenant as people see it: sorted, and with no uuid, time or stamp. */
export interface Catalog {
  systems: { name: string; subtype?: string; technology?: string }[];
  entities: (FlowEnd &
    Documentation & {
      role: 'DATASET' | 'JOB';
      tableType?: string;
      fields: (Documentation & { name: string; type?: string })[];
    })[];
  routines: (FlowEnd & Documentation & { definition?: string })[];
  statements: { bucket: string; name: string; text?: string }[];
  flows: (Documentation & { scope: string; from: FlowEnd; to: FlowEnd })[];
  checks: {
    code: string;
    name: string;
    kind: 'ASSERTION' | 'METRIC';
    description?: string;
    properties?: Record<string, string>;
    target?: FlowEnd;
    /** Of an assertion that tests several tables. */
    otherTargets?: FlowEnd[];
    /** Its assertion no longer runs, so its results are history. */
    gone?: true;
    results: { at: string; passed: boolean; metric: number }[];
  }[];
}

/** Reads a whole tenant. A System with no entity is left out. */
export async function readCatalog(blindata: Blindata): Promise<Catalog> {
  const systems = new Map((await collect(blindata.systems.list())).map((system) => [system.uuid, system]));
  const placeOf = ({ system, schema, name }: Pick<Entity, 'system' | 'schema' | 'name'>): FlowEnd => ({
    system: systems.get(system.uuid)?.name ?? '',
    schema: schema ?? '',
    name,
  });

  const entities: Catalog['entities'] = [];
  const ends = new Map<string | undefined, FlowEnd>();
  for await (const listed of blindata.entities.list()) {
    const entity = listed.physicalFields ? listed : ((await blindata.entities.get(listed.uuid)) ?? listed);
    const place = placeOf(entity);
    ends.set(entity.uuid, place);
    for (const { uuid, name } of entity.physicalFields ?? []) ends.set(uuid, { ...place, field: name });
    entities.push({ ...place, ...entityView(entity) });
  }

  const flows = (await collect(blindata.flows.list())).flatMap((flow) => {
    const from = ends.get((flow.fromPhysicalField ?? flow.fromPhysicalEntity)?.uuid);
    const to = ends.get((flow.toPhysicalField ?? flow.toPhysicalEntity)?.uuid);
    return from && to ? [{ scope: flow.scope ?? '', from, to, ...flowView(flow) }] : [];
  });
  const routines = (await collect(blindata.routines.list())).map((routine) => ({
    ...placeOf(routine),
    ...routineView(routine),
  }));
  const checks: Catalog['checks'] = [];
  for (const check of await collect(blindata.checks.list())) {
    const { uuid, physicalEntities, physicalFields } = check;
    const { gone, ...view } = checkView(check);
    const results = (await collect(blindata.results.list({ check: uuid }))).map(
      ({ startedAt: at, metric }) => ({
        at,
        passed: view.kind === 'METRIC' || metric === 0,
        metric,
      }),
    );
    const tiedTo = physicalFields?.length ? physicalFields : (physicalEntities ?? []);
    const [target, ...otherTargets] = sortBy(
      tiedTo.flatMap((end) => ends.get(end.uuid) ?? []),
      keyOf,
    );
    checks.push({
      ...view,
      target,
      otherTargets: otherTargets.length > 0 ? otherTargets : undefined,
      gone,
      results: sortBy(results, ({ at }) => at),
    });
  }
  const inUse = new Set(entities.map(({ system }) => system));
  return {
    systems: sortBy(systems.values(), ({ name }) => name)
      .filter(({ name }) => inUse.has(name))
      .map(({ name, subtype, technology }) => ({
        name,
        subtype: subtype ?? undefined,
        technology: technology ?? undefined,
      })),
    entities: sortBy(entities, keyOf),
    routines: sortBy(routines, keyOf),
    statements: await readStatements(blindata).catch(noneIfRefused),
    flows: sortBy(flows, ({ scope, from, to }) =>
      [scope, Boolean(from.field), keyOf(from), keyOf(to)].join('\0'),
    ),
    checks: sortBy(checks, ({ target, name, code }) => [target && keyOf(target), name, code].join('\0')),
  };
}

async function readStatements({ buckets, statements }: Blindata): Promise<Catalog['statements']> {
  const names = new Map((await collect(buckets.list())).map(({ uuid, name }) => [uuid, name]));
  const all = (await collect(statements.list())).map((statement) => ({
    bucket: names.get(statement.bucket.uuid) ?? '',
    ...statementView(statement),
  }));
  return sortBy(all, ({ bucket, name, text }) => [bucket, name, text].join('\0'));
}

// What people see of each kind of object, apart from its place and from what it is tied to.

type View<Kind extends keyof Catalog, Elsewhere extends string> = Omit<Catalog[Kind][number], Elsewhere>;

export function entityView(entity: Entity): View<'entities', keyof FlowEnd> {
  const fields = sortBy(entity.physicalFields ?? [], ({ name }) => name).sort(
    (a, b) => (a.ordinalPosition ?? Infinity) - (b.ordinalPosition ?? Infinity) || 0,
  );
  return {
    role: entity.tableType === JOB_TABLE_TYPE ? 'JOB' : 'DATASET',
    tableType: entity.tableType ?? undefined,
    ...documentationOf(entity),
    fields: fields.map((field) => ({
      name: field.name,
      type: field.type ?? undefined,
      ...documentationOf(field),
    })),
  };
}

export function routineView(routine: Routine): View<'routines', keyof FlowEnd> {
  return { ...documentationOf(routine), definition: routine.definition ?? undefined };
}

export function flowView(flow: Flow): View<'flows', 'scope' | 'from' | 'to'> {
  return documentationOf(flow);
}

export function statementView({ name, queryText }: QueryStatement): View<'statements', 'bucket'> {
  return { name: name.replace(/ @\S+$/, ''), text: queryText ?? undefined };
}

export function checkView(
  check: QualityCheck | CheckImport,
): View<'checks', 'target' | 'otherTargets' | 'results'> {
  const kind = check.scoreStrategy === ASSERTION.scoreStrategy ? 'ASSERTION' : 'METRIC';
  return { code: check.code, name: check.name, kind, ...documentationOf(check) };
}

function keyOf({ system, schema, name, field }: FlowEnd): string {
  return [system, schema, name, field].join('\0');
}

function documentationOf(object: Named): Documentation {
  const shown = propertiesOf(object).filter(
    ({ name }) => !name.startsWith(STAMP_PREFIX) || name === STAMPS.stale,
  );
  const values = new Map<string, string>();
  for (const { name, value } of sortBy(shown, (property) => `${property.name}\0${property.value}`)) {
    values.set(name, [values.get(name), value].filter(Boolean).join(', '));
  }
  return {
    description: object.description || undefined,
    properties: values.size > 0 ? Object.fromEntries(values) : undefined,
    gone: isStale(object) || undefined,
  };
}
