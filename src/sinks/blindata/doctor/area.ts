import type { BlindataConnection } from '../client/settings.js';
import { type Area, type DoctorOptions, WRITING_SECONDS } from '../../../engine/plugin.js';
import { cleansDatasets, type Definition } from '../../../engine/definition.js';
import { messageOf } from '../../../runtime/errors.js';
import { failed, type Finding, skipped, warning } from '../../../runtime/finding.js';
import { inParallel, type Task } from '../../../runtime/waiting.js';
import { collect } from '../client/blindata.js';
import { BlindataClient } from '../client/client.js';
import { Probe } from '../client/probe.js';
import { WIRE } from '../client/wire.js';
import { type ApiDocument, discoverDocument, fetchDocument, shown } from './document.js';
import { ALL_KINDS, isUsed, isVital, type Kind, KINDS } from './kinds.js';
import { checkLogin } from './login.js';
import { checkNamedSystems, mayCreateSystems } from './named-systems.js';
import { isDenial, itemsOf, type Trial, trialFindings, tryKind } from './permissions.js';
import { roundTrip, TIDY_SECONDS } from './round-trip.js';
import { type Expectation, type Mismatch, mismatchesWith, routeFindings } from './routes.js';

export interface BlindataOptions extends Omit<DoctorOptions, 'openapi'> {
  /** The instance's OpenAPI document, or where it is. By default it is looked for on the instance. */
  openapi?: URL | ApiDocument;
}

const KINDS_AT_ONCE = 4;
const SAVE_IT = "Save the document behind the instance's API Docs link, and pass the file with --openapi.";

export function blindataAreas(
  { connections, definitions }: { connections: BlindataConnection[]; definitions: Definition[] },
  options: BlindataOptions,
): Area[] {
  if (connections.length === 0)
    return [{ name: 'Blindata', check: () => withoutConnection(definitions, options) }];
  return connections.map((connection) => {
    // A dry run counts too: the doctor is asked before it goes live.
    const jobs = definitions.filter(
      ({ rules }) => rules.outputOptions.targetConnectionName === connection.name,
    );
    return {
      name: `Blindata (${connection.name})`,
      check: (task) => checkConnection(connection, jobs, options, task),
      ...(options.write && { limitSeconds: WRITING_SECONDS, tidySeconds: TIDY_SECONDS }),
    };
  });
}

/** A document can be compared before there is an account. */
async function withoutConnection(
  jobs: readonly Definition[],
  { openapi }: BlindataOptions,
): Promise<Finding[]> {
  const expectation = {
    overrides: {},
    root: '',
    answering: new Set<Kind>(),
    isVital: (kind: Kind) => isVital(kind, jobs),
  };
  return [
    skipped('connection', 'None is configured'),
    ...(openapi ? (await checkRoutes(openapi, undefined, expectation)).findings : []),
  ];
}

async function* checkConnection(
  connection: BlindataConnection,
  jobs: readonly Definition[],
  { openapi, write, tell }: BlindataOptions,
  task: Task,
): AsyncGenerator<Finding> {
  const wire = { ...WIRE, ...connection.wire };
  const [probe, client] = [new Probe(connection), new BlindataClient(connection)];
  const vital = (kind: Kind): boolean => isVital(kind, jobs);

  const { standing, finding } = await checkLogin(probe, connection, wire['systems.route']);
  yield finding;
  const isAdmitted = standing === 'admitted';
  const systems = isAdmitted ? await collect(client.for(task).systems.list()).catch(messageOf) : undefined;
  if (typeof systems === 'string')
    yield failed('listing Systems', systems, 'Check pageSize and timeoutSeconds, and try again.');
  const known = Array.isArray(systems) ? systems : undefined;
  if (known) yield* jobs.flatMap((job) => checkNamedSystems(job, known));

  const createsSystems = jobs.length === 0 || jobs.some((job) => mayCreateSystems(job, known ?? []));
  const isOpen = (kind: Kind): boolean =>
    isAdmitted || (standing === 'forbidden' && KINDS[kind].toRead !== KINDS.systems.toRead);
  const trials = await inParallel(
    ALL_KINDS.filter((kind) => isOpen(kind) && (write || isUsed(kind, jobs))),
    KINDS_AT_ONCE,
    (kind) => tryKind(probe, wire, kind, kind !== 'systems' || createsSystems || write === true),
  );
  const answering = new Set(trials.filter(({ listing }) => itemsOf(listing)).map(({ kind }) => kind));
  const root = probe.base.pathname.replace(/\/+$/, '');
  const { findings, mismatches } =
    openapi || standing !== 'unreachable'
      ? await checkRoutes(openapi, probe, { overrides: connection.wire, root, answering, isVital: vital })
      : {
          findings: [skipped('routes', 'The instance cannot be asked for its OpenAPI document')],
          mismatches: [],
        };

  // A route that the document lacks too is reported once, as a mismatch.
  const explained = new Set<string>(mismatches.flatMap(({ key }) => (key?.endsWith('.route') ? key : [])));
  yield* trialFindings(trials, vital).filter(({ check }) => !explained.has(check));
  if (isAdmitted && !isUsed('checks', jobs) && jobs.some(cleansDatasets)) {
    const { listing } = await tryKind(probe, wire, 'checks', false);
    if (isDenial(listing))
      yield warning(
        'permission to read checks',
        `People's checks cannot be seen, so tables are marked stale and never deleted. ${listing.account}`,
        `Give the connection's user ${KINDS.checks.toRead} in Blindata.`,
      );
  }
  yield* findings;
  if (!isAdmitted)
    yield skipped(`other permissions${write ? ', writing' : ''} and mappings`, 'Systems cannot be listed');
  else if (write)
    yield* roundTrip(client, { isVital: vital, obstacleTo: (kind) => obstacleTo(kind, trials), tell }, task);
}

async function checkRoutes(
  openapi: BlindataOptions['openapi'],
  probe: Probe | undefined,
  expectation: Expectation,
): Promise<{ findings: Finding[]; mismatches: Mismatch[] }> {
  const document =
    openapi instanceof URL
      ? await fetchDocument(openapi, probe).catch(
          (error: unknown) => `${shown(openapi)} cannot be used: ${messageOf(error)}`,
        )
      : (openapi ?? (probe && (await discoverDocument(probe))));
  if (typeof document === 'string')
    return { findings: [failed('routes', document, SAVE_IT)], mismatches: [] };
  if (!document) {
    const message = 'They are not compared, as the instance has no OpenAPI document at the usual places';
    return { findings: [warning('routes', message, SAVE_IT)], mismatches: [] };
  }
  const mismatches = mismatchesWith(document, expectation);
  return { findings: routeFindings(document.source, mismatches, expectation), mismatches };
}

/** Nothing is written that could not be found and removed again. */
function obstacleTo(kind: Kind, trials: readonly Trial[]): string | undefined {
  const fields = trials.find((trial) => trial.kind === 'fields');
  if (kind === 'entities' && fields && fields.badFilters.length > 0)
    return "Their fields could not be told from others'";
  for (const trial of trials.filter(
    (one) => one.kind === kind || (kind === 'checks' && one.kind === 'suites'),
  )) {
    const { plural } = KINDS[trial.kind];
    if (!trial.isSearchable) return `The ${plural} could not be found again`;
    if (isDenial(trial.deletion) || trial.deletion?.status === 405)
      return `The ${plural} could not be removed again`;
  }
  return undefined;
}
