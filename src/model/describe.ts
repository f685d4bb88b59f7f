import { distinct, groupBy, sortBy } from './collections.js';
import { foldColumns, inOrderOf, type KnownColumn, lowerCaseName, withTypesSpelledAs } from './columns.js';
import { distinctJobs } from './dependencies.js';
import { Failures } from './failures.js';
import { listingsOf } from './listings.js';
import type { Notes } from './notes.js';
import { refLabel } from './ref.js';
import { type Attributes, type ContentOf, ofKind, oldestFirst, type Statement } from './statement.js';

/** A subject's current attributes. */
export interface Description {
  spelling?: string;
  attributes: Omit<Attributes, 'columns' | 'columnsArePartial'>;
  columns: KnownColumn[];
  /** The columns that something has named, and that the table does not have. */
  goneColumns: string[];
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
  const triggeringJobs = descriptions.flatMap(({ attributes }) => attributes.triggeringJobs ?? []);
  if (triggeringJobs.length > 0) newest.set('triggeringJobs', distinctJobs(triggeringJobs));
  return {
    spelling: chooseSpelling(descriptions),
    attributes: Object.fromEntries(distinct(newest.keys()).map((key) => [key, newest.get(key) ?? undefined])),
    ...columnsOf(statements),
  };
}

/** The `spelling` that `describe` gives, without the cost of folding the columns. */
export function spellingOf(statements: readonly Statement[]): string | undefined {
  return chooseSpelling(ofKind(statements, 'description').map(({ content }) => content));
}

/** The names of the columns that the statements have ever given the subject. */
export function columnsEverOf(statements: readonly Statement[]): string[] {
  const { columns, goneColumns } = columnsOf(statements);
  return [...columns.map(({ name }) => name), ...goneColumns];
}

function columnsOf(statements: readonly Statement[]): Pick<Description, 'columns' | 'goneColumns'> {
  const failures = new Failures(statements);
  const withSchema = ofKind(statements, 'description').filter(
    ({ content }) => content.attributes.columns !== undefined,
  );
  const usedColumns = ofKind(statements, 'usage').flatMap(({ content }) =>
    content.addsNoColumns ? [] : content.columns,
  );
  const disowned = ofKind(statements, 'rebuilt').flatMap(({ content }) => content.columns);
  if (withSchema.length + usedColumns.length + disowned.length === 0) return { columns: [], goneColumns: [] };

  // What only failed runs said is folded first, so that it changes no type. BigQuery's schemas are folded last, or the
  // columns would flip between BigQuery's spelling of a type and that of the events.
  const folded = oldestFirst(withSchema.map((one) => ({ ...one, seen: failures.without(one) })))
    .map(({ content }) => content.attributes)
    .sort((a, b) => Number(Boolean(a.fromBigQuery)) - Number(Boolean(b.fromBigQuery)))
    .map(({ columns }) => columns);
  const known = foldColumns([disowned.map((name) => ({ name })), null, ...folded], usedColumns);

  const { schemas, live } = listingsOf(statements);
  const byHash = new Map(withSchema.map(({ hash, content }) => [hash, content.attributes.columns ?? []]));
  const ordering = [...new Set(schemas.map(({ hash }) => hash))].map((hash) => byHash.get(hash) ?? []);
  const present = known.filter((column) => live.has(lowerCaseName(column)));
  const isFromBigQuery = withSchema.some(({ content }) => content.attributes.fromBigQuery);
  return {
    columns: inOrderOf(ordering, isFromBigQuery ? present : withTypesSpelledAs(ordering, present)),
    goneColumns: known.filter((column) => !live.has(lowerCaseName(column))).map(({ name }) => name),
  };
}

/**
 * Lists the slots that a description fills, such as one attribute or one column's type. In `describe`, the newest
 * description wins each slot, so a description that wins no slot can be forgotten.
 */
export function* slotsOf({
  spelling,
  attributes,
  signature,
  exported,
  replaces,
  renamed,
}: ContentOf<'description'>): Generator<[kind: string, name?: string]> {
  yield ['seen'];
  if (renamed) yield ['renamed'];
  if (replaces && attributes.columns && !attributes.columnsArePartial) yield ['replacing schema'];
  if (exported) yield ['exported'];
  yield ['spelling', `${Boolean(attributes.columns)} ${spelling}`];
  // A declaration replaces the previous one, so the signatures of all declarations share one slot.
  if (signature) yield ['signature', signature.declared ? 'declared' : signature.lineage.join()];
  if (attributes.columns && !attributes.columnsArePartial) yield ['whole schema'];
  for (const [key, value] of statedEntries(attributes))
    yield [key === 'columns' && !value ? 'no columns' : key];
  for (const job of attributes.triggeringJobs ?? []) yield ['triggering job', refLabel(job)];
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
