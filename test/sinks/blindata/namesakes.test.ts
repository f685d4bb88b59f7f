import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Namesakes } from '../../../src/sinks/blindata/write/entity-index.js';

const aListed = fc.record({
  uuid: fc.constantFrom('1', '2', '3'),
  schema: fc.constantFrom('sales', '"é"'),
  name: fc.constantFrom('orders', 'ORDERS', 'visits'),
  isOurs: fc.boolean(),
});

test('the entities of a name are those that a plain list would hold', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(aListed, fc.boolean()), { maxLength: 20 }), (steps) => {
      const namesakes = new Namesakes();
      let list = [];
      for (const [listed, isAdded] of steps) {
        const isNamesake = ({ name }) => name.toLowerCase() === listed.name.toLowerCase();
        list = list.filter((one) => !(isNamesake(one) && one.uuid === listed.uuid));
        if (isAdded) list.push(listed);
        if (isAdded) namesakes.add(listed);
        else namesakes.delete(listed);
        expect(new Set(namesakes.of(listed.name))).toEqual(new Set(list.filter(isNamesake)));
      }
    }),
    { seed: 9 },
  );
});
