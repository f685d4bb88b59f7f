import { Intake } from '../../src/engine/intake.js';
import { merge } from '../../src/engine/merge/merge.js';
import { Outcomes } from '../../src/engine/outcomes.js';
import { viewRulesOf } from '../../src/engine/view.js';
import { Historian, jobIdsOf } from '../../src/model/history/history.js';
import { Normalizer } from '../../src/sources/openlineage/events/normalize.js';
import { definitionOf } from './catalog.js';
import { bytesOf, minute } from './events.js';

export const definition = definitionOf();

/** The subjects by their ids, once normalize and merge have taken each of the batches in turn. */
export function subjectsAfter(batches, subjects = new Map()) {
  const normalizer = new Normalizer(definition);
  for (const batch of batches) {
    const intake = new Intake(definition, 'test');
    for (const [offset, event] of batch.entries())
      intake.add(
        offset,
        undefined,
        normalizer.judge({ bytes: bytesOf(event), sentAt: Date.now() }, [definition]),
      );
    for (let deliveries = intake.deliveries(); deliveries.length > 0;) {
      const { updates, followUps } = merge(deliveries, subjects, new Outcomes());
      for (const update of updates) subjects.set(update.id, update);
      deliveries = followUps;
    }
  }
  return subjects;
}

export const oneByOne = (events) => events.map((event) => [event]);

export const shortName = ({ name }) => name.split('.').at(-1);

export const tableIn = (subjects, name) =>
  [...subjects.values()].find(({ subject: { ref } }) => ref.type === 'dataset' && shortName(ref) === name)
    ?.subject;

export function historyIn(subjects, name, definitions = [definition]) {
  const table = tableIn(subjects, name);
  const jobs = jobIdsOf(table).flatMap((id) => subjects.get(id)?.subject ?? []);
  return new Historian(definitions.map(viewRulesOf)).historyOf(table, jobs);
}

/** The time as the event builders take it. */
export const minuteOf = (at) => (at / 1000 - Date.parse(minute(0))) / 60_000;

/** The changes, oldest first, as `minute CHANGE detail by job`. */
export function linesOf({ changes }) {
  return changes
    .toSorted((a, b) => a.at - b.at)
    .map(({ at, change, field, from, to, source, sourceField, job }) => {
      const origin = source && [shortName(source), sourceField].filter(Boolean).join('.');
      const move = from && to && `${from}>${to}`;
      return [minuteOf(at), change, field, origin, move, job && `by ${shortName(job)}`]
        .filter((part) => part !== undefined)
        .join(' ');
    });
}
