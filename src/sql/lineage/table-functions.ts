import { getOrAdd } from '../../model/collections.js';
import type { Call, Item, Routine } from '../syntax/ast.js';
import { words } from '../syntax/cursor.js';
import { asParameter, evaluate, inOrder } from './expressions.js';
import { columnsOf, field, restOf } from './fields.js';
import { predicted } from './models.js';
import { traceQuery } from './queries.js';
import { ownColumns, type Relation, relationOf, Scope, UNKNOWN_RELATION } from './scope.js';
import { union, unionOf } from './sources.js';
import { allSources, type Column, computed, constant, influenced, UNKNOWN, type Value } from './values.js';

/** These functions return the columns of their input, and others that depend on the model. */
const ANNOTATING = words(`
  ML.PREDICT ML.DETECT_ANOMALIES ML.EXPLAIN_PREDICT ML.GENERATE_TEXT ML.GENERATE_EMBEDDING ML.GENERATE_TEXT_EMBEDDING
  ML.TRANSLATE ML.UNDERSTAND_TEXT AI.GENERATE_TABLE AI.GENERATE_TEXT AI.GENERATE_EMBEDDING`);

/** An argument. A subquery is a table to some functions and a scalar to others. */
interface Argument {
  value: Value;
  table?: Relation;
  text?: string;
}

/** `piped` is the table before `|> CALL`, which is the first table argument. */
export function tableFunction(call: Call, scope: Scope, piped?: Relation): Relation {
  const { name, at } = call;
  const args = call.args.map((item) => argument(item, scope));
  const routine = scope.analysis.routine(call);
  if (routine?.kind === 'tableFunction' && routine.body) {
    const items = piped ? [{ expression: { kind: 'literal', text: '' } } as const, ...call.args] : call.args;
    const given = piped ? [{ value: UNKNOWN, table: piped }, ...args] : args;
    return userFunction(routine, inOrder(routine.parameters, items, given), at, scope);
  }
  const tables = [piped ?? [], args.flatMap(({ table }) => table ?? [])].flat();
  const first = call.args[0]?.expression;
  const model = name === 'ML.PREDICT' && first?.kind === 'model' && scope.analysis.model(first.path);
  const prediction = model && tables[0] && predicted(model, tables[0]);
  if (prediction) return prediction;
  const relation = builtIn(name, tables, args);
  if (relation && !ANNOTATING.has(name)) return relation;
  const message = relation
    ? `The columns that ${name} adds cannot be traced`
    : `The body of ${call.written} is not known`;
  // BigQuery's own functions read only the models and tables that they are given.
  if (/^(?:ML|AI)\./.test(name)) scope.analysis.problems.report('OPAQUE_ROUTINE', at, message);
  else scope.analysis.reportHidden(name === 'EXTERNAL_QUERY' ? 'DYNAMIC_SQL' : 'OPAQUE_ROUTINE', at, message);
  return relation ?? UNKNOWN_RELATION;
}

function argument({ expression }: Item, scope: Scope): Argument {
  if (expression.kind === 'literal') return { value: evaluate(expression, scope), text: expression.text };
  if (expression.kind !== 'subquery' || expression.form !== 'scalar')
    return { value: evaluate(expression, scope) };
  const table = traceQuery(expression.query, scope);
  const [first] = ownColumns(table);
  return { value: influenced(first && !first.rest ? first.value : UNKNOWN, table.filters), table };
}

function builtIn(
  name: string,
  [input, second]: readonly Relation[],
  args: readonly Argument[],
): Relation | undefined {
  if (!input) return undefined;
  const extended = (...added: Column[]): Relation =>
    relationOf([...columnsOf(input.row), ...added], input.filters);
  /** The column that the argument at this position names. */
  const namedBy = (position: number, { row } = input): Value => {
    const found = field(row, args.at(position)?.text ?? '');
    return typeof found === 'string' || !args.at(position)?.text ? UNKNOWN : found;
  };
  const firstText = args.findIndex(({ text }) => text !== undefined);
  switch (name) {
    case 'APPENDS':
    case 'CHANGES':
      return extended(
        { name: '_CHANGE_TYPE', value: constant('STRING') },
        { name: '_CHANGE_TIMESTAMP', value: constant('TIMESTAMP') },
      );
    case 'GAP_FILL':
      return input;
    case 'RANGE_SESSIONIZE':
      return extended({ name: 'session_range', value: computed([namedBy(firstText)], 'RANGE') });
    case 'VECTOR_SEARCH': {
      if (!second) return undefined;
      const queryColumn = args.findIndex(({ table }) => table === second) + 1;
      const [based, named] = [namedBy(firstText), namedBy(queryColumn, second)];
      const distance = computed([based, named === UNKNOWN ? namedBy(firstText, second) : named], 'FLOAT');
      const columns = [
        { name: 'query', value: second.row },
        { name: 'base', value: input.row },
        { name: 'distance', value: distance },
      ];
      return relationOf(
        columns,
        union(
          allSources(distance, 'JOIN'),
          unionOf([input, second], ({ filters }) => filters),
        ),
      );
    }
    default:
      // The model's columns come first and their number is not known, so no column has a known position.
      return ANNOTATING.has(name)
        ? relationOf([restOf(UNKNOWN), ...columnsOf(input.row)], input.filters)
        : undefined;
  }
}

/** As for a scalar function, the body is traced once for each distinct list of arguments. */
function userFunction(
  routine: Extract<Routine, { kind: 'tableFunction' }>,
  args: readonly (Argument | undefined)[],
  at: number,
  { analysis }: Scope,
): Relation {
  const { name, parameters, body } = routine;
  const inner = new Scope(analysis);
  inner.holdsParameters = true;
  const tables = (inner.tables = new Map<string, Relation>());
  const fingerprints = parameters.map((parameter, position) => {
    const { value = UNKNOWN, table } = args[position] ?? {};
    if (table) tables.set(parameter.name.toLowerCase(), table);
    inner.add([{ name: parameter.name, value: asParameter(value, parameter) }]);
    return analysis.fingerprints.of(table ? influenced(table.row, table.filters) : value);
  });
  return getOrAdd(analysis.tableResults, `${name}(${fingerprints.join()})`, () =>
    body ? analysis.inRoutine(routine, at, () => traceQuery(body, inner)) : UNKNOWN_RELATION,
  );
}
