import {
  asserted,
  columnLineage,
  documented,
  file,
  from,
  runEvent,
  schema,
  table,
} from '../../support/events.js';

export const QUALITY = { quality: { enabled: true } };
const orders = table('orders', {
  ...documented('By the event'),
  ...schema({ name: 'id', description: 'The key' }, 'total'),
});
export const EVENTS = [0, 1].map((at) =>
  runEvent({
    at,
    facets: { sql: { query: 'select total' } },
    inputs: [asserted(orders, { 'unique id': at === 0 }), file('rates')],
    outputs: [table('daily', columnLineage({ revenue: [from(orders, 'total')] }))],
  }),
);
export const ORDERS = { 'public.orders': { physicalFields: [{ name: 'id', type: 'int8' }] } };
