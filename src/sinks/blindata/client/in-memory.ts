import { randomUUID } from 'node:crypto';
import { getOrAdd } from '../../../model/collections.js';
import {
  type Blindata,
  checksOn,
  collect,
  type Collection,
  FILTERS,
  noneIfRefused,
  type UploadResult,
  type Values,
} from './blindata.js';
import type {
  CheckImport,
  Draft,
  Entity,
  EntityName,
  Field,
  Flow,
  FlowRow,
  QualityCheck,
  QualityResult,
  QueryBucket,
  QueryStatement,
  ResultRow,
  Routine,
  System,
} from './objects.js';

type End = [entity: { uuid: string }, field?: { uuid: string }];

/** An empty tenant in this process, so that a preview or a dry run can use the real sink and call nobody. */
export class InMemoryBlindata implements Blindata {
  readonly systems = new Table<System, 'name'>(FILTERS.named);
  readonly entities = new Table<Entity, 'system' | 'schema' | 'name'>(FILTERS.member, (before, after) =>
    this.dropLooseFlows(before, after),
  );
  readonly routines = new Table<Routine, 'system' | 'schema' | 'name'>(FILTERS.member);
  readonly flows = new Table<Flow, 'scope' | 'fromEntity' | 'toEntity'>(FILTERS.flow);
  readonly buckets = new Table<QueryBucket, 'name'>(FILTERS.named);
  readonly statements = new Table<QueryStatement, 'bucket' | 'name'>(FILTERS.statement);
  readonly checks = new Table<QualityCheck, 'code' | 'entity' | 'field'>(FILTERS.check);
  readonly results = new Table<QualityResult, 'check' | 'at'>(FILTERS.result);
  /** By name, so that the flows of a wide table do not each search its fields. A stored entity never changes. */
  private readonly fieldUuids = new WeakMap<Entity, Map<string, string | undefined>>();

  /** Reads a whole tenant, so that writes can be tried on the copy. */
  static async copyOf(tenant: Blindata): Promise<InMemoryBlindata> {
    const copy = new InMemoryBlindata();
    for await (const system of tenant.systems.list()) copy.systems.put(system.uuid, system);
    for await (const listed of tenant.entities.list()) {
      copy.entities.put(listed.uuid, listed.physicalFields ? listed : await tenant.entities.get(listed.uuid));
    }
    for await (const routine of tenant.routines.list()) copy.routines.put(routine.uuid, routine);
    for await (const flow of tenant.flows.list()) copy.flows.put(flow.uuid, flow);
    return copy;
  }

  /** Apart from `copyOf`, since reading quality needs a permission of its own. */
  async copyQualityOf(tenant: Blindata): Promise<void> {
    for (const check of await collect(tenant.checks.list())) {
      this.checks.put(check.uuid, check);
      for await (const result of tenant.results.list({ check: check.uuid }))
        this.results.put(result.uuid, result);
    }
  }

  /** Apart from `copyOf`, since a tenant may refuse these routes. */
  async copyBucketsOf(tenant: Blindata): Promise<void> {
    for (const bucket of await collect(tenant.buckets.list()).catch(noneIfRefused)) {
      this.buckets.put(bucket.uuid, bucket);
      for (const one of await collect(tenant.statements.list({ bucket: bucket.uuid })).catch(noneIfRefused))
        this.statements.put(one.uuid, one);
    }
  }

  checksOn(entity: Entity): Promise<QualityCheck[]> {
    return checksOn(this.checks, entity);
  }

  importCheck(_suite: unknown, check: CheckImport): Promise<UploadResult> {
    const find = ({ system, schema, name }: EntityName, field?: string): End | undefined =>
      this.find(system.name, schema, name, field);
    const physicalEntities = check.physicalEntities.flatMap((table) => find(table)?.[0] ?? []);
    const physicalFields = check.physicalFields.flatMap(
      ({ name, physicalEntity }) => find(physicalEntity, name)?.[1] ?? [],
    );
    const complete =
      physicalEntities.length + physicalFields.length ===
      check.physicalEntities.length + check.physicalFields.length;
    const uuid = this.checks.find({ code: check.code })[0]?.uuid ?? randomUUID();
    if (complete) this.checks.put(uuid, { ...check, uuid, physicalEntities, physicalFields });
    return Promise.resolve({ complete, message: 'The target of the check does not exist' });
  }

  uploadResults(rows: readonly ResultRow[]): Promise<UploadResult> {
    const taken = rows.filter(({ code, metric, startedAt }) => {
      const [check] = this.checks.find({ code });
      if (!check) return false;
      const uuid = this.results.find({ check: check.uuid, at: startedAt })[0]?.uuid ?? randomUUID();
      this.results.put(uuid, { uuid, qualityCheck: { uuid: check.uuid }, metric, startedAt });
      return true;
    });
    return Promise.resolve({ complete: taken.length === rows.length, message: 'The check does not exist' });
  }

  uploadFlows(rows: readonly FlowRow[]): Promise<UploadResult> {
    let complete = true;
    for (const row of rows) {
      const [from, to] = [this.endOf(row, 'from'), this.endOf(row, 'to')];
      if (!from || !to) {
        complete = false;
        continue;
      }
      const { name, scope, description } = row;
      const [fromPhysicalEntity, fromPhysicalField] = from;
      const [toPhysicalEntity, toPhysicalField] = to;
      const uuid = randomUUID();
      const ends = { fromPhysicalEntity, fromPhysicalField, toPhysicalEntity, toPhysicalField };
      this.flows.put(uuid, { uuid, name, scope, description, ...ends });
    }
    return Promise.resolve({ complete, message: 'An end of the flow does not exist' });
  }

  private endOf(row: FlowRow, side: 'from' | 'to'): End | undefined {
    return this.find(row[`${side}System`], row[`${side}Schema`], row[`${side}Entity`], row[`${side}Field`]);
  }

  private find(systemName: string, schema: string, name: string, fieldName?: string): End | undefined {
    const [system] = this.systems.find({ name: systemName });
    const [entity] = this.entities.find({ system: system?.uuid, schema, name });
    if (!entity || !fieldName) return entity && [{ uuid: entity.uuid }];
    const uuid = this.fieldsOf(entity).get(fieldName);
    return uuid ? [{ uuid: entity.uuid }, { uuid }] : undefined;
  }

  private fieldsOf(entity: Entity): Map<string, string | undefined> {
    const uuids =
      this.fieldUuids.get(entity) ?? new Map(entity.physicalFields?.map(({ name, uuid }) => [name, uuid]));
    this.fieldUuids.set(entity, uuids);
    return uuids;
  }

  private dropLooseFlows(before: Entity | undefined, after: Entity | undefined): void {
    if (!before) return;
    const fields = new Set(after?.physicalFields?.map(({ uuid }) => uuid));
    const isLoose = (field?: { uuid: string } | null): boolean =>
      !after || Boolean(field && !fields.has(field.uuid));
    const loose = [
      ...this.flows.find({ fromEntity: before.uuid }).filter((flow) => isLoose(flow.fromPhysicalField)),
      ...this.flows.find({ toEntity: before.uuid }).filter((flow) => isLoose(flow.toPhysicalField)),
    ];
    for (const { uuid } of loose) this.flows.put(uuid, undefined);
  }
}

/** Objects by uuid, with an index for each filter. Stored objects are never changed, only replaced. */
class Table<T extends { uuid: string }, Filter extends string> implements Collection<T, Filter> {
  private readonly objects = new Map<string, T>();
  private readonly index = new Map<string, Set<string>>();

  constructor(
    private readonly filtersOf: (object: T) => Values<Filter>,
    private readonly onReplace: (before: T | undefined, after: T | undefined) => void = () => undefined,
  ) {}

  find(filter: Partial<Record<Filter, string>> = {}): T[] {
    const matches = keysOf(filter).map((key) => this.index.get(key) ?? new Set<string>());
    const [fewest = this.objects.keys()] = matches.sort((a, b) => a.size - b.size);
    return [...fewest]
      .filter((uuid) => matches.every((set) => set.has(uuid)))
      .flatMap((uuid) => this.objects.get(uuid) ?? []);
  }

  put(uuid: string, object: T | undefined): void {
    const before = this.objects.get(uuid);
    for (const key of before ? keysOf(this.filtersOf(before)) : []) this.index.get(key)?.delete(uuid);
    for (const key of object ? keysOf(this.filtersOf(object)) : [])
      getOrAdd(this.index, key, () => new Set<string>()).add(uuid);
    if (object) this.objects.set(uuid, object);
    else this.objects.delete(uuid);
    this.onReplace(before, object);
  }

  async *list(filter?: Partial<Record<Filter, string>>): AsyncGenerator<T> {
    yield* await Promise.resolve(this.find(filter));
  }

  get(uuid: string): Promise<T | undefined> {
    return Promise.resolve(this.objects.get(uuid));
  }

  create(draft: Draft<T>): Promise<T> {
    return this.replace({ ...draft, uuid: randomUUID() } as T);
  }

  replace(object: T): Promise<T> {
    const stored = this.withUuids(object);
    this.put(object.uuid, stored);
    return Promise.resolve(stored);
  }

  remove(uuid: string): Promise<void> {
    return Promise.resolve(this.put(uuid, undefined));
  }

  private withUuids(object: T & { physicalFields?: Field[] | null }): T {
    const physicalFields = object.physicalFields?.map((field) => ({
      ...field,
      uuid: field.uuid ?? randomUUID(),
    }));
    return physicalFields ? { ...object, physicalFields } : object;
  }
}

function keysOf(filter: object): string[] {
  return Object.entries(filter).flatMap(([name, values]) =>
    [values].flat().map((value) => JSON.stringify([name, value])),
  );
}
