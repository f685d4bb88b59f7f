/** Edits of a compiled graph. They work on tokens, so that none depends on the analysis that they are to test. */
import { Lexer } from '../../dist/sql/syntax/lexer.js';

export const nameOf = ({ target }) => `${target.schema}.${target.name}`;
export const actionsOf = ({ tables = [], operations = [], assertions = [] }) => [
  ...tables,
  ...operations,
  ...assertions,
];
export const word = (name, flags = 'i') => new RegExp(`\\b${name}\\b`, flags);

const SQL_KEYS = [
  'query',
  'incrementalQuery',
  'queries',
  'preOps',
  'postOps',
  'incrementalPreOps',
  'incrementalPostOps',
];

/** All that an action runs, and its settings that name columns. */
export function textOf(action) {
  const { partitionBy, clusterBy } = action.bigquery ?? {};
  const settings = Object.entries({ partitionBy, clusterBy, uniqueKey: action.uniqueKey })
    .filter(([, value]) => value?.length)
    .map(([name, value]) => `${name}: ${value}`);
  return [...SQL_KEYS.flatMap((key) => action[key] ?? []), ...settings].join('\n');
}

function tokensOf(sql) {
  const lexer = new Lexer(sql);
  const tokens = [];
  let depth = 0;
  for (let token = lexer.next(); token.kind !== 'end'; token = lexer.next()) {
    if (token.key === ')' || token.key === ']') depth--;
    tokens.push({ ...token, depth });
    if (token.key === '(' || token.key === '[') depth++;
  }
  return tokens;
}

/** The query with its last select list changed. Undefined if the list cannot safely be changed by itself. */
function withSelectList(sql, change) {
  const outer = tokensOf(sql).filter(({ depth }) => depth === 0);
  const selects = outer.filter(({ key }) => key === 'SELECT');
  const start =
    outer.indexOf(selects[0]) + (outer[outer.indexOf(selects[0]) + 1]?.key === 'DISTINCT' ? 2 : 1);
  const end = outer.findIndex(
    ({ key }, index) => index > start && key === 'FROM' && outer[index - 1].key !== 'DISTINCT',
  );
  const list = outer.slice(start, end);
  const keys = outer.slice(end).filter((_, index, rest) => ['BY', ','].includes(rest[index - 1]?.key));
  const hasTypeList = list.some(
    ({ key }, index) => key === '<' && ['STRUCT', 'ARRAY'].includes(list[index - 1]?.key),
  );
  if (selects.length !== 1 || end < 0 || hasTypeList || keys.some(({ kind }) => kind === 'number'))
    return undefined;

  const items = [[]];
  for (const token of list) {
    if (token.key === ',') items.push([]);
    else items.at(-1).push(token);
  }
  const changed = change(
    items
      .filter((tokens) => tokens.length > 0)
      .map((tokens) => ({
        text: sql.slice(tokens[0].start, tokens.at(-1).end),
        name: tokens.at(-1).text.toLowerCase(),
      })),
    keys.map(({ text }) => text.toLowerCase()),
  );
  return (
    changed &&
    `${sql.slice(0, list[0].start)}${changed.map(({ text }) => text).join(',\n')}\n${sql.slice(outer[end].start)}`
  );
}

function editQueries(table, edit) {
  for (const key of ['query', 'incrementalQuery']) if (table[key]) table[key] = edit(table[key]);
}

const wrapped = (list, sql) => `SELECT ${list} FROM (\n${sql}\n)`;

/** Deletes the column from the select list, or else leaves it out with EXCEPT. */
export function removeColumn(table, column) {
  const key = column.toLowerCase();
  const without = (items, keys) =>
    items.some(({ name }) => name === key) && !keys.includes(key)
      ? items.filter(({ name }) => name !== key)
      : undefined;
  editQueries(table, (sql) => withSelectList(sql, without) ?? wrapped(`* EXCEPT (\`${column}\`)`, sql));
}

function withTokens(sql, change) {
  const tokens = tokensOf(sql);
  return tokens
    .map((token, index) =>
      change(token, sql.slice(token.start, token.end), sql.slice(tokens[index - 1]?.end ?? 0, token.start)),
    )
    .join('');
}

const KEYWORDS = [
  'SELECT',
  'FROM',
  'WHERE',
  'AS',
  'JOIN',
  'ON',
  'AND',
  'GROUP',
  'BY',
  'CASE',
  'WHEN',
  'THEN',
  'END',
];

/** Each takes a table and the graph that it is in, and returns false if it does not apply to that table. */
export const HARMLESS = {
  'add comments': (table) =>
    editQueries(table, (sql) => `-- SELECT gone FROM nowhere\n${sql}\n/* The end. */`),
  'put on one line': (table) =>
    editQueries(table, (sql) => withTokens(sql, (_, text, space) => (space ? ' ' : '') + text)),
  'change the case of keywords': (table) =>
    editQueries(table, (sql) =>
      withTokens(sql, ({ key }, text, space) => space + (KEYWORDS.includes(key) ? text.toLowerCase() : text)),
    ),
  'add a column': (table) => editQueries(table, (sql) => wrapped('*, CURRENT_DATE() AS added_on', sql)),
  'add a filter': (table) => editQueries(table, (sql) => `${wrapped('*', sql)} WHERE RAND() < 2`),
  'move into a CTE': (table) =>
    editQueries(table, (sql) => `WITH moved AS (\n${sql}\n)\nSELECT moved.* FROM moved`),
  'reorder the columns': (table) =>
    withSelectList(table.query, (items) => (items.length > 1 ? items : undefined)) !== undefined &&
    editQueries(table, (sql) => withSelectList(sql, (items) => items.toReversed()) ?? sql),
  'change the kind, tags and description': (table) => {
    if (table.type === 'incremental' || table.bigquery) return false;
    const type = table.type === 'view' ? 'table' : 'view';
    Object.assign(table, {
      type,
      enumType: type.toUpperCase(),
      tags: ['new'],
      actionDescriptor: { description: 'New.' },
    });
  },
  'add a reader': (table, graph) => {
    const query = `SELECT * FROM \`${table.target.database}.${nameOf(table)}\``;
    graph.tables.push({ type: 'view', target: { ...table.target, name: 'new_reader' }, query });
  },
  'rename a column, and mend its readers': (table, graph, columns) => {
    // A name that the query has only once is its own, and no source's.
    const isAlias = (name) =>
      word(`AS\\s+${name}`).test(table.query) && table.query.match(word(name, 'gi')).length === 1;
    const isRead = (name) =>
      actionsOf(graph).some(
        (one) => one !== table && word(table.target.name).test(textOf(one)) && word(name).test(textOf(one)),
      );
    const column = columns.find((name) => name.includes('_') && isAlias(name) && isRead(name));
    if (!column) return false;
    for (const action of actionsOf(graph))
      for (const key of [...SQL_KEYS, 'bigquery', 'uniqueKey'].filter((one) => action[one]))
        action[key] = JSON.parse(JSON.stringify(action[key]), (_, value) =>
          typeof value === 'string' ? value.replace(word(column, 'gi'), `${column}_renamed`) : value,
        );
  },
};
