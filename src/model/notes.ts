import { z } from 'zod';

/** The `dataform.…` properties that Tributary writes. Any other property with that prefix is a person's. */
export const NOTE_NAMES = [
  'actionType',
  'clusterBy',
  'connection',
  'disabled',
  'environment',
  'fileFormat',
  'filePath',
  'label',
  'lastRunAt',
  'lastRunState',
  'location',
  'partitionBy',
  'partitionExpirationDays',
  'policyTag',
  'project',
  'repository',
  'requirePartitionFilter',
  'retired',
  'storageUri',
  'tableFormat',
  'tag',
  'uniqueKey',
] as const;
export type NoteName = (typeof NOTE_NAMES)[number];

const Note = z.object({
  description: z.string().optional(),
  properties: z.array(z.tuple([z.enum(NOTE_NAMES), z.string()])),
});
export type Note = z.infer<typeof Note>;

/** What one part of a crawl, such as BigQuery, says of a table or an action. A newer crawl replaces it all. */
export const Notes = Note.extend({ columns: z.array(Note.extend({ name: z.string() })).optional() }).meta({
  id: 'Notes',
});
export type Notes = z.infer<typeof Notes>;

/** Combines notes. The description and each property come from the first notes that have them. */
export function combine(sources: readonly (Note | null | undefined)[]): Note {
  const combined: Note = { properties: [] };
  for (const source of sources) {
    const taken = new Set(combined.properties.map(([name]) => name));
    combined.description ??= source?.description;
    combined.properties.push(...(source?.properties.filter(([name]) => !taken.has(name)) ?? []));
  }
  return combined;
}
