/**
 * Finds the tables that a script creates, empties, renames or drops, in any dialect.
 * A wrong answer could remove a table from the catalog, so whatever is in doubt is left out.
 */
import { getOrAdd } from '../model/collections.js';
import { certainTokens, contentOf, type Token } from './masking/tokens.js';

/** The parts of a name as the script spells them, without quotes. */
export type TableName = string[];

/** What has become of a table when the script ends. */
export type TableChange =
  | { table: TableName; kind: 'CREATE' | 'CREATE IF MISSING' | 'TRUNCATE' | 'DROP' }
  | {
      table: TableName;
      kind: 'RENAME';
      from: TableName;
      /** No other statement has the old name, so the script does not read that table. */
      isOnlyUse?: boolean;
    };

/**
 * The beginnings of statements that run once, in order, and name all that they change.
 * Any other may be a branch, a call, a rollback or a part of a procedure's body.
 */
const PLAIN_STATEMENT = new RegExp(
  '^(?:(?:SELECT|WITH|INSERT|UPDATE|DELETE|MERGE|COPY|ALTER|DROP|TRUNCATE|RENAME|GRANT|REVOKE|COMMENT|ANALYZE|' +
    'VACUUM|LOCK|SET|USE|DECLARE|COMMIT|START TRANSACTION)\\b|BEGIN(?: TRANSACTION| WORK)?$|' +
    'CREATE (?:\\w+ ){0,4}(?:TABLE|VIEW|INDEX|SCHEMA)\\b)',
);

/** A quick test that rules out most queries. */
export function mayChangeTables(sql: string): boolean {
  return /\b(?:create|truncate|drop|rename)\b/i.test(sql);
}

export function tableChangesIn(sql: string): TableChange[] {
  if (!mayChangeTables(sql)) return [];
  const { tokens, isWhole } = certainTokens(sql);
  const statements = statementsIn(tokens);
  if (!isWhole || !statements.every((statement) => statement.isPlain())) return [];

  const script = new Script();
  for (const statement of statements) script.run(statement);
  return script.changes();
}

function statementsIn(tokens: Token[]): Statement[] {
  const statements: Token[][] = [[]];
  for (const token of tokens) {
    if (token.text === ';') statements.push([]);
    else if (token.kind !== 'space' && token.kind !== 'comment') statements.at(-1)?.push(token);
  }
  return statements.filter(({ length }) => length > 0).map((own) => new Statement(own));
}

const keyOf = (table: TableName): string => table.join('.').toLowerCase();
const lastPartOf = (table: TableName): string => keyOf(table.slice(-1));

/** Follows the tables through the statements of a script. */
class Script {
  private readonly latest = new Map<string, TableChange>();
  /** The last parts of the names of temporary tables, which hide any lasting table of their name. */
  private readonly temporary = new Set<string>();
  /** For each word, the numbers of the statements that have it. */
  private readonly uses = new Map<string, number[]>();
  /** For each table, the number of the statement that last changed it. */
  private readonly changedIn = new Map<string, number>();
  private statementNumber = 0;

  run(statement: Statement): void {
    this.statementNumber += 1;
    for (const word of new Set(statement.words()))
      getOrAdd(this.uses, word, () => []).push(this.statementNumber);

    if (statement.take('CREATE')) this.create(statement);
    else if (statement.take('DROP')) this.drop(statement);
    else if (statement.take('TRUNCATE')) this.truncate(statement);
    else if (statement.take('ALTER')) this.alter(statement);
    else if (statement.take('RENAME TABLE')) this.renameEach(statement);
  }

  changes(): TableChange[] {
    return [...this.latest.values()].flatMap((change): TableChange | [] => {
      const { table } = change;
      if (this.temporary.has(lastPartOf(table))) return [];
      if (change.kind === 'DROP') return this.isGone(table) ? change : [];
      if (change.kind !== 'RENAME') return change;
      // In a swap the old name lives on, so this table is only new.
      if (!this.isGone(change.from)) return { table, kind: 'CREATE' };
      return { ...change, isOnlyUse: this.uses.get(lastPartOf(change.from))?.length === 1 };
    });
  }

  /** A later statement that has the table's name may bring it back, as SELECT INTO does. */
  private isGone(table: TableName): boolean {
    const lastUse = this.uses.get(lastPartOf(table))?.at(-1);
    return this.kindOf(table) === 'DROP' && lastUse === this.changedIn.get(keyOf(table));
  }

  private create(statement: Statement): void {
    statement.take('OR REPLACE');
    statement.take('GLOBAL', 'LOCAL');
    const isTemporary = statement.take('TEMP', 'TEMPORARY', 'VOLATILE');
    statement.take('UNLOGGED', 'TRANSIENT', 'EXTERNAL', 'SECURE');
    if (!statement.takeKindOfTable()) return;
    const isConditional = statement.take('IF NOT EXISTS');
    const table = statement.name();
    if (!table) return;

    const before = this.kindOf(table);
    if (isTemporary) this.temporary.add(lastPartOf(table));
    else if (!isConditional || before === 'DROP') this.record({ table, kind: 'CREATE' });
    else if (!before) this.record({ table, kind: 'CREATE IF MISSING' });
  }

  private drop(statement: Statement): void {
    if (!statement.takeKindOfTable()) return;
    statement.take('IF EXISTS');
    const tables = statement.names();
    statement.take('CASCADE CONSTRAINTS', 'CASCADE', 'RESTRICT');
    statement.take('PURGE');
    if (statement.hasEnded()) for (const table of tables) this.record({ table, kind: 'DROP' });
  }

  private truncate(statement: Statement): void {
    statement.take('TABLE');
    statement.take('IF EXISTS');
    const tables = statement.names();
    statement.take('RESTART IDENTITY', 'CONTINUE IDENTITY');
    statement.take('CASCADE', 'RESTRICT');
    // What follows may limit it to a partition.
    if (statement.hasEnded()) for (const table of tables) this.record({ table, kind: 'TRUNCATE' });
  }

  private alter(statement: Statement): void {
    if (!statement.takeKindOfTable()) return;
    statement.take('IF EXISTS');
    const from = statement.name();
    const to = statement.take('RENAME TO') ? statement.name() : undefined;
    // A new name with no schema stays in the schema of the old one.
    if (from && to && statement.hasEnded()) this.rename(from, [...from.slice(0, -to.length), ...to]);
  }

  /** MySQL's `RENAME TABLE a TO b, c TO d`. */
  private renameEach(statement: Statement): void {
    do {
      const from = statement.name();
      const to = statement.take('TO') ? statement.name() : undefined;
      if (from && to) this.rename(from, to);
    } while (statement.take(','));
  }

  private rename(from: TableName, table: TableName): void {
    if (this.temporary.has(lastPartOf(from))) this.temporary.add(lastPartOf(table));
    const before = this.latest.get(keyOf(from));
    this.record({ table: from, kind: 'DROP' });
    this.record({ table, kind: 'RENAME', from: before?.kind === 'RENAME' ? before.from : from });
  }

  private kindOf(table: TableName): TableChange['kind'] | undefined {
    return this.latest.get(keyOf(table))?.kind;
  }

  private record(change: TableChange): void {
    this.latest.set(keyOf(change.table), change);
    this.changedIn.set(keyOf(change.table), this.statementNumber);
  }
}

/** The tokens of one statement, which are read from left to right. */
class Statement {
  private position = 0;

  constructor(private readonly tokens: Token[]) {}

  isPlain(): boolean {
    // A template can stand for any statement or name.
    return PLAIN_STATEMENT.test(this.ahead(7)) && this.tokens.every(({ kind }) => kind !== 'template');
  }

  /** All that could be a part of a table's name, in lower case. */
  words(): string[] {
    return this.tokens.flatMap((token) => partsOf(token) ?? []).map((part) => part.toLowerCase());
  }

  /** Moves past the first of the phrases that comes next, and tells whether there was one. */
  take(...phrases: string[]): boolean {
    for (const phrase of phrases) {
      const { length } = phrase.split(' ');
      if (this.ahead(length) !== phrase) continue;
      this.position += length;
      return true;
    }
    return false;
  }

  takeKindOfTable(): boolean {
    return this.take('TABLE', 'VIEW', 'MATERIALIZED VIEW');
  }

  name(): TableName | undefined {
    const name: TableName = [];
    do {
      const token = this.tokens[this.position];
      const parts = token && partsOf(token);
      if (!parts) return undefined;
      for (const part of parts) name.push(part);
      this.position += 1;
    } while (this.take('.'));
    return name;
  }

  names(): TableName[] {
    const names: TableName[] = [];
    do {
      const name = this.name();
      if (name) names.push(name);
    } while (this.take(','));
    return names;
  }

  hasEnded(): boolean {
    return this.position === this.tokens.length;
  }

  private ahead(count: number): string {
    const tokens = this.tokens.slice(this.position, this.position + count);
    return tokens.map(({ text }) => text.toUpperCase()).join(' ');
  }
}

/** BigQuery puts a whole dotted name in one pair of backticks. */
function partsOf(token: Token): string[] | undefined {
  if (token.kind === 'word') return [token.text];
  if (token.kind === 'quoted') return [contentOf(token)];
  return token.kind === 'backticked' ? contentOf(token).split('.') : undefined;
}
