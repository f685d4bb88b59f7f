/** What the text of an action tells before it is traced. */
import { distinct } from '../../model/collections.js';
import type { ProjectAction } from '../common/types.js';
import { routineKey } from '../lineage/analysis.js';
import { qualified } from '../lineage/catalog.js';
import type { Names, Path } from '../syntax/ast.js';
import { routineName } from '../syntax/primaries.js';
import { type ParsedScript, parseScript } from '../syntax/scripts.js';

export interface ParsedAction {
  action: ProjectAction;
  scripts: ParsedScript[];
  /** The real tables that it names, sorted. */
  tables: string[];
  /** The routines that it defines for other actions too, each with its `routineKey`. */
  routines: (Names['routines'][number] & { key: string })[];
  /** The names of tables and the keys of routines. `uses` may hold paths to arrays too. Tracing adds to both. */
  creates: Set<string>;
  uses: Set<string>;
  /** It alters the columns of a table that it does not create. */
  altersOthers: boolean;
}

export function parseAction(action: ProjectAction): ParsedAction {
  const { defaultProject } = action;
  const scripts = [...new Set(action.scripts)].map(parseScript);
  const names = scripts.map((script) => script.names);
  const inFull = (paths: readonly Path[]): string[] =>
    paths.flatMap((path) =>
      /^_SESSION\b/i.test(path.parts[0] ?? '') ? [] : (qualified(path, defaultProject) ?? []),
    );

  const created = inFull(names.flatMap((one) => one.created));
  const altered = inFull(names.flatMap((one) => one.altered));
  const routines = names
    .flatMap((one) => one.routines)
    .filter(({ routine }) => routine.name.includes('.'))
    .map((definition) => ({ ...definition, key: routineKey(definition.routine.name, defaultProject) }));
  const called = names
    .flatMap((one) => one.called)
    .map((path) => routineKey(routineName(path), defaultProject));
  const named = names.flatMap(({ tables, aliases }) =>
    tables.filter((path) => !startsWithAlias(path, aliases)),
  );
  return {
    action,
    scripts,
    tables: distinct([...created, ...altered, ...inFull(named)]),
    routines,
    creates: new Set([...created, ...routines.map(({ key }) => key)]),
    uses: new Set([...inFull(names.flatMap((one) => one.tables)), ...altered, ...called]),
    altersOthers: altered.some((table) => !created.includes(table)),
  };
}

/** `FROM orders AS o, o.items` names an array, though it looks like a dataset and a table. */
function startsWithAlias({ parts: [first = '', ...others] }: Path, aliases: ReadonlySet<string>): boolean {
  const key = first.toLowerCase();
  return others.length > 0 && aliases.has(key) && others.at(-1)?.toLowerCase() !== key;
}
