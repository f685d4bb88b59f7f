/**
 * What a subject keeps for its history, beside its statements. The join forgets when a job began to state something
 * else, and often what it stated before. The past keeps the sightings of those job runs, which are called turning
 * points. Nothing that decides what is current reads it.
 */
import { z } from 'zod';
import { Content, Sighting, type Statement } from './statement.js';

export const Past = z
  .object({
    statements: z.array(
      z.object({
        hash: z.string(),
        content: Content.optional().describe('Absent while the subject has the statement itself.'),
        seen: z.array(Sighting),
      }),
    ),
    forgottenUntil: z.number().optional().describe('The changes up to this eventTime are no longer known.'),
    openRuns: z
      .array(z.string())
      .optional()
      .describe('The job runs that have stated something new, and have yet to complete.'),
  })
  .meta({ id: 'Past', description: 'The job runs at which something else began to be stated.' });
export type Past = z.infer<typeof Past>;

/** The statements of the past, each with its content. `known` supplies the contents that the past leaves out. */
export function statementsOfPast(past: Past | undefined, known: readonly Statement[]): Statement[] {
  if (!past) return [];
  const contents = new Map(known.map(({ hash, content }) => [hash, content]));
  return past.statements.flatMap(({ hash, content = contents.get(hash), seen }) =>
    content ? { hash, content, seen } : [],
  );
}

/** The stored form of a past's statements, for a subject that has the statements `known`. */
export function storedStatements(
  past: readonly Statement[],
  known: readonly Statement[],
): Past['statements'] {
  const hashes = new Set(known.map(({ hash }) => hash));
  return past.map(({ hash, content, seen }) =>
    hashes.has(hash) ? { hash, seen } : { hash, content: withoutDocumentation(content), seen },
  );
}

/** The past of a subject whose statements have been joined again, which may have forgotten some of them. */
export function carriedOver(past: Past, before: readonly Statement[], after: readonly Statement[]): Past {
  return { ...past, statements: storedStatements(statementsOfPast(past, before), after) };
}

/** Of a description, a history needs only the columns and their types. */
function withoutDocumentation(content: Content): Content {
  if (content.kind !== 'description') return content;
  const { columns, columnsArePartial, fromBigQuery } = content.attributes;
  const attributes = {
    columns: columns && columns.map(({ name, type }) => ({ name, type })),
    columnsArePartial,
    fromBigQuery: fromBigQuery && { properties: [] },
  };
  return { ...content, attributes };
}
