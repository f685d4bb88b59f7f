/** The newest statement of an attribute wins, so seeing a statement again matters only if a newer one contradicts it. */
import { getOrAdd, groupBy } from '../collections.js';
import { lowerCaseName } from '../columns.js';
import type { Failures } from '../failures.js';
import { refKey } from '../ref.js';
import { type Content, lastSeen, type Statement } from '../statement.js';
import type { EventTime } from '../time.js';

/** The statements that agree with all that was seen at or after their own last run that did not fail. */
export function uncontradicted(statements: readonly Statement[], failures: Failures): Set<Statement> {
  const stated = statements.map((one) => ({ one, values: [...valuesOf(one.content)] }));
  const lastSeenByValue = new Map<string, Map<string, EventTime>>();
  for (const { one, values } of stated) {
    const at = lastSeen(one);
    for (const [attribute, value] of values) {
      const times = getOrAdd(lastSeenByValue, attribute, () => new Map<string, EventTime>());
      times.set(value, Math.max(at, times.get(value) ?? at));
    }
  }
  const agreeing = stated.filter(({ one, values }) => {
    const at = lastSeen({ ...one, seen: failures.without(one) });
    return values.every(([attribute, value]) =>
      [...(lastSeenByValue.get(attribute) ?? [])].every(([other, time]) => other === value || time < at),
    );
  });
  return new Set(agreeing.map(({ one }) => one));
}

function* valuesOf(content: Content): Generator<[attribute: string, value: string]> {
  if (content.kind === 'link') yield [`link ${refKey(content.path)}`, JSON.stringify(content.table)];
  if (content.kind !== 'description') return;
  const { columns, ...attributes } = content.attributes;
  for (const [key, value] of Object.entries(attributes))
    if (value !== undefined) yield [key, JSON.stringify(value)];
  for (const [folded, twins] of groupBy(columns ?? [], lowerCaseName)) {
    yield [`spelling ${folded}`, twins.map(({ name }) => name).join()];
    for (const { name, type, description } of twins) {
      if (type !== undefined) yield [`type ${name}`, type];
      if (description !== undefined) yield [`description ${name}`, description];
    }
  }
}
