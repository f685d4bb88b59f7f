import { getOrAdd } from '../../model/collections.js';
import type { Call, Item, Parameter, Routine } from '../syntax/ast.js';
import { words } from '../syntax/cursor.js';
import { asParameter, evaluate, inOrder } from './expressions.js';
import { columnsOf, field, restOf } from './fields.js';
import { ML_FUNCTIONS } from './ml-functions.js';
import { orReported } from './names.js';
import { traceQuery } from './queries.js';
import { ownColumns, type Relation, relationOf, Scope, UNKNOWN_RELATION } from './scope.js';
import { NONE, union } from './sources.js';
import { allSources, type Column, computed, constant, influenced, UNKNOWN, type Value } from './values.js';

/** These functions return the columns of their input, and others that depend on the model. */
const ANNOTATING = words(`
  ML.PREDICT ML.DETECT_ANOMALIES ML.EXPLAIN_PREDICT ML.GENERATE_TEXT ML.GENERATE_EMBEDDING ML.GENERATE_TEXT_EMBEDDING
  ML.TRANSLATE ML.UNDERSTAND_TEXT AI.GENERATE_TABLE AI.GENERATE_TEXT AI.GENERATE_EMBEDDING`);

/** An argument. A subquery is a table to some functions and a scalar to others. */
interface Argument {
  /** In lower case, if it is passed by name. */
  name?: string;
  value: Value;
  table?: Relation;
  text?: string;
}

/** `piped` is the table before `|> CALL`, which is the first table argument. */
export function tableFunction(call: Call, scope: Scope, piped?: Relation): Relation {
  const { name, at } = call;
  const args = call.args.map((item) => ({ name: item.alias?.toLowerCase(), ...argument(item, scope) }));
  const routine = scope.analysis.routine(call);
  if (routine?.kind === 'tableFunction' && routine.body) {
    const items = piped ? [{ expression: { kind: 'literal', text: '' } } as const, ...call.args] : call.args;
    const given = piped ? [{ value: UNKNOWN, table: piped }, ...args] : args;
    return userFunction(routine, inOrder(routine.parameters, items, given), at, scope);
  }
  const tables = [piped ?? [], args.flatMap(({ table }) => table ?? [])].flat();
  const fromModel = mlFunction(call, tables[0], args, scope);
  if (fromModel) return fromModel;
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

function mlFunction(
  call: Call,
  input: Relation | undefined,
  args: readonly Argument[],
  { analysis }: Scope,
): Relation | undefined {
  const trace = ML_FUNCTIONS.get(call.name);
  const first = call.args[0]?.expression;
  const name = trace && first?.kind === 'model' && analysis.catalog.qualify(first.path);
  if (!name) return undefined;
  const settings = args.slice(1).find(({ table }) => !table)?.value;
  return trace({ model: analysis.model(name), trainedOn: analysis.catalog.row(name), input, settings });
}

function argument({ expression }: Item, scope: Scope): Argument {
  // The settings of an ML function decide which columns it gives.
  if (expression.kind === 'struct')
    return { value: scope.analysis.folding(() => evaluate(expression, scope)) };
  if (expression.kind === 'literal')
    return {
      value: evaluate(expression, scope),
      text: expression.type === 'STRING' ? expression.text : undefined,
    };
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
      return extended({
        name: 'session_range',
        value: computed(
          [
            columnNamed(
              input,
              args.find(({ text }) => text),
            ),
          ],
          'RANGE',
        ),
      });
    case 'VECTOR_SEARCH':
      return vectorSearch(input, second, args);
    default:
      // The model's columns come first and their number is not known, so no column has a known position.
      return ANNOTATING.has(name)
        ? relationOf([restOf(UNKNOWN), ...columnsOf(input.row)], input.filters)
        : undefined;
  }
}

/** The column whose name is the text of an argument. */
function columnNamed({ row }: Relation, argument: Argument | undefined): Value {
  const found = argument?.text ? field(row, argument.text) : UNKNOWN;
  return typeof found === 'string' ? UNKNOWN : found;
}

/** The rows are searched for each row of a second table, or for one `query_value`. */
function vectorSearch(
  base: Relation,
  query: Relation | undefined,
  args: readonly Argument[],
): Relation | undefined {
  const named = (key: string): Argument | undefined => args.find(({ name }) => name === key);
  const texts = args.filter(({ name, text }) => name === undefined && text !== undefined);
  const baseColumn = named('column_to_search') ?? texts[0];
  const queryColumn = named('query_column_to_search') ?? texts[1] ?? baseColumn;
  const single = named('query_value');
  const sought = single?.value ?? (query && columnNamed(query, queryColumn));
  if (!sought || !baseColumn?.text) return undefined;
  const distance = computed([columnNamed(base, baseColumn), sought], 'FLOAT');
  const columns = [
    ...(query && !single ? [{ name: 'query', value: query.row }] : []),
    { name: 'base', value: base.row },
    { name: 'distance', value: distance },
  ];
  return relationOf(
    columns,
    union(allSources(distance, 'JOIN'), union(base.filters, query?.filters ?? NONE)),
  );
}

/** The body sees only the columns that a `TABLE<…>` parameter declares, in that order. */
function asTableParameter(table: Relation, { type }: Parameter, at: number, scope: Scope): Relation {
  if (!type?.fields?.length) return table;
  const columns = type.fields.map(({ name }) => ({
    name,
    value: orReported(field(table.row, name), { text: name, at }, scope),
  }));
  return relationOf(columns, table.filters);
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
    if (table) tables.set(parameter.name.toLowerCase(), asTableParameter(table, parameter, at, inner));
    inner.add([{ name: parameter.name, value: asParameter(value, parameter) }]);
    return analysis.fingerprints.of(table ? influenced(table.row, table.filters) : value);
  });
  return getOrAdd(analysis.tableResults, `${name}(${fingerprints.join()})`, () =>
    body ? analysis.inRoutine(routine, at, () => traceQuery(body, inner)) : UNKNOWN_RELATION,
  );
}
