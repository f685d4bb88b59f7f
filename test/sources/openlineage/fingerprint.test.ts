import { expect, test } from 'vitest';
import { readEvent } from '../../../src/sources/openlineage/events/event.js';
import { fingerprintOf } from '../../../src/sources/openlineage/events/fingerprint.js';
import { plain } from '../../support/catalog.js';
import { runEvent } from '../../support/events.js';

const fingerprint = (event) => fingerprintOf(readEvent(plain(event)));

test('a failure, and each error that it gives, has a fingerprint of its own', () => {
  const events = [
    ...['COMPLETE', 'FAIL', 'ABORT'].map((type) => runEvent({ type })),
    runEvent({ type: 'FAIL', runFacets: { errorMessage: { message: 'No space left' } } }),
    runEvent({ runFacets: { extractionError: { failedTasks: 1 } } }),
  ];
  expect(new Set(events.map(fingerprint)).size).toBe(events.length);
});
