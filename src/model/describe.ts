import { distinct, groupBy, sortBy } from './collections.js';
import { foldColumns, type KnownColumn } from './columns.js';
import type { Notes } from './notes.js';
import { refKey } from './ref.js';
import { type Attributes, type ContentOf, ofKind, oldestFirst, type Statement } from './statement.js';

/** A subject's current attributes. */
export interface Description {
  spelling?: string;
  attributes: Omit<Attributes, 'columns' | 'columnsArePartial'>;
  columns: KnownColumn[];
}

/** Folds the statements, or gives nothing if none of them says that the subject exists. */
export function describe(statements: readonly Statement[]): Description | undefined {
  const descriptions = oldestFirst(ofKind(statements, 'description')).map(({ content }) => content);
  if (descriptions.length === 0) return undefined;

  const newest = new Map(descriptions.flatMap(({ attributes }) => statedEntries(attributes)));
  newest.delete('columns');
  newest.delete('columnsArePartial');
  // Notes are kept per definition, so that one definition's crawl cannot withdraw another's. If several declare the
  // table, the first by name wins, so that the notes do not change with each crawl.
  const [built, declared] = [notesOf(descriptions, 'fromAction'), notesOf(descriptions, 'fromDeclaration')];
  if (built.size > 0) newest.set('fromAction', [...built.values()].at(-1));
  if (declared.size > 0)
    newest.set('fromDeclaration', sortBy(declared, ([definition]) => definition)[0]?.[1]);
  // BigQuery's schemas are folded last. Otherwise the columns would flip between BigQuery's spelling of a type and that
  // of the events.
  const schemas = descriptions
    .toSorted(
      (a, b) => Number(Boolean(a.attributes.fromBigQuery)) - Number(Boolean(b.attributes.fromBigQuery)),
    )
    .map(({ attributes }) => attributes.columns);
  const usedColumns = ofKind(statements, 'usage').flatMap(({ content }) => content.columns);
  // Columns that a replay took back are folded as a first schema that was withdrawn at once. They stay withdrawn unless
  // something else names them.
  const disowned = oldestFirst(ofKind(statements, 'rebuilt')).flatMap(({ content }) => [
    content.columns.map((name) => ({ name })),
    null,
  ]);
  return {
    spelling: chooseSpelling(descriptions),
    attributes: Object.fromEntries(distinct(newest.keys()).map((key) => [key, newest.get(key) ?? undefined])),
    columns: foldColumns([...disowned, ...schemas], usedColumns),
  };
}

/**
 * Lists the slots that a description fills, such as one attribute or one column's type. In `describe`, the newest
 * description wins each slot, so a description that wins no slot can be forgotten.
 */
export function* slotsOf({
  spelling,
  attributes,
  via,
  signature,
  exported,
}: ContentOf<'description'>): Generator<[kind: string, name?: string]> {
  yield via ? ['seen via', refKey(via)] : ['seen'];
  if (exported) yield ['exported'];
  yield ['spelling', `${Boolean(attributes.columns)} ${spelling}`];
  // A declaration replaces the previous one, so the signatures of all declarations share one slot.
  if (signature) yield ['signature', signature.declared ? 'declared' : signature.lineage.join()];
  if (attributes.columns && !attributes.columnsArePartial) yield ['whole schema'];
  for (const [key, value] of statedEntries(attributes))
    yield [key === 'columns' && !value ? 'no columns' : key];
  for (const [folded, twins] of groupBy(attributes.columns ?? [], ({ name }) => name.toLowerCase())) {
    for (const { name, type, description } of twins) {
      const column = twins.length > 1 ? `twin ${name}` : `column ${folded}`;
      yield ['column', column];
      if (type) yield ['column type', column];
      if (description) yield ['column description', column];
    }
  }
}

/** The newest notes of each definition that has not withdrawn them, oldest first. */
function notesOf(
  descriptions: ContentOf<'description'>[],
  key: 'fromAction' | 'fromDeclaration',
): Map<string, Notes> {
  const notes = new Map<string, Notes>();
  for (const { definition, attributes } of descriptions) {
    if (attributes[key] !== undefined) notes.delete(definition);
    if (attributes[key]) notes.set(definition, attributes[key]);
  }
  return notes;
}

function statedEntries(attributes: Attributes): [string, unknown][] {
  return Object.entries(attributes).filter(([, value]) => value !== undefined);
}

/** The choice ignores time. Otherwise two producers that spell a table differently would rename it on every run. */
function chooseSpelling(descriptions: ContentOf<'description'>[]): string | undefined {
  const spelled = descriptions.filter(({ spelling }) => spelling);
  const withSchema = spelled.filter(({ attributes }) => attributes.columns);
  return distinct((withSchema.length > 0 ? withSchema : spelled).map(({ spelling = '' }) => spelling)).at(-1);
}
