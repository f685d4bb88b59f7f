/** What a change of a function or procedure does to the SQL that calls it. */
import { tableRef } from '../../model/names/bigquery.js';
import { hasUnreadSql } from '../../sources/dataform/analysis/scripts.js';
import type { RoutineCall } from '../../sql/lineage/inspection.js';
import type { Effects } from './effects.js';
import { placeOf } from './result.js';
import type { Script } from './scripts.js';
import type { State } from './state.js';

interface Definition {
  name: string;
  script: Script;
}

export function findRoutineEffects(base: State, head: State, effects: Effects): void {
  const before = routinesOf(base);
  const after = routinesOf(head);
  const declared = new Set(
    head.side
      .actions()
      .filter(({ kind }) => kind === 'DECLARATION')
      .map(({ target }) => target),
  );
  const isRemoved = ({ name, script }: Definition): boolean => {
    const now = head.traced.get(script.key);
    const isUnread = now ? hasUnreadSql(now.lineage) : head.side.hasErrorIn(script.reader.file);
    return script.isOwn && !isUnread && !declared.has(name);
  };

  for (const [key, { script, calls }] of head.traced) {
    for (const call of calls) {
      const definition = after.get(call.key) ?? before.get(call.key);
      // The routine's own action has only the call, with no arguments, by which its body is checked.
      if (!definition || (script.part !== undefined && definition.script.key === script.reader.reader))
        continue;
      const place = placeOf(tableRef(definition.name));
      const wasWrong = base.traced.get(key)?.calls.some((old) => old.key === call.key && isMiscounted(old));
      if (!after.has(call.key) && isRemoved(definition))
        effects.addBreak(script.reader, place, 'It calls the routine, which is removed.');
      else if (isMiscounted(call) && !wasWrong && definition.script.isOwn) {
        const given = `${call.given} argument${call.given === 1 ? '' : 's'}`;
        effects.addBreak(
          script.reader,
          place,
          `It gives ${given} to the routine, which takes ${call.taken}.`,
        );
      }
    }
  }
}

const isMiscounted = ({ given, taken = given }: RoutineCall): boolean => given !== taken;

/** By the name in upper case, as in a call. */
function routinesOf({ traced }: State): Map<string, Definition> {
  return new Map(
    [...traced.values()].flatMap(({ script, lineage }) =>
      lineage.routines.map((name) => [name.toUpperCase(), { name, script }]),
    ),
  );
}
