import { groupBy } from '../../../model/collections.js';
import type { CurrentColumn, CurrentEntity, Documentation } from '../../../model/current.js';
import type { JobName } from '../../../model/dependencies.js';
import { shorten } from '../../../model/digest.js';
import { originsText } from '../../../model/inherited.js';
import { locate } from '../../../model/names/locate.js';
import { type Ref, refLabel } from '../../../model/ref.js';
import { formatEventTime } from '../../../model/time.js';
import { MAX_NAME_LENGTH } from '../client/objects.js';
import type { Documented, WantedEntity } from '../tenant/changes.js';
import { FAILING_SINCE, INHERITED_TAG, NOTE_PREFIX, PROPERTY_PREFIX } from '../tenant/stamps.js';

export const JOB_TABLE_TYPE = 'JOB';

type Stated = [name: string, value: string | null | undefined];

/**
 * The current view of a subject in Blindata's terms. It holds no time that moves with each job run, so a repeated
 * run changes nothing. What becomes of its gone columns is in `gone.ts`.
 */
export function wantedEntity(ref: Ref, entity: CurrentEntity): Omit<WantedEntity, 'removedFields'> {
  const { description, datasetType, parent, failingSince, dependencies } = entity;
  const { upstream = [], downstream = [], taskOrder = [] } = dependencies ?? {};
  const nameOf = (job: JobName): string => (job.namespace === ref.namespace ? job.name : refLabel(job));
  const script = entity.sql ?? entity.sourceCode;
  return {
    ...documented(entity, [
      ['namespace', ref.namespace],
      ['name', entity.spelling ?? ref.name],
      ['location', entity.location],
      ['subType', datasetType?.subType],
      ['parentJob', parent && nameOf(parent)],
      ...upstream.map((job): Stated => ['upstreamJob', nameOf(job)]),
      ...downstream.map((job): Stated => ['downstreamJob', nameOf(job)]),
      ...Array.from(
        groupBy(taskOrder, ({ from }) => from),
        ([task, pairs]): Stated => ['taskOrder', `${task} → ${pairs.map(({ to }) => to).join(' & ')}`],
      ),
      [FAILING_SINCE, failingSince === undefined ? undefined : formatEventTime(failingSince)],
      ...Object.entries(entity.jobType ?? {}),
      ...entity.aliases.map((alias): Stated => ['alias', alias]),
      ...entity.owners.map((owner): Stated => ['owner', owner]),
    ]),
    tableType: ref.type === 'job' ? JOB_TABLE_TYPE : (datasetType?.type ?? locate(ref).store.tableType),
    fields: entity.columns.map(wantedField),
    routine: script
      ? {
          ...documented({ description, tags: [], properties: [] }, [['language', script.language]]),
          definition: script.text,
        }
      : undefined,
  };
}

function wantedField(column: CurrentColumn): WantedEntity['fields'][number] {
  const { name, type, position, inheritedTags } = column;
  const inherited = inheritedTags?.map((one): Stated => [INHERITED_TAG, `${one.tag} ${originsText(one)}`]);
  const { description, properties } = documented(column, inherited);
  return { description, properties, name: fieldName(name), type, position };
}

/** A shortened name ends in a digest, which must not depend on the case in which it was sent. */
export function fieldName(column: string): string {
  return column.length > MAX_NAME_LENGTH ? shorten(column.toLowerCase(), MAX_NAME_LENGTH) : column;
}

function documented({ description, tags, properties }: Documentation, stated: Stated[] = []): Documented {
  const tagged = tags.map(({ key, value }): Stated => [`tag.${key}`, value || 'true']);
  return {
    description,
    properties: [
      ...[...stated, ...tagged].flatMap(([name, value]) =>
        value ? [{ name: shorten(PROPERTY_PREFIX + name, MAX_NAME_LENGTH), value }] : [],
      ),
      ...properties.map(({ name, value }) => ({ name: NOTE_PREFIX + name, value })),
    ],
  };
}
