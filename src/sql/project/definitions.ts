/** The routines, tables and models that the actions of a project define, as the other actions see them. */
import { getOrAdd } from '../../model/collections.js';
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

/** What the actions so far have built, by name: the columns of tables, or models. */
export class Built<Thing> {
  private readonly byName = new Map<string, Map<Environment, Thing | undefined>>();

  /** `thing` is undefined if it is built but not known well enough. */
  set(name: string, environment: Environment, thing: Thing | undefined): void {
    getOrAdd(this.byName, name, () => new Map()).set(environment, thing);
  }

  find(name: string, environment: Environment): Thing | undefined {
    const built = this.byName.get(name);
    return built?.has(environment) ? built.get(environment) : built?.values().next().value;
  }
}
