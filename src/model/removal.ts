import { z } from 'zod';
import { Ref, refKey } from './ref.js';
import { ActionPart, type Content, lastSeenOf, ofKind, statement } from './statement.js';
import { saidBy, type Subject } from './subject.js';

export const Removal = z
  .object({
    ref: Ref,
    reason: z.enum([
      'MISSING_FROM_SNAPSHOT',
      'MISSING_FROM_CRAWL',
      'NOT_IN_HISTORY',
      'STALE',
      'DROPPED',
      'WITHDRAWN',
      'MISPLACED',
    ]),
    at: z.number().optional().describe('Events up to this eventTime, in microseconds, are taken back.'),
    parts: z
      .array(ActionPart)
      .optional()
      .describe('Of a Dataform action: only these go, and its entity stays.'),
    runs: z.array(z.string()).optional().describe('Of a check, instead of `at`: the runs whose results go.'),
    entity: z
      .object({
        uuid: z.string(),
        system: z.object({ uuid: z.string(), name: z.string() }),
        schema: z.string(),
        name: z.string(),
        predecessors: z
          .array(z.object({ name: z.string(), uuid: z.string() }))
          .optional()
          .describe('The definitions, taken over since, whose claims are on it.'),
      })
      .optional()
      .describe(
        'Instead of `at`: the subject stays, and only this entity, which is in the wrong place, goes.',
      ),
  })
  .meta({ id: 'Removal' });
export type Removal = z.infer<typeof Removal>;

export function removalKey({ ref, entity }: Removal): string {
  return `${refKey(ref)} ${entity?.uuid ?? ''}`;
}

/** Turns a removal into a dated fact. Removing a misplaced entity or results gives no statement. */
export function factOfRemoval({ ref, at, parts }: Removal, definition: string): Subject {
  const contents: Content[] = parts?.map((part) => ({ kind: 'retired', definition, part })) ?? [
    { kind: 'removed', definition },
  ];
  return { ref, statements: at === undefined ? [] : contents.map((content) => statement(content, { at })) };
}

/**
 * Whether the definition's latest removal of the subject was for a DROP or a RENAME. Such a removal has the time of
 * its drop, which may have been repeated since. It is decided under every `cleanupMode`, so a sink that may not delete
 * the table must show it as gone.
 */
export function wasRemovedByDrop(subject: Subject, definition: string): boolean {
  const statements = saidBy(subject, [definition]);
  const removedAt = lastSeenOf(statements, 'removed');
  return removedAt > -Infinity && lastSeenOf(statements, 'drop') >= removedAt;
}

/** The columns, in lower case, that a replay has taken back and that no schema lists under today's rules. */
export function inventedColumns({ statements }: Subject): Set<string> {
  const takenBack = ofKind(statements, 'rebuilt').flatMap(({ content }) => content.columns);
  const invented = new Set(takenBack.map((name) => name.toLowerCase()));
  for (const { content } of invented.size > 0 ? ofKind(statements, 'description') : [])
    for (const { name } of content.attributes.columns ?? []) invented.delete(name.toLowerCase());
  return invented;
}
