/** What must hold once a site is at rest. */
import { isDeepStrictEqual } from 'node:util';
import { CatalogLog } from '../../src/engine/catalog/log.js';
import { readDeadLetters } from '../../src/engine/dead-letters/letters.js';
import { viewUnder } from '../../src/engine/view.js';
import { distinct, groupBy } from '../../src/model/collections.js';
import { refLabel } from '../../src/model/ref.js';
import { collect } from '../../src/sinks/blindata/client/blindata.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { PASSWORD, REJECTED_KEY, STREAM } from './traffic.js';

const STEWARD = { name: 'steward', value: 'Ada' };

const item = (identity, value) => ({ identity, text: JSON.stringify(value) });
const nameOf = ({ system, schema, name, field }) => [system, schema, name, field].filter(Boolean).join('/');

/** All that two sites with the same events must agree on, in the form that `differences` compares. */
export async function contentsOf(site) {
  return [...(await subjectsOf(site)), ...(await objectsOf(site.world.tenant))];
}

async function subjectsOf({ operator }) {
  const subjects = await collect(new CatalogLog(operator.topics.catalog).scan(new AbortController().signal));
  return subjects.flatMap((subject) => {
    const view = viewUnder(subject, operator.config.definitions);
    return view.claims.length > 0 ? item(`subject ${refLabel(subject.ref)}`, view) : [];
  });
}

/** What is marked as gone is left out, because an object that comes and goes within one batch is never created. */
async function objectsOf(tenant) {
  const { entities, routines, flows, checks } = await readCatalog(tenant);
  const present = (objects) => objects.filter(({ gone }) => !gone);
  return [
    ...present(entities).map((one) =>
      item(`entity ${nameOf(one)}`, {
        ...one,
        properties: { ...one.properties, [STEWARD.name]: undefined },
        fields: present(one.fields),
      }),
    ),
    ...present(routines).map((one) => item(`routine ${nameOf(one)}`, one)),
    ...flows.map((one) => item(`flow of ${one.scope} from ${nameOf(one.from)} to ${nameOf(one.to)}`, one)),
    ...present(checks).map((one) => item(`check ${one.code} (${one.name})`, one)),
  ];
}

/** Plays a person who adds a property to some entities. Gives those entities. */
export function annotate({ entities }, random) {
  const chosen = entities.find().filter(() => random.chance(0.2));
  for (const entity of chosen)
    entities.put(entity.uuid, { ...entity, additionalProperties: [...entity.additionalProperties, STEWARD] });
  return chosen;
}

export function lostWork({ entities }, annotated) {
  const stored = new Map(entities.find().map((entity) => [entity.uuid, entity]));
  return annotated
    .filter(({ uuid }) => !stored.get(uuid)?.additionalProperties.some(({ name }) => name === STEWARD.name))
    .map(({ name }) => `a person's property is lost: entity ${name}`);
}

/** What is wrong with a site in itself: its reports, its dead letters, its log, and a secret in its output. */
export async function brokenPromises(site) {
  const { topics } = site.operator;
  const problems = [...site.errors];
  const check = (what, found, expected) => {
    if (!isDeepStrictEqual(found, expected))
      problems.push(`${what}: expected ${JSON.stringify(expected)}, found ${JSON.stringify(found)}`);
  };

  const delivered = (await collect(topics.reports.readAll())).map(({ value }) => value);
  const copies = [...groupBy(delivered, ({ id }) => id).values()];
  const reports = copies.map(([first]) => first);
  for (const [first, ...repeats] of copies)
    for (const repeat of repeats) check(`a second report of the run ${first.id}`, repeat, first);
  check('the runs with a report', reports.map(({ id }) => id).sort(), site.closedRuns.toSorted());

  const isRejected = ({ key }) => String(key) === REJECTED_KEY;
  for (const {
    name,
    topics: [topic],
  } of site.operator.config.definitions) {
    const events = site.recordsOf(topic);
    const rejected = events.filter(isRejected).length;
    const counted = reports.filter(({ definition, kind }) => definition === name && kind !== 'replay');
    const total = (outcome) => counted.reduce((sum, report) => sum + report.events[outcome], 0);
    check(
      `the events that the reports of ${name} count`,
      { read: total('read'), accepted: total('accepted'), rejected: total('rejected') },
      { read: events.length, accepted: events.length - rejected, rejected },
    );
  }

  const placeOf = ({ topic, partition, offset }) => `${topic}[${partition}]@${offset}`;
  const letters = await collect(readDeadLetters(topics['dead-letters']));
  check(
    'the dead letters',
    distinct(letters.map(({ letter }) => placeOf(letter.source))).sort(),
    site.recordsOf(STREAM).filter(isRejected).map(placeOf).sort(),
  );

  for (const [topic, { partitions }] of site.world.broker.topics) {
    const hasSecret = partitions.some(({ messages }) =>
      messages.some(({ value }) => value?.includes(PASSWORD)),
    );
    if (hasSecret && topic !== STREAM) problems.push(`a password is in the topic ${topic}`);
  }
  return { problems, reports };
}
