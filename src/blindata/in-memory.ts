import { randomUUID } from 'node:crypto';
import { getOrAdd } from '../model/collections.js';
import type { Blindata, Collection, UploadResult } from './blindata.js';
import type { Draft, Entity, Field, Flow, FlowRow, Routine, System } from './objects.js';

/** Objects by uuid, with an index for each filter. Stored objects are never changed, only replaced. */
class Table<T extends { uuid: string }, Filter extends string> implements Collection<T, Filter> {
  private readonly objects = new Map<string, T>();
  private readonly index = new Map<string, Set<string>>();

  constructor(
    private readonly filtersOf: (object: T) => Record<Filter, unknown>,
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
  return Object.entries(filter).map((entry) => JSON.stringify(entry));
}

const placeOf = ({
  system,
  schema,
  name,
}: Entity | Routine): Record<'system' | 'schema' | 'name', unknown> => ({
  system: system.uuid,
  schema,
  name,
});

/** An empty tenant in this process, so that a preview or a dry run can use the real sink and call nobody. */
export class InMemoryBlindata implements Blindata {
  readonly systems = new Table<System, 'name'>(({ name }) => ({ name }));
  readonly entities = new Table<Entity, 'system' | 'schema' | 'name'>(placeOf, (before, after) =>
    this.dropLooseFlows(before, after),
  );
  readonly routines = new Table<Routine, 'system' | 'schema' | 'name'>(placeOf);
  readonly flows = new Table<Flow, 'scope' | 'fromEntity' | 'toEntity'>((flow) => ({
    scope: flow.scope,
    fromEntity: flow.fromPhysicalEntity?.uuid,
    toEntity: flow.toPhysicalEntity?.uuid,
  }));

  uploadFlows(rows: readonly FlowRow[]): Promise<UploadResult> {
    let complete = true;
    for (const row of rows) {
      const [from, to] = [this.endOf(row, 'from'), this.endOf(row, 'to')];
      if (!from || !to) {
        complete = false;
        continue;
      }
      const { name, scope, description } = row;
      const [uuid, [fromPhysicalEntity, fromPhysicalField], [toPhysicalEntity, toPhysicalField]] = [
        randomUUID(),
        from,
        to,
      ];
      const ends = { fromPhysicalEntity, fromPhysicalField, toPhysicalEntity, toPhysicalField };
      this.flows.put(uuid, { uuid, name, scope, description, ...ends });
    }
    return Promise.resolve({ complete, message: 'An end of the flow does not exist' });
  }

  private endOf(row: FlowRow, side: 'from' | 'to'): [{ uuid: string }, { uuid: string }?] | undefined {
    const [system] = this.systems.find({ name: row[`${side}System`] });
    const [entity] = this.entities.find({
      system: system?.uuid,
      schema: row[`${side}Schema`],
      name: row[`${side}Entity`],
    });
    if (!entity || !row[`${side}Field`]) return entity && [{ uuid: entity.uuid }];
    const field = entity.physicalFields?.find(({ name }) => name === row[`${side}Field`]);
    return field?.uuid ? [{ uuid: entity.uuid }, { uuid: field.uuid }] : undefined;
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
