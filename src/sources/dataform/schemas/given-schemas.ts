/** The columns that `--schemas` gives, for a project that is analyzed without access to BigQuery. */
import { existsSync, statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { distinct, groupBy, sortBy } from '../../../model/collections.js';
import { partsOf } from '../../../model/names/bigquery.js';
import { withoutDateShard } from '../../../model/names/noise.js';
import { messageOf, UsageError } from '../../../runtime/errors.js';
import { readUtf8 } from '../../../runtime/files.js';
import type { TableLookup } from '../analysis/reading.js';
import { readSchemaFile } from './schema-file.js';

const EXTENSION = /\.(?:json|jsonl|ndjson|csv|tsv|txt|schema|ya?ml)(?:\.gz)?$/i;
/** What people add to a table's name when they name its file. */
const SCHEMA_WORD = /^schema[._-]|[._-]schema$/i;

interface Schema {
  /** `project.dataset.table`, or an end of it. */
  name: string;
  lookup: TableLookup;
  /** The argument of `--schemas` that gave it. */
  argument: string;
  /** The folders of a file that is named after its table, as `project.dataset`. They may tell namesakes apart. */
  folders?: string;
}

export class GivenSchemas {
  /** By the last part of the name, which is the same for all date shards of a table. */
  private readonly byTable: Map<string, Schema[]>;
  private readonly used = new Set<string>();

  /** Each argument is a file, a folder of files, or `TABLE=FILE`. */
  static async read(args: readonly string[]): Promise<GivenSchemas> {
    const schemas: Schema[][] = [];
    for (const argument of args) schemas.push(await readArgument(argument));
    return new GivenSchemas(schemas.flat());
  }

  private constructor(private readonly schemas: readonly Schema[]) {
    this.byTable = groupBy(schemas, ({ name }) => keyOf(name));
  }

  /** The arguments that have described none of the tables looked up so far. */
  get unused(): string[] {
    return distinct(this.schemas.map(({ argument }) => argument)).filter((argument) => !this.used.has(argument));
  }

  /** A table that no file describes is left out: a file is no proof that BigQuery lacks it. */
  lookUp(tables: readonly string[]): Map<string, TableLookup> {
    const lookups = new Map<string, TableLookup>();
    for (const [key, namesakes] of groupBy(tables, keyOf)) {
      const candidates = this.byTable.get(key) ?? [];
      const chosen = new Map(namesakes.map((table) => [table, bestFor(table, candidates)]));
      for (const [table, schema] of chosen) {
        if (!schema) continue;
        this.used.add(schema.argument);
        const rival = namesakes.find(
          (other) => chosen.get(other) === schema && withoutDateShard(other) !== withoutDateShard(table),
        );
        const isNamedByFolders = (one: string): boolean => partsInCommon(one, schema) > schema.name.split('.').length;
        if (!rival || partsInCommon(table, schema) > partsInCommon(rival, schema)) lookups.set(table, schema.lookup);
        else if (!isNamedByFolders(rival) || isNamedByFolders(table)) {
          const reason = `${schema.argument} describes ${schema.name}, which may be ${rival} too. Give its full name`;
          lookups.set(table, { outcome: 'unreadable', reason });
        }
      }
    }
    return lookups;
  }
}

function keyOf(table: string): string {
  return withoutDateShard(partsOf(table).name);
}

/** The schema whose name fits best: the fullest, then that of the very shard, then that of the newest shard. */
function bestFor(table: string, candidates: readonly Schema[]): Schema | undefined {
  const endsWith = (whole: string, end: string): boolean => `.${whole}`.endsWith(`.${end}`);
  const fitting = candidates.filter(({ name }) => endsWith(withoutDateShard(table), withoutDateShard(name)));
  const rankOf = (schema: Schema): string =>
    [partsInCommon(table, schema), Number(endsWith(table, schema.name)), schema.name].join();
  return sortBy(fitting, rankOf).at(-1);
}

/** How many parts of the table's name, from its end, the schema's name and folders confirm. */
function partsInCommon(table: string, { name, folders }: Schema): number {
  const wanted = withoutDateShard(table).split('.').reverse();
  const given = withoutDateShard(folders ? `${folders}.${name}` : name).split('.').reverse();
  const firstOther = wanted.findIndex((part, index) => part !== given[index]);
  return firstOther < 0 ? wanted.length : firstOther;
}

async function readArgument(argument: string): Promise<Schema[]> {
  const [, table, path = argument] = (!existsSync(argument) && /^([^=]+)=(.+)$/s.exec(argument)) || [];
  if (table || !statSync(path, { throwIfNoEntry: false })?.isDirectory()) return readFile(path, argument, table);

  const names = await readdir(path, { recursive: true });
  const files = distinct(names.filter((name) => EXTENSION.test(name) && !/(?:^|[/\\])\./.test(name)));
  if (files.length === 0) throw new UsageError(`There is no JSON or CSV file in ${path}`);
  const schemas: Schema[][] = [];
  for (const file of files) schemas.push(await readFile(join(path, file), argument));
  return schemas.flat();
}

async function readFile(path: string, argument: string, table?: string): Promise<Schema[]> {
  const text = (await readUtf8(path)).toString();
  let tables: Map<string, TableLookup>;
  try {
    tables = readSchemaFile(text, /\.ya?ml$/i.test(path));
  } catch (error) {
    throw new UsageError(`Cannot read the schemas in ${path}: ${messageOf(error)}`);
  }
  if (table && tables.size > 1) throw new UsageError(`${path} describes ${tables.size} tables, and not only ${table}`);
  return Array.from(tables, ([name, lookup]) => ({
    argument,
    lookup: lookup.outcome === 'unreadable' ? { ...lookup, reason: `In ${path}, ${lookup.reason}` } : lookup,
    ...(table || name ? { name: dotted(table ?? name) } : namedAfter(path)),
  }));
}

/** Takes the name of the table from its file, or from the folder of a file that is called just `schema`. */
function namedAfter(path: string): Pick<Schema, 'name' | 'folders'> {
  const stem = basename(path).replace(EXTENSION, '');
  if (path === '-')
    throw new UsageError('The schema on standard input does not name its table. Give it as: --schemas TABLE=-');
  const file = resolve(path);
  const isNamedByFolder = /^schemas?$/i.test(stem);
  const folder = isNamedByFolder ? dirname(dirname(file)) : dirname(file);
  return {
    name: dotted(isNamedByFolder ? basename(dirname(file)) : stem.replace(SCHEMA_WORD, '')),
    folders: `${basename(dirname(folder))}.${basename(folder)}`,
  };
}

/** `bq` writes a table as `project:dataset.table`. */
function dotted(name: string): string {
  return name.replaceAll('`', '').replace(/:(?=[^.:]+\.[^.:]+$)/, '.');
}
