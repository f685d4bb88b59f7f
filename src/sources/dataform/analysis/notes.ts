/** Descriptions and settings, as the catalog shows them. */
import { sortBy } from '../../../model/collections.js';
import type { Note, NoteName, Notes } from '../../../model/notes.js';
import { formatEventTime } from '../../../model/time.js';
import { cleanName, cleanText, type OnShortened } from '../../../model/texts.js';
import type { Descriptor } from './action.js';
import type { LastRun } from './reading.js';
import type { ActionItem } from './records.js';

type Values = Partial<Record<NoteName, string | number | true | readonly string[]>>;

export function tableNotes(
  descriptor: Descriptor,
  onShortened: OnShortened,
  tags: readonly string[] = [],
): Notes {
  const { description, labels = {}, columns, clusterBy, uniqueKey, ...settings } = descriptor;
  return {
    ...note(
      description,
      {
        ...settings,
        tag: tags,
        label: Object.entries(labels).map(([key, value]) => (value ? `${key}=${value}` : key)),
        // In one value each, since their order matters.
        clusterBy: clusterBy?.join(', '),
        uniqueKey: uniqueKey?.join(', '),
      },
      onShortened,
    ),
    columns: columns?.map((column) => ({
      name: cleanName(column.name),
      ...note(column.description, { policyTag: column.policyTags }, onShortened),
    })),
  };
}

export function actionNotes({ action, environment }: ActionItem, onShortened: OnShortened): Note {
  const { name, ...repository } = environment;
  const { kind, descriptor, filePath, disabled, tags } = action;
  return note(
    descriptor.description,
    {
      ...repository,
      environment: name,
      actionType: kind,
      filePath,
      disabled,
      tag: tags,
    },
    onShortened,
  );
}

export function runNotes({ at, state }: LastRun): Note {
  return note(undefined, { lastRunAt: formatEventTime(at), lastRunState: state });
}

function note(description: string | undefined, values: Values, onShortened?: OnShortened): Note {
  const properties = Object.entries(values).flatMap(([name, value]) =>
    [value ?? []]
      .flat()
      .map((one): Note['properties'][number] => [name as NoteName, cleanText(String(one), onShortened)]),
  );
  return {
    description: (description && cleanText(description, onShortened).trim()) || undefined,
    properties: sortBy(
      properties.filter(([, value]) => value),
      (property) => property.join('='),
    ),
  };
}
