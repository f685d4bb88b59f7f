/** Producers whose names change in every run. Each gives the event of one run. */
import { columnLineage, from, runEvent, schema, table } from './events.js';

const copying = (input, output, column) => ({
  inputs: [table(input, schema('id', column))],
  outputs: [
    table(output, { ...schema('id', column), ...columnLineage({ [column]: [from(table(input), column)] }) }),
  ],
});

export const CHANGING = {
  input: (at, name) => runEvent({ at, ...copying(`in_${name}`, 'orders', 'total') }),
  output: (at, name) => runEvent({ at, ...copying('orders', `out_${name}`, 'total') }),
  column: (at, name) => runEvent({ at, ...copying('staged', 'orders', `metric_${name}`) }),
};
