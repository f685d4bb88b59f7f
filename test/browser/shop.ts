import { columnLineage, dataset, documented, from, runEvent, schema, table } from '../support/events.js';
import { HTML_NAME } from './support.js';

export const SPARK = 'https://example.com/spark/1.30.0';
export const DBT = 'https://example.com/dbt/1.9.0';

const orders = table('orders', schema('id:int', 'total:numeric', 'status:text'));
const paid = table('paid_orders', {
  ...schema('id:int', 'total:numeric'),
  ...columnLineage({ id: [from(orders, 'id')], total: [from(orders, 'total')] }),
});
const revenue = table('revenue', {
  ...schema('amount:numeric'),
  ...columnLineage({ amount: [from(paid, 'total', 'DIRECT AGGREGATION')] }),
});
const odd = table(HTML_NAME, { ...schema(HTML_NAME), ...documented(HTML_NAME) });

export function cleaning(at, rowCount) {
  const outputs = [{ ...paid, outputFacets: { outputStatistics: { rowCount } } }];
  return { ...runEvent({ job: 'clean', at, inputs: [orders], outputs }), producer: SPARK };
}

const writingOdd = (event) => ({
  ...runEvent({ job: `write ${HTML_NAME}`, run: 'first', outputs: [odd], ...event }),
  producer: HTML_NAME,
});

export const SHOP = [
  cleaning(0, 1200),
  { ...runEvent({ job: 'sum', inputs: [table('paid_orders')], outputs: [revenue] }), producer: DBT },
  writingOdd({ type: 'START' }),
  writingOdd({ type: 'FAIL', at: 2, runFacets: { errorMessage: { message: HTML_NAME } } }),
  runEvent({ job: 'index', outputs: [dataset('elasticsearch://search:9200', 'products')] }),
];
