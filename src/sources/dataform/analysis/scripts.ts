/** The SQL that an action runs. */
import { labelOf } from '../../../model/environment.js';
import { isTable } from '../../../model/names/bigquery.js';
import type { ActionLineage, ProblemCode, ProjectAction } from '../../../sql/common/types.js';
import { maskRepositorySql } from '../../../sql/masking/repository-sql.js';
import { type Action, type Build, RELATION_KINDS } from './action.js';
import type { Compilation } from './reading.js';

/** On a line of its own, since the piece before it may end in a comment. */
const SEPARATOR = '\n;\n';

/** With these, a whole statement has gone unread. */
const UNREAD: ProblemCode[] = ['SYNTAX_ERROR', 'LIMIT_EXCEEDED'];
/** With these, tables may be read or written that the SQL does not show. */
const HIDES_TABLES: ProblemCode[] = [...UNREAD, 'DYNAMIC_SQL', 'OPAQUE_ROUTINE'];

export function hasUnreadSql({ problems }: ActionLineage): boolean {
  return problems.some(({ code }) => UNREAD.includes(code));
}

export function mayHideTables({ problems }: ActionLineage): boolean {
  return problems.some(({ code }) => HIDES_TABLES.includes(code));
}

export function isRelation({ kind }: Action): boolean {
  return (RELATION_KINDS as readonly string[]).includes(kind);
}

/** More than one query: it becomes a routine. */
export function isScript({ queries, build }: Action): boolean {
  return Boolean(queries?.length ?? (build && build.preOperations.length + build.postOperations.length));
}

/** What a run of the action amounts to, by default a full one. */
export function scriptOf(action: Action, build = action.build): string | undefined {
  const pieces = build
    ? [...build.preOperations, creationOf(action) + build.query.trim(), ...build.postOperations]
    : (action.queries ?? []);
  return pieces.map((piece) => piece.trim()).join(SEPARATOR) || undefined;
}

/** The action as it may be stored. */
export function withMaskedSql(action: Action): Action {
  const masked = ({ preOperations, query, postOperations }: Build): Build => ({
    preOperations: preOperations.map(maskRepositorySql),
    query: maskRepositorySql(query),
    postOperations: postOperations.map(maskRepositorySql),
  });
  const { build, incrementalBuild, queries } = action;
  return {
    ...action,
    build: build && masked(build),
    incrementalBuild: incrementalBuild && masked(incrementalBuild),
    queries: queries?.map(maskRepositorySql),
  };
}

/** The action as the analysis takes it. Both the full build and the incremental one count, as both run. */
export function projectActionOf(
  action: Action,
  { environment, defaultProject }: Pick<Compilation, 'environment' | 'defaultProject'>,
): ProjectAction {
  const { kind, target, dependencies, descriptor, disabled } = action;
  const scripts = new Set([scriptOf(action), scriptOf(action, action.incrementalBuild)]);
  return {
    target,
    // A disabled assertion may have results from before, whose check needs its tables.
    scripts: disabled && kind !== 'ASSERTION' ? [] : [...scripts].filter((script) => script !== undefined),
    defaultProject,
    dependencies,
    documentedColumns: descriptor.columns?.map(({ name }) => name),
    isIncremental: kind === 'INCREMENTAL_TABLE',
    environment: labelOf(environment),
  };
}

/** Spelled out, since a pre- or post-operation can be a bare query too. */
function creationOf({ kind, target }: Action): string {
  // In a project with no default dataset, an assertion may have no place for its view.
  if (!isTable(target)) return '';
  const object = kind === 'ASSERTION' ? 'VIEW' : kind.endsWith('VIEW') ? kind.replace('_', ' ') : 'TABLE';
  return `CREATE OR REPLACE ${object} \`${target.replace(/[`\\]/g, '\\$&')}\` AS\n`;
}
