import { expect, test } from 'vitest';
import { merge } from '../../src/engine/merge/merge.js';
import { Outcomes } from '../../src/engine/outcomes.js';
import { subjectId } from '../../src/model/ref.js';
import { statement } from '../../src/model/statement.js';
import { join } from '../../src/model/subject.js';
import { definitionOf } from '../support/catalog.js';

test('a drop that counts again starts its grace period, even if the fact that shows it came from a recheck', () => {
  const etl = definitionOf();
  const said = { definition: etl.name };
  const ref = { type: 'dataset', namespace: 'postgres://db:5432', name: 'shop.public.orders' };
  const id = subjectId(ref);
  const readIn = (run, at) => ({ at, run, job: 'reader', completed: true });
  const subject = join(ref, [
    statement({ kind: 'description', ...said, attributes: {} }, readIn('before', 1), readIn('after', 3)),
    statement({ kind: 'drop', ...said }, { at: 2 }),
  ]);
  const failure = statement({ kind: 'failure', ...said, job: 'reader' }, { at: 3, run: 'after' });

  const outcomes = new Outcomes();
  merge(
    [{ cause: { recheck: 'ends' }, facts: [{ id, ref, statements: [failure] }] }],
    new Map([[id, { subject }]]),
    outcomes,
  );
  expect([...outcomes.entries([etl])]).toMatchObject([
    { ...said, entry: { type: 'drop', subject: id, isDropped: true } },
  ]);
});
