/** The routines and tables that the actions of a project define, as the other actions see them. */
import { getOrAdd } from '../../model/collections.js';
import type { Field } from '../common/types.js';
import type { Routine } from '../syntax/ast.js';
import type { ParsedAction } from './parsed-action.js';

type Environment = string | undefined;

export class Routines {
  private readonly byKey = new Map<
    string,
    (ParsedAction['routines'][number] & { environment: Environment })[]
  >();

  constructor(actions: readonly ParsedAction[]) {
    for (const { action, routines } of actions)
      for (const definition of routines)
        getOrAdd(this.byKey, definition.key, () => []).push({
          ...definition,
          environment: action.environment,
        });
  }

  /** If the definitions differ, which one a call meets depends on the order of the runs, so none is used. */
  find(key: string, environment: Environment): Routine | 'unusable' | undefined {
    const all = this.byKey.get(key) ?? [];
    const own = all.filter((definition) => definition.environment === environment);
    const [first, ...others] = own.length > 0 ? own : all;
    if (!first) return undefined;
    return first.routine.isIncomplete || others.some(({ text }) => text !== first.text)
      ? 'unusable'
      : first.routine;
  }
}

/** The columns of the tables that the actions so far have created or altered. */
export class BuiltTables {
  private readonly byTable = new Map<string, Map<Environment, readonly Field[] | undefined>>();

  /** `fields` is undefined if the columns are not all known. */
  set(table: string, environment: Environment, fields: readonly Field[] | undefined): void {
    getOrAdd(this.byTable, table, () => new Map()).set(environment, fields);
  }

  find(table: string, environment: Environment): readonly Field[] | undefined {
    const built = this.byTable.get(table);
    return built?.has(environment) ? built.get(environment) : built?.values().next().value;
  }
}
