/** What each list filter selects by. The client and the tenant in memory both go by these. A list matches each of its values. */
import { distinctBy } from '../../../model/collections.js';
import { allFinished } from '../../../runtime/waiting.js';
import { collect, type Collection } from './blindata.js';
import type { Entity, Flow, QualityCheck, QualityResult, QueryStatement, Routine } from './objects.js';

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
