import { ascend, descend } from '../common/limits.js';
import type { Query, QueryBody } from '../syntax/ast.js';
import { defineTables } from './ctes.js';
import { traceFrom } from './from.js';
import { Pipe } from './pipes.js';
import type { Relation, Scope } from './scope.js';
import { traceSelect } from './select.js';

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
