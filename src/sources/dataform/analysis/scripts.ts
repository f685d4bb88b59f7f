/** The SQL that an action runs, and what it reads and writes. */
import { distinct } from '../../../model/collections.js';
import { analyzeStatements } from '../../../sql/analyze.js';
import { maskRepositorySql } from '../../../sql/masking/repository-sql.js';
import type { ProblemCode, SqlInput, SqlLineage, TablesUsed } from '../../../sql/common/types.js';
import { type Action, type Build, isTable, RELATION_KINDS } from './action.js';

/** On a line of its own, since the piece before it may end in a comment. */
const SEPARATOR = '\n;\n';

/** With these, a whole statement has gone unread. */
const UNREAD: ProblemCode[] = ['SYNTAX_ERROR', 'LIMIT_EXCEEDED'];
/** With these, tables may be read or written that the SQL does not show. */
const HIDES_TABLES: ProblemCode[] = [...UNREAD, 'DYNAMIC_SQL', 'OPAQUE_ROUTINE'];

export interface Analysis extends SqlLineage {
  statements: TablesUsed[];
  hasUnreadSql: boolean;
  mayHideTables: boolean;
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

/** The action as it may be stored. Its lineage is the same, so a replay loses nothing. */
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

/** Both the full build and the incremental one count, as both run. */
export function analyze(action: Action, defaultProject: string, schemas: SqlInput['schemas'] = {}): Analysis {
  const scripts = new Set([scriptOf(action), scriptOf(action, action.incrementalBuild)]);
  const analyzed = [...scripts].flatMap((sql) =>
    sql ? analyzeStatements({ sql, schemas, defaultProject }) : [],
  );
  const parts = analyzed.map(({ lineage }) => lineage);
  const problems = parts.flatMap((part) => part.problems);
  const tables = (side: 'reads' | 'writes'): string[] =>
    distinct(parts.flatMap((part) => part[side])).filter(isTable);
  return {
    edges: parts.flatMap(({ edges }) =>
      edges.filter(({ from, to }) => isTable(from.table) && isTable(to.table)),
    ),
    reads: tables('reads'),
    writes: tables('writes'),
    outputs: parts[0]?.outputs ?? {},
    problems,
    statements: analyzed.flatMap(({ statements }) => statements),
    hasUnreadSql: problems.some(({ code }) => UNREAD.includes(code)),
    mayHideTables: parts.length === 0 || problems.some(({ code }) => HIDES_TABLES.includes(code)),
  };
}

/** Spelled out, since a pre- or post-operation can be a bare query too. */
function creationOf({ kind, target }: Action): string {
  const object = kind === 'ASSERTION' ? 'VIEW' : kind.endsWith('VIEW') ? kind.replace('_', ' ') : 'TABLE';
  return `CREATE OR REPLACE ${object} \`${target.replace(/[`\\]/g, '\\$&')}\` AS\n`;
}
