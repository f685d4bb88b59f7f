/** All the SQL that may need a column: of actions, of their settings and routines, and of jobs that have sent theirs. */
import { distinct } from '../../model/collections.js';
import { isTable, partsOf } from '../../model/names/bigquery.js';
import { refKey } from '../../model/ref.js';
import type { Action } from '../../sources/dataform/analysis/action.js';
import type { Compilation } from '../../sources/dataform/analysis/reading.js';
import { projectActionOf } from '../../sources/dataform/analysis/scripts.js';
import type { ProjectAction } from '../../sql/common/types.js';
import { Lexer } from '../../sql/syntax/lexer.js';
import { parseScript } from '../../sql/syntax/scripts.js';
import type { Reader } from './result.js';
import type { Job } from './side.js';

export interface Script extends ProjectAction {
  /** The same in the base and in the head. */
  key: string;
  reader: Reader;
  /** Which part of the action it is, such as `partitionBy`, unless it is the action's own SQL. */
  part?: string;
  action?: Action;
  /** It is of the base or the head, and not of the estate around them. */
  isOwn: boolean;
}

const quoted = (name: string): string => `\`${name.replace(/[`\\]/g, '\\$&')}\``;

export function scriptsOfProject(compilation: Compilation, isOwn: boolean): Script[] {
  const disabled = new Set(compilation.actions.filter((one) => one.disabled).map(({ target }) => target));
  const running = compilation.actions.filter(
    ({ target, parent }) => !disabled.has(parent ?? target) && !disabled.has(target),
  );
  return running.flatMap((action) => {
    const { kind, target, filePath } = action;
    const reader: Reader = {
      reader: target,
      readerType: kind === 'ASSERTION' ? kind : 'ACTION',
      file: filePath,
    };
    const common = { reader, isOwn, environment: isOwn ? 'own' : 'estate' };
    // Whatever an incremental table has stored, a column that its query no longer gives is removed.
    const own = {
      ...projectActionOf(action, compilation),
      ...common,
      key: target,
      action,
      isIncremental: false,
    };
    const parts = [...settingsOf(action), ...definitionsIn(own.scripts)].map(([part, sql]) => ({
      ...common,
      key: `${target} ${part}`,
      target: `${target} ${part}`,
      part,
      scripts: [sql],
      defaultProject: compilation.defaultProject,
      dependencies: [target],
    }));
    return [own, ...parts];
  });
}

/** A query for each setting that names columns of the action's own table. */
function settingsOf({
  target,
  descriptor: { partitionBy, clusterBy, uniqueKey },
}: Action): [string, string][] {
  const settings = { partitionBy, clusterBy: clusterBy?.join(', '), uniqueKey: uniqueKey?.join(', ') };
  return Object.entries(settings).flatMap(([name, columns]) =>
    columns ? [[name, `SELECT ${columns}\nFROM ${quoted(target)}`] as [string, string]] : [],
  );
}

/**
 * A query for what the action's statements define and do not run: the columns of keys, indexes and policies, and the
 * bodies of routines, whose callers may be outside the project.
 */
function definitionsIn(scripts: readonly string[]): [string, string][] {
  const names = scripts.map((script) => parseScript(script).names);
  const calls = names
    .flatMap(({ routines }) => routines)
    .filter(({ routine }) => routine.name.includes('.'))
    .map(({ routine: { kind, path } }): [string, string] => {
      const name = path.parts.join('.');
      const verb = { procedure: 'CALL', function: 'SELECT', tableFunction: 'SELECT 1 FROM' }[kind];
      return [`routine ${partsOf(name).name}`, `${verb} ${quoted(name)}()`];
    });
  const queries = names
    .flatMap(({ settings }) => settings)
    .map(({ table, sql }) => `SELECT ${sql}\nFROM ${quoted(table.parts.join('.'))}`);
  return queries.length > 0 ? [...calls, ['DDL', queries.join(';\n')]] : calls;
}

/** The SQL of a job that reads from BigQuery. A short name in it is taken for that of one of its inputs. */
export function scriptOfJob({ ref, reader, inputs, outputs, sql }: Job, isOwn: boolean): Script | undefined {
  const read = Array.from(inputs.values(), ({ table }) => table)
    .filter(({ namespace, name }) => namespace === 'bigquery' && isTable(name))
    .map(({ name }) => partsOf(name));
  const [first] = read;
  if (sql === undefined || !first) return undefined;
  const hasOneDataset = distinct(read.map(({ dataset }) => dataset)).length === 1;
  const [output, otherOutput] = outputs;
  const isBareQuery = ['SELECT', 'WITH', 'FROM', '('].includes(new Lexer(sql).next().key);
  const builds = isBareQuery && output?.namespace === 'bigquery' && !otherOutput;
  const lines = [
    hasOneDataset ? `SET @@dataset_id = ${JSON.stringify(first.dataset)};` : '',
    builds ? `CREATE OR REPLACE TABLE ${quoted(output.name)} AS` : '',
    sql,
  ];
  const key = refKey(ref);
  const environment = isOwn ? 'own' : 'estate';
  return {
    key,
    target: key,
    reader,
    isOwn,
    environment,
    scripts: [lines.join('\n')],
    defaultProject: first.project,
  };
}
