/** Statements that read or write files in an object store. */
import { isFileUri } from '../common/types.js';
import type { Expression, Statement } from '../syntax/ast.js';
import type { Analysis } from './analysis.js';
import { asFields } from './coercion.js';
import { elementsIn } from './constants.js';
import { evaluate } from './expressions.js';
import { hasHole, holesIn, withHolesAs } from './holes.js';
import { traceQuery } from './queries.js';
import { Scope } from './scope.js';
import { writeColumns } from './tables.js';
import { blank, UNKNOWN, type Value } from './values.js';

type Of<Kind> = Extract<Statement, { kind: Kind }>;

/** Notes the files that the option `uri` or `uris` names, and gives them. Other services, such as Sheets, are left out. */
export function noteFiles(
  use: 'reads' | 'writes',
  option: Expression | undefined,
  at: number,
  analysis: Analysis,
): string[] {
  if (!option) return [];
  const value = analysis.folding(() => evaluate(option, new Scope(analysis)));
  const uris = (elementsIn(value) ?? [value]).map((uri) => uriIn(uri, analysis));
  if (uris.includes(undefined))
    analysis.reportHidden('DYNAMIC_SQL', at, 'The folder of the files is not known before the script runs');
  const files = uris.filter((uri) => uri !== undefined).filter(isFileUri);
  for (const uri of files) analysis.note(use, uri);
  return files;
}

/** A hole in the name of a file, or in a partition below the folder, becomes a `*`, as the folder is the same for any. */
function uriIn({ constant }: Value, analysis: Analysis): string | undefined {
  if (typeof constant !== 'string') return undefined;
  const [scheme = '', , bucket = '', ...path] = constant.split('/');
  const folders = path.slice(0, -1).filter((folder) => !/^\w+=/.test(folder));
  const isDate = (folder = ''): boolean =>
    withHolesAs(folder, '*') === '*' && holesIn(folder, analysis)[0]?.type === 'DATE';
  if (isDate(folders.at(-1))) folders.pop();
  return [scheme, bucket, ...folders].some(hasHole) ? undefined : withHolesAs(constant, '*');
}

export function exportData({ uri, query, at }: Of<'export'>, analysis: Analysis): void {
  const relation = traceQuery(query, new Scope(analysis));
  for (const file of noteFiles('writes', uri, at, analysis)) writeColumns(file, relation, at, analysis);
}

export function loadData({ table: path, columns, replaces, uris, at }: Of<'load'>, analysis: Analysis): void {
  noteFiles('reads', uris, at, analysis);
  const table = analysis.table(path);
  if (!table) return;
  if (table.isTemporary) {
    if (replaces) analysis.state.setTable(table.name, UNKNOWN);
    return analysis.noteFilled(table.name, { replaces });
  }
  analysis.note('writes', table.name);
  if (replaces && columns)
    analysis.catalog.create(
      table.name,
      asFields(columns.map((column) => ({ name: column.name, value: blank(column) }))),
    );
}
