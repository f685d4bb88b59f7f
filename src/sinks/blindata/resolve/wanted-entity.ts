import { MAX_NAME_LENGTH } from '../client/objects.js';
import { groupBy } from '../../../model/collections.js';
import { columnFinder, type KnownColumn } from '../../../model/columns.js';
import type { Description } from '../../../model/describe.js';
import { shorten } from '../../../model/digest.js';
import type { Note } from '../../../model/notes.js';
import { type Ref, refLabel } from '../../../model/ref.js';

import { parseNamespace } from '../../../model/names/namespace.js';
import type { Documented, WantedEntity } from './changes.js';
import { NOTE_PREFIX, PROPERTY_PREFIX } from '../write/stamps.js';
import { noted, type Retired } from './noted.js';

export const JOB_TABLE_TYPE = 'JOB';

type Stated = [name: string, value: string | null | undefined];

/** What Blindata should show of a subject. It holds no time, so that a repeated run changes nothing. */
export function wantedEntity(
  ref: Ref,
  known: Description,
  outdated: readonly string[],
  retired: Retired,
): WantedEntity {
  const { attributes, spelling } = known;
  const { note, columns } = noted(known, retired);
  const { description, owners, tags, datasetType, location, aliases, jobType, parent, sql, sourceCode } =
    attributes;
  const tagged = tagsByColumn(tags ?? [], columns);
  const tagsOf = (column?: string): Stated[] =>
    (tagged.get(column) ?? []).map(({ key, value }) => [`tag.${key}`, value || 'true']);
  const isRemoved = (column: KnownColumn): boolean => isRemovedColumn(column, outdated);
  const script = retired.parts.includes('scripts') ? undefined : (sql ?? sourceCode);

  return {
    ...documented(description, note, [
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
        ...documented(column.description, column.note, tagsOf(name)),
        name: fieldName(name),
        type,
        position,
      })),
    removedFields: columns.filter(isRemoved).map(({ name }) => fieldName(name)),
    routine: script
      ? {
          ...documented(note.description ?? description, undefined, [['language', script.language]]),
          definition: script.text,
        }
      : undefined,
  };
}

export function isRemovedColumn({ name, withdrawn }: KnownColumn, outdated: readonly string[]): boolean {
  return withdrawn ?? outdated.includes(name.toLowerCase());
}

/** Those of the subject itself are under no column. */
export function tagsByColumn<Tag extends { column?: string }>(
  tags: readonly Tag[],
  columns: readonly KnownColumn[],
): Map<string | undefined, Tag[]> {
  const findColumn = columnFinder(columns);
  return groupBy(tags, ({ column }) => column && findColumn(column)?.name);
}

/** A shortened name ends in a digest, which must not depend on the case in which it was sent. */
export function fieldName(column: string): string {
  return column.length > MAX_NAME_LENGTH ? shorten(column.toLowerCase(), MAX_NAME_LENGTH) : column;
}

/** What people wrote in Dataform comes before what events say, or the two would take turns. */
function documented(
  description: string | null | undefined,
  note: Note | undefined,
  stated: Stated[],
): Documented {
  return {
    description: (note?.description ?? description)?.trim(),
    properties: [
      ...stated.flatMap(([name, value]) =>
        value ? [{ name: shorten(PROPERTY_PREFIX + name, MAX_NAME_LENGTH), value }] : [],
      ),
      ...(note?.properties ?? []).map(([name, value]) => ({ name: NOTE_PREFIX + name, value })),
    ],
  };
}
