import { distinctBy } from '../../../model/collections.js';
import { Outage } from '../../../runtime/errors.js';
import { allFinished } from '../../../runtime/waiting.js';
import type {
  CheckImport,
  Draft,
  Entity,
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

/** Blindata will not take this one request, though it takes others. Sending it again now will not help. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  /** A 500 is a refusal only once it is shown to be about this one object. That one is tried again later. */
  get code(): 'WRITE_FAILED' | 'WRITE_REFUSED' {
    return this.status === 500 ? 'WRITE_FAILED' : 'WRITE_REFUSED';
  }
}

/** The statuses that blame the content of a request. */
export const INVALID = [400, 413, 422];

/** A 500. It is an outage until it is shown to be about one object. */
export class ServerError extends Outage {}

/** Somebody created or deleted the object since it was read, so reading it again may help. */
export function isConflict(error: unknown): boolean {
  return error instanceof Refusal && (error.status === 409 || error.status === 404);
}

export interface Collection<T, Filter extends string = never> {
  /** Gives only the objects that match the filter exactly, whatever the server makes of it. */
  list(filter?: Partial<Record<Filter, string>>): AsyncIterable<T>;
  get(uuid: string): Promise<T | undefined>;
  create(draft: Draft<T>): Promise<T>;
  replace(object: T): Promise<T>;
  /** An object that is gone already is no error. */
  remove(uuid: string): Promise<void>;
}

export interface UploadResult {
  /** Whether Blindata says that it took every row. A 200 alone does not. */
  complete: boolean;
  message: string;
}

/** One tenant. A call resolves, or rejects with a `Refusal` or an `Outage`; after an outage a write may have happened. */
export interface Blindata {
  systems: Collection<System>;
  /** `get`, `create` and `replace` give an entity whole. One that `list` gives without fields may lack more. */
  entities: Omit<Collection<Entity, 'system' | 'schema' | 'name'>, 'replace'> & {
    replace(entity: Entity, removedFields?: readonly Field[]): Promise<Entity>;
  };
  routines: Collection<Routine, 'system' | 'schema' | 'name'>;
  /** A listed flow may lack its properties and links, which `get` gives. */
  flows: Omit<Collection<Flow, 'scope' | 'fromEntity' | 'toEntity'>, 'create'>;
  uploadFlows(rows: readonly FlowRow[]): Promise<UploadResult>;
  /** Their routes are the least certain, so here even a listing can be refused. */
  buckets: Collection<QueryBucket, 'name'>;
  statements: Collection<QueryStatement, 'bucket' | 'name'>;
  checks: Pick<Collection<QualityCheck, 'code'>, 'list' | 'remove'>;
  /** Those tied to the entity or to one of its fields. It takes a call for each field, and can be refused. */
  checksOn(entity: Entity): Promise<QualityCheck[]>;
  results: Pick<Collection<QualityResult, 'check'>, 'list' | 'remove'>;
  /** Creates the suite if need be, and creates or replaces the check by its code. */
  importCheck(suite: { code: string; name: string }, check: CheckImport): Promise<UploadResult>;
  /** A row replaces the check's result that has the same start time. */
  uploadResults(rows: readonly ResultRow[]): Promise<UploadResult>;
}

export async function collect<T>(
  items: AsyncIterable<T>,
  keep: (item: T) => boolean = () => true,
): Promise<T[]> {
  const kept: T[] = [];
  for await (const item of items) if (keep(item)) kept.push(item);
  return kept;
}

/** For what a tenant may not have at all. */
export function noneIfRefused(error: unknown): never[] {
  if (error instanceof Refusal && error.code === 'WRITE_REFUSED') return [];
  throw error;
}

/** For a read that the caller can do without. */
export function nothingIfRefused(error: unknown): undefined {
  if (error instanceof Refusal) return undefined;
  throw error;
}

// What each list filter selects by. The client and the tenant in memory both go by these. A list matches each of its values.

export type Values<Filter extends string> = Partial<Record<Filter, unknown>>;

export const FILTERS = {
  member: ({ system, schema, name }: Entity | Routine): Values<'system' | 'schema' | 'name'> => ({
    system: system.uuid,
    schema: schema ?? '',
    name,
  }),
  flow: (flow: Flow): Values<'scope' | 'fromEntity' | 'toEntity'> => ({
    scope: flow.scope,
    fromEntity: flow.fromPhysicalEntity?.uuid,
    toEntity: flow.toPhysicalEntity?.uuid,
  }),
  named: ({ name }: { name: string }): Values<'name'> => ({ name }),
  statement: ({ bucket, name }: QueryStatement): Values<'bucket' | 'name'> => ({ bucket: bucket.uuid, name }),
  check: ({ code, physicalEntities, physicalFields }: QualityCheck): Values<'code' | 'entity' | 'field'> => ({
    code,
    ...(physicalEntities && { entity: physicalEntities.map(({ uuid }) => uuid) }),
    ...(physicalFields && { field: physicalFields.map(({ uuid }) => uuid) }),
  }),
  result: ({ qualityCheck, startedAt }: QualityResult): Values<'check' | 'at'> => ({
    check: qualityCheck.uuid,
    at: startedAt,
  }),
};

export async function checksOn(
  checks: Pick<Collection<QualityCheck, 'entity' | 'field'>, 'list'>,
  { uuid, physicalFields }: Entity,
): Promise<QualityCheck[]> {
  const filters = [
    { entity: uuid },
    ...(physicalFields ?? []).flatMap(({ uuid: field }) => (field ? { field } : [])),
  ];
  const found = await allFinished(filters.map((filter) => collect(checks.list(filter))));
  return distinctBy(found.flat(), (check) => check.uuid);
}
