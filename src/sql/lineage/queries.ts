import { ascend, descend, spend } from '../common/limits.js';
import type { Query, QueryBody, With } from '../syntax/ast.js';
import { traceFrom } from './from.js';
import { Pipe } from './pipes.js';
import { type Relation, type Scope, UNKNOWN_RELATION } from './scope.js';
import { traceSelect } from './select.js';
import { influenced } from './values.js';

/** `outer` is what a correlated subquery sees. With `rowsOnly`, as in EXISTS, the columns do not matter. */
export function traceQuery(query: Query, outer: Scope, rowsOnly = false): Relation {
  descend();
  const { body, steps } = query;
  const isPlain = steps.length === 0;
  const frame = query.with || !isPlain ? outer.child() : outer;
  if (query.with) defineTables(query.with, frame);
  let relation: Relation;
  if (isPlain) relation = traceBody(body, frame, rowsOnly);
  else {
    const input = body.kind === 'from' ? traceFrom(body.from, frame) : traceBody(body, frame, rowsOnly);
    relation = new Pipe(input, frame).through(steps);
  }
  ascend();
  return relation;
}

export function traceBody(body: QueryBody, outer: Scope, rowsOnly = false): Relation {
  if (body.kind === 'select') return traceSelect(body, outer, rowsOnly);
  if (body.kind === 'query') return traceQuery(body, outer, rowsOnly);
  return new Pipe(traceFrom(body.from, outer), outer).through([]);
}

type Cte = With['tables'][number];

export function defineTables({ isRecursive, tables }: With, frame: Scope): void {
  const defined = (frame.tables ??= new Map<string, Relation>());
  if (!isRecursive) {
    for (const { name, query } of tables) defined.set(name.toLowerCase(), traceQuery(query, frame));
    return;
  }
  // All names are defined first, so that none is taken for a real table, even in a cycle that BigQuery would refuse.
  for (const { name } of tables) defined.set(name.toLowerCase(), UNKNOWN_RELATION);
  for (const { name, query, mentions } of inOrderOfUse(tables)) {
    const key = name.toLowerCase();
    const refersToItself = mentions.includes(key);
    let relation = traceQuery(refersToItself ? baseTerm(query) : query, frame);
    defined.set(key, relation);
    const fingerprint = (): number =>
      frame.analysis.fingerprints.of(influenced(relation.row, relation.filters));
    const seen = new Set<number>();
    while (refersToItself && !seen.has(fingerprint())) {
      seen.add(fingerprint());
      defined.set(key, (relation = traceQuery(query, frame)));
    }
  }
}

/** The query without the last operand of its UNION, where the recursion is. */
function baseTerm(query: Query): Query {
  const last = query.steps.findLastIndex(({ kind }) => kind === 'set');
  if (last >= 0) return { ...query, steps: query.steps.slice(0, last) };
  return query.body.kind === 'query' ? { ...query, body: baseTerm(query.body) } : query;
}

/** Under WITH RECURSIVE, a CTE may use one that comes after it. */
function inOrderOfUse(tables: readonly Cte[]): Set<Cte> {
  const unvisited = new Map(tables.map((table) => [table.name.toLowerCase(), table]));
  const ordered = new Set<Cte>();
  const pending = tables.toReversed().map((table) => ({ table, isExpanded: false }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { table, isExpanded } = next;
    if (isExpanded) ordered.add(table);
    else if (unvisited.delete(table.name.toLowerCase())) {
      pending.push({ table, isExpanded: true });
      spend(table.mentions.length);
      for (const mention of table.mentions) {
        const used = unvisited.get(mention);
        if (used) pending.push({ table: used, isExpanded: false });
      }
    }
  }
  return ordered;
}
