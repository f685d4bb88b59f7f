import { MAX_NAME_LENGTH } from '../../blindata/objects.js';
import { groupBy } from '../../model/collections.js';
import { columnFinder, type KnownColumn } from '../../model/columns.js';
import type { Description } from '../../model/describe.js';
import { shorten } from '../../model/digest.js';
import { type Ref, refLabel } from '../../model/ref.js';
import { parseNamespace } from '../../openlineage/namespace.js';
import type { Documented, WantedEntity } from '../records.js';
import { PROPERTY_PREFIX } from '../sink/stamps.js';

export const JOB_TABLE_TYPE = 'JOB';

type Stated = [name: string, value: string | null | undefined];

/** What Blindata should show of a subject. It holds no time, so that a repeated run changes nothing. */
export function wantedEntity(
  ref: Ref,
  { attributes, columns, spelling }: Description,
  outdated: readonly string[],
): WantedEntity {
  const { description, owners, tags, datasetType, location, aliases, jobType, parent, sql, sourceCode } =
    attributes;
  const findColumn = columnFinder(columns);
  const tagsByColumn = groupBy(tags ?? [], ({ column }) => column && findColumn(column)?.name);
  const tagsOf = (column?: string): Stated[] =>
    (tagsByColumn.get(column) ?? []).map(({ key, value }) => [`tag.${key}`, value || 'true']);
  const isRemoved = ({ name, withdrawn }: KnownColumn): boolean =>
    withdrawn ?? outdated.includes(name.toLowerCase());
  const script = sql ?? sourceCode;

  return {
    ...documented(description, [
      ['namespace', ref.namespace],
      ['name', spelling ?? ref.name],
      ['location', location],
      ['subType', datasetType?.subType],
      ['parentJob', parent && (parent.namespace === ref.namespace ? parent.name : refLabel(parent))],
      ...Object.entries(jobType ?? {}),
      ...(aliases ?? []).map((alias): Stated => ['alias', alias]),
      ...(owners ?? []).map((owner): Stated => ['owner', owner]),
      ...tagsOf(undefined),
    ]),
    tableType:
      ref.type === 'job'
        ? JOB_TABLE_TYPE
        : (datasetType?.type ?? parseNamespace(ref.namespace).store.tableType),
    fields: columns
      .filter((column) => !isRemoved(column))
      .map(({ name, type, position, ...column }) => ({
        ...documented(column.description, tagsOf(name)),
        name: fieldName(name),
        type,
        position,
      })),
    removedFields: columns.filter(isRemoved).map(({ name }) => fieldName(name)),
    routine: script
      ? { ...documented(description, [['language', script.language]]), definition: script.text }
      : undefined,
  };
}

/** A shortened name ends in a digest, which must not depend on the case in which it was sent. */
export function fieldName(column: string): string {
  return column.length > MAX_NAME_LENGTH ? shorten(column.toLowerCase(), MAX_NAME_LENGTH) : column;
}

function documented(description: string | null | undefined, stated: Stated[]): Documented {
  return {
    description: description?.trim(),
    properties: stated.flatMap(([name, value]) =>
      value ? [{ name: shorten(PROPERTY_PREFIX + name, MAX_NAME_LENGTH), value }] : [],
    ),
  };
}
