const PROJECT = 'bench-project';

const COLUMNS = ['id', 'day', 'shop', 'customer', 'state', 'net', 'tax', 'total'];
const targetOf = (schema, name) => ({ database: PROJECT, schema, name });
const nameOf = ({ database, schema, name }) => `${database}.${schema}.${name}`;

/**
 * A compiled graph of that many actions: a tenth declarations, a fifth assertions, a tenth scripts, and tables
 * that each join the one before them with a source. BigQuery has the sources and every other table.
 */
export function projectOf(actions) {
  const graph = {
    projectConfig: { defaultDatabase: PROJECT },
    declarations: [],
    tables: [],
    operations: [],
    assertions: [],
  };
  const inBigQuery = [];
  let [source, last] = [];
  for (let index = 0; index < actions; index += 1) {
    const target = targetOf(`area_${Math.floor(index / 100)}`, `step_${index}`);
    const place = index % 10;
    if (place === 0) {
      graph.declarations.push({ target });
      inBigQuery.push((source = nameOf(target)));
      last ??= source;
    } else if (place <= 6) {
      const query = `SELECT a.* EXCEPT (total), a.net + b.tax AS total FROM \`${last}\` a JOIN \`${source}\` b USING (id)`;
      graph.tables.push({
        target,
        enumType: 'TABLE',
        query,
        actionDescriptor: { description: `Step ${index}` },
      });
      last = nameOf(target);
      if (place % 2 === 0) inBigQuery.push(last);
    } else if (place === 7) {
      const queries = [`UPDATE \`${last}\` a SET state = b.state FROM \`${source}\` b WHERE a.id = b.id`];
      graph.operations.push({ target, queries });
    } else {
      graph.assertions.push({ target, query: `SELECT id FROM \`${last}\` WHERE ${COLUMNS[place - 3]} < 0` });
    }
  }
  return { graph, tables: inBigQuery.map((name) => [name, { fields: COLUMNS }]) };
}
