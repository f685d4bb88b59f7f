/** A tenant for `verify`. It reads from Blindata, and notes each write as a difference instead of making it. */
import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Cache } from '../../../clients/redis/cache.js';
import { distinct } from '../../../model/collections.js';
import { SpillMap } from '../../../runtime/spill-map.js';
import { tapped } from '../../../runtime/streams.js';
import { type Blindata, collect, type Collection, type UploadResult } from '../client/blindata.js';
import type {
  CheckImport,
  Draft,
  Entity,
  Field,
  Flow,
  FlowRow,
  QualityCheck,
  QueryStatement,
  ResultRow,
  Routine,
} from '../client/objects.js';
import {
  checkView,
  entityView,
  type FlowEnd,
  flowView,
  routineView,
  statementView,
} from '../read-catalog.js';
import { type Difference, type Differences, differingKeys, type Shown } from './differences.js';

/** Starts the uuid of an object that would have been created. Blindata is never asked about one. */
const UNWRITTEN = 'unwritten-';
const ALL_TAKEN: UploadResult = { complete: true, message: '' };

export class ReadOnlyBlindata implements Blindata {
  readonly entities: Blindata['entities'];
  readonly routines: Blindata['routines'];
  readonly flows: Blindata['flows'];
  readonly buckets: Blindata['buckets'];
  readonly statements: Blindata['statements'];
  readonly checks: Blindata['checks'];
  readonly results: Blindata['results'];
  /** The uuids of the stored objects that would have been changed or deleted. */
  readonly touched = new SpillMap<true>();
  /** The names of the listed checks by their uuids, and of the listed results' checks by the results' uuids. */
  private readonly checkNames = new SpillMap<string>();
  private readonly bucketNames = new Map<string, string>();
  private readonly recentEnds = new LRUCache<string, Entity>({ max: 100 });

  /** `systems` is a copy, as there are few, and the writers must find those again that they have created. */
  constructor(
    private readonly real: Blindata,
    readonly systems: Blindata['systems'],
    private readonly differences: Differences,
  ) {
    const { checkNames, bucketNames } = this;
    this.entities = this.noting('entity', real.entities, (entity) =>
      this.shownMember(entity, entityView(entity)),
    );
    this.routines = this.noting('routine', real.routines, (routine) =>
      this.shownMember(routine, routineView(routine)),
    );
    this.flows = this.noting('flow', real.flows, (flow) => this.shownFlow(flow));
    this.statements = this.noting('statement', real.statements, (one) =>
      Promise.resolve(this.shownStatement(one)),
    );
    this.buckets = {
      list: (filter) => tapped(real.buckets.list(filter), ({ uuid, name }) => bucketNames.set(uuid, name)),
      get: (uuid) => real.buckets.get(uuid),
      create(draft) {
        const uuid = unwrittenUuid();
        bucketNames.set(uuid, draft.name);
        return Promise.resolve({ ...draft, uuid });
      },
      replace: (bucket) => Promise.resolve(bucket),
      remove: () => Promise.resolve(),
    };
    this.checks = {
      list: (filter) =>
        tapped(real.checks.list(filter), (check) => checkNames.set(check.uuid, nameOfCheck(check))),
      remove: (uuid) =>
        Promise.resolve(
          differences.add({ kind: 'check', problem: 'surplus', name: checkNames.get(uuid) ?? uuid }),
        ),
    };
    this.results = {
      list: (filter) =>
        tapped(real.results.list(filter), ({ uuid, qualityCheck }) =>
          checkNames.add(uuid, checkNames.get(qualityCheck.uuid) ?? ''),
        ),
      remove: (uuid) => Promise.resolve(this.noteCheck(checkNames.get(uuid) ?? uuid, ['results'])),
    };
  }

  checksOn(entity: Entity): Promise<QualityCheck[]> {
    return this.real.checksOn(entity);
  }

  uploadFlows(rows: readonly FlowRow[]): Promise<UploadResult> {
    for (const row of rows) {
      const endOf = (side: 'from' | 'to'): FlowEnd => ({
        system: row[`${side}System`],
        schema: row[`${side}Schema`],
        name: row[`${side}Entity`],
        field: row[`${side}Field`],
      });
      this.differences.add({
        kind: 'flow',
        problem: 'missing',
        name: nameOfFlow(endOf('from'), endOf('to'), row.scope),
      });
    }
    return Promise.resolve(ALL_TAKEN);
  }

  async importCheck(_suite: unknown, check: CheckImport): Promise<UploadResult> {
    const [stored] = await collect(this.real.checks.list({ code: check.code }));
    const name = nameOfCheck(check);
    if (stored) {
      const keys = differingKeys({ name, view: checkView(stored) }, { name, view: checkView(check) });
      // A check that looks the same is imported only to tie it to its table.
      this.noteCheck(name, keys.length > 0 ? keys : ['target']);
    } else this.differences.add({ kind: 'check', problem: 'missing', name });
    return ALL_TAKEN;
  }

  async uploadResults(rows: readonly ResultRow[]): Promise<UploadResult> {
    for (const code of distinct(rows.map((row) => row.code)))
      for (const check of await collect(this.real.checks.list({ code })))
        this.noteCheck(nameOfCheck(check), ['results']);
    return ALL_TAKEN;
  }

  async placeOf({ system, schema, name }: Entity | Routine): Promise<FlowEnd> {
    return { system: (await this.systems.get(system.uuid))?.name ?? '', schema: schema ?? '', name };
  }

  private noting<T extends { uuid: string }, Filter extends string>(
    kind: Difference['kind'],
    real: Pick<Collection<T, Filter>, 'list' | 'get'>,
    show: (object: T) => Promise<Shown>,
  ): Collection<T, Filter> {
    const get = (uuid: string): Promise<T | undefined> =>
      isUnwritten(uuid) ? Promise.resolve(undefined) : real.get(uuid);
    const note = async (uuid: string, wanted?: T): Promise<void> => {
      const stored = await get(uuid);
      if (stored) this.touched.set(uuid, true);
      this.differences.addChange(kind, stored && (await show(stored)), wanted && (await show(wanted)));
    };
    const replace = async (object: T): Promise<T> => {
      await note(object.uuid, object);
      return withFieldUuids(object);
    };
    return {
      async *list(filter = {}) {
        if (!Object.values(filter).some(isUnwritten)) yield* real.list(filter);
      },
      get,
      create: (draft: Draft<T>) => replace({ ...draft, uuid: unwrittenUuid() } as T),
      replace,
      remove: (uuid) => note(uuid),
    };
  }

  private noteCheck(name: string, keys: string[]): void {
    this.differences.add({ kind: 'check', problem: 'different', name, keys });
  }

  private async shownMember(member: Entity | Routine, view: Shown['view']): Promise<Shown> {
    return { name: nameOfEnd(await this.placeOf(member)), view };
  }

  private shownStatement(statement: QueryStatement): Shown {
    const view = statementView(statement);
    return { name: `${this.bucketNames.get(statement.bucket.uuid)} / ${view.name}`, view };
  }

  private async shownFlow(flow: Flow): Promise<Shown> {
    const from = await this.endAt(flow.fromPhysicalEntity?.uuid, flow.fromPhysicalField?.uuid);
    const to = await this.endAt(flow.toPhysicalEntity?.uuid, flow.toPhysicalField?.uuid);
    return { name: from && to ? nameOfFlow(from, to, flow.scope ?? '') : flow.name, view: flowView(flow) };
  }

  private async endAt(
    entityUuid: string | undefined,
    fieldUuid: string | undefined,
  ): Promise<FlowEnd | undefined> {
    const entity =
      entityUuid && (this.recentEnds.get(entityUuid) ?? (await this.real.entities.get(entityUuid)));
    if (!entity) return undefined;
    this.recentEnds.set(entity.uuid, entity);
    const field = entity.physicalFields?.find(({ uuid }) => uuid === fieldUuid)?.name;
    return { ...(await this.placeOf(entity)), field };
  }
}

/** Reads the deployment's write cache, and keeps its own changes to itself. It does without if Redis cannot be reached. */
export class ReadOnlyCache implements Cache {
  /** Null stands for a value that was deleted. */
  private readonly changes = new SpillMap<unknown>();
  private isReachable = true;

  constructor(private readonly real: Cache) {}

  async get<T>(keys: readonly string[]): Promise<(T | undefined)[]> {
    const stored = this.isReachable ? await this.real.get<T>(keys).catch(() => undefined) : undefined;
    if (!stored) this.isReachable = false;
    return keys.map((key, index) => {
      const changed = this.changes.get(key) as T | null | undefined;
      return changed === undefined ? stored?.[index] : (changed ?? undefined);
    });
  }

  set(entries: readonly (readonly [string, unknown])[]): Promise<void> {
    for (const [key, value] of entries) this.changes.set(key, value);
    return Promise.resolve();
  }

  delete(keys: readonly string[]): Promise<void> {
    return this.set(keys.map((key) => [key, null]));
  }
}

export function nameOfEnd({ system, schema, name, field }: FlowEnd): string {
  return `${system} / ${schema} / ${name}${field ? `:${field}` : ''}`;
}

function nameOfFlow(from: FlowEnd, to: FlowEnd, scope: string): string {
  return `${nameOfEnd(from)} → ${nameOfEnd(to)} (${scope})`;
}

function nameOfCheck({ name, code }: QualityCheck | CheckImport): string {
  return `${name} (${code})`;
}

function withFieldUuids<T extends object>(object: T & { physicalFields?: Field[] | null }): T {
  const physicalFields = object.physicalFields?.map((field) => ({
    ...field,
    uuid: field.uuid ?? unwrittenUuid(),
  }));
  return physicalFields ? { ...object, physicalFields } : object;
}

function unwrittenUuid(): string {
  return UNWRITTEN + randomUUID();
}

function isUnwritten(uuid: unknown): boolean {
  return String(uuid).startsWith(UNWRITTEN);
}
