/** Reads the `symlinks` facet: which of a dataset's names the catalog uses, and which others lead to it. */
import { z } from 'zod';
import { distinct, sortBy } from '../../../model/collections.js';
import { nameParts } from '../../../model/names/dataset-name.js';
import { isFolderOf } from '../../../model/names/metadata-tables.js';
import { byPrecedence, haveSameSchemaAndName } from '../../../model/names/precedence.js';
import { looksLikeTable } from '../../../model/names/stores.js';
import { type Ref, refKey, refLabel } from '../../../model/ref.js';
import type { Attributes } from '../../../model/statement.js';
import { entries, type Facets, optionalText } from './facets.js';
import type { NamedDataset, Naming } from './naming.js';

export const Identifier = z.object({ namespace: z.string(), name: z.string(), type: optionalText });
export type Identifier = z.infer<typeof Identifier>;
const Symlinks = z.object({ identifiers: entries });

const OTHER_STREAMS = /^(?:arn:aws:)?(?:kinesis|pulsar|sqs|eventhubs?|rabbitmq|amqps?|nats)\b/;

interface Symlink {
  name: NamedDataset;
  type?: string;
}

export interface Identity {
  /** The name that the catalog uses. */
  chosen: NamedDataset;
  /** The other names that stand for it in this event. */
  others: NamedDataset[];
  attributes: Pick<Attributes, 'aliases' | 'location'>;
}

/** The symlinks with their types in upper case: `undefined` without the facet, and `null` if it is `_deleted`. */
export function readSymlinks(facets: Facets): Identifier[] | null | undefined {
  const facet = facets.read('symlinks', Symlinks);
  if (!facet) return facet;
  const identifiers = facets.each('symlinks.identifiers', facet.identifiers, Identifier);
  return sortBy(identifiers, refLabel).map((one) => ({ ...one, type: one.type?.toUpperCase() }));
}

/** Chooses among a dataset's own name and its symlinks. It does not matter which of them the event put first. */
export function identityOf(sent: NamedDataset, identifiers: Identifier[], naming: Naming): Identity {
  const named = identifiers.flatMap(({ namespace, name, type }) => {
    const isTableOfPath = type === 'TABLE' && isPath(sent);
    const symlink = isTableOfPath ? naming.symlinkedTable(namespace, name) : naming.table(namespace, name);
    return symlink ? [{ name: symlink, type }] : [];
  });
  const storedAt = [sent, ...named.map(({ name }) => name)].find(isPath);
  const own = naming.underlying(sent, storedAt);
  const symlinks = named.map(({ name, type }) => ({ name: naming.underlying(name, storedAt), type }));

  const [best = { name: own }, ...rest]: Symlink[] = [
    { name: own },
    ...symlinks.filter((symlink) => namesSameData(own, symlink)),
  ].sort((a, b) => byPrecedence(a.name.ref, b.name.ref));
  const chosen = best.name;
  const others = rest.map(({ name }) => name).filter((name) => isPath(name) || mayBeOneTable(name, chosen));

  if (isPath(chosen)) {
    const aliases = [{ name: own }, ...symlinks].filter(({ name }) => name !== chosen).map(aliasOf);
    return { chosen, others, attributes: { aliases: distinct(aliases) } };
  }
  // A table does not list the names that lead to it. Each producer knows only some, so the list would change at every run.
  const aliases = symlinks.filter(({ name }) => name !== chosen && !others.includes(name)).map(aliasOf);
  const path = others.find(isPath);
  return { chosen, others, attributes: { aliases: distinct(aliases), location: path && urlOf(path.ref) } };
}

/** Whether a name stands for the chosen one in other events too. What is left of `wh/region=eu` may hold other tables. */
export function standsOnlyFor(name: NamedDataset, chosen: NamedDataset): boolean {
  if (refKey(name.ref) === refKey(chosen.ref)) return false;
  if (!name.isPart || !isPath(name)) return true;
  return isFolderOf(name, nameParts(chosen.ref.name).at(-1));
}

/** A whole bucket is not one table, even if a table gives it as its location. */
export function isWholeStore(name: NamedDataset): boolean {
  return isPath(name) && name.ref.name === '/';
}

function namesSameData(own: NamedDataset, { name: other, type = 'TABLE' }: Symlink): boolean {
  if (type !== 'TABLE' && type !== 'LOCATION') return false;
  const pair = [own, other];
  if (pair.some(isOnlyAlias)) return false;
  // A whole bucket can be a table's location, but is never the name that is chosen.
  if (pair.some(isWholeStore)) return pair.some(({ store }) => store.family === 'database');
  // The path would be chosen, and without its partition it may hold more than this dataset.
  if (pair.some(({ store }) => store.family === 'other') && pair.some(({ isPart }) => isPart)) return false;
  if (!isPath(own) || !isPath(other)) return mayBeOneTable(own, other);
  // A Hadoop catalog names a table by the warehouse folder and `db.table`.
  return type === 'TABLE'
    ? pair.some((path) => looksLikeTable(lastSegmentOf(path)))
    : own.ref.namespace !== other.ref.namespace;
}

/** Two tables of one store can share a path and still be two. But an engine can list one table in two of its catalogs. */
function mayBeOneTable(a: NamedDataset, b: NamedDataset): boolean {
  if (a.ref.namespace !== b.ref.namespace) return true;
  return a.store.role === 'engine' && haveSameSchemaAndName(a.ref, b.ref);
}

/** A SQL table over a topic is not the topic, and a table in Flink's memory catalog is known only to its own job. */
function isOnlyAlias({ store, ref }: NamedDataset): boolean {
  const isStream = store.subtype === 'QUEUE' || OTHER_STREAMS.test(ref.namespace);
  return isStream || store.scheme === 'flink' || ref.name.startsWith('default_catalog.default_database.');
}

function isPath({ store }: NamedDataset): boolean {
  return store.family === 'files';
}

function lastSegmentOf({ spelling }: NamedDataset): string {
  return spelling.slice(spelling.lastIndexOf('/') + 1);
}

/** A table whose metastore is given as a folder is known by its name alone. */
function aliasOf({ name, type }: Symlink): string {
  if (!isPath(name)) return name.spelling;
  return type === 'TABLE' ? lastSegmentOf(name) : urlOf(name.ref);
}

function urlOf({ namespace, name }: Ref): string {
  const separator = name.startsWith('/') ? '' : '/';
  return namespace.includes('://') ? namespace + separator + name : `${namespace}:${name}`;
}
