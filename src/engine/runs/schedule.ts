import { randomUUID } from 'node:crypto';
import { digest } from '../../model/digest.js';
import { FORMAT_VERSION } from '../../model/format.js';
import type { System } from '../../sinks/blindata/client/objects.js';
import { valuesOf } from '../../sinks/blindata/client/properties.js';
import { ownersOf, SYSTEM_STAMPS } from '../../sinks/blindata/resolve/system-rules.js';
import { Systems } from '../../sinks/blindata/resolve/systems.js';
import type { Tenant } from '../../sinks/blindata/tenant/tenant.js';
import { decidesWithoutBlindata, type Definition } from '../definition.js';
import type { RunEntry } from '../records.js';
import { type Book, hasRipeDrop } from './book.js';
import type { Workshop } from './finish.js';
import { isTakeoverDue } from './takeover.js';

/** The rules that apply to what is already in the catalog topic. */
const PLACING_RULES = [
  'allowedJobNamespaces',
  'storeSourceCode',
  'processLayer',
  'includeJobsWithoutDatasets',
  'includeIndirect',
  'lineageReplacement',
  'openLineageSystem',
  'jobSystems',
  'namespaceMappings',
  'systemPolicies',
] as const;

/** Definitions are renamed only between two starts, so a process asks once for each whether it has a predecessor. */
const checkedForTakeover = new WeakSet<Definition>();

/** Opens the sweep or the reconcile that is due, and waits until the book shows it. `bookNow` does not wait for the topic. */
export async function scheduleMaintenance(workshop: Workshop, bookNow: () => Promise<Book>): Promise<void> {
  const { definition, tenant } = workshop;
  const open = async (dueIn: (book: Book) => RunEntry | undefined): Promise<void> => {
    const entry = dueIn(await bookNow()) && dueIn(await workshop.book());
    if (entry) await workshop.enter(entry).then(workshop.book);
  };
  // Before Blindata is asked for its Systems, as it may be down.
  if (decidesWithoutBlindata(definition)) await open((book) => dueSweep(book, definition));
  const systems = tenant ? await new Systems(tenant, workshop).all() : [];
  const fingerprint = fingerprintOf(definition, tenant, systems);
  if (!checkedForTakeover.has(definition)) {
    if (await isTakeoverDue(workshop, !(await bookNow()).reconciled))
      await open(() => ({ type: 'open', run: randomUUID(), kind: 'reconcile', fingerprint }));
    checkedForTakeover.add(definition);
  }
  await open((book) => dueEntry(book, definition, fingerprint));
}

function dueEntry(book: Book, definition: Definition, fingerprint: string): RunEntry | undefined {
  const { reconciled, runs } = book;
  if (!reconciled) return { type: 'baseline', fingerprint };
  if (runs.some(({ kind }) => kind === 'sweep' || kind === 'reconcile')) return undefined;
  const isOld = Date.now() >= reconciled.at + definition.reconcileEveryHours * 3_600_000;
  return isOld || reconciled.fingerprint !== fingerprint
    ? { type: 'open', run: randomUUID(), kind: 'reconcile', fingerprint }
    : dueSweep(book, definition);
}

/** A sweep that has decided may stay open for as long as Blindata is down. */
function dueSweep(book: Book, { removalGraceSeconds }: Definition): RunEntry | undefined {
  const isUnderWay = book.runs.some(({ kind, decision }) => kind === 'sweep' && !decision);
  return !isUnderWay && hasRipeDrop(book, Date.now() - removalGraceSeconds * 1000)
    ? { type: 'open', run: randomUUID(), kind: 'sweep' }
    : undefined;
}

/** Changes when a rule, a System's mapping or the format version does, and not when Tributary creates a System for itself. */
function fingerprintOf(
  { uuid, rules, dataform, bigQuery }: Definition,
  tenant: Tenant | undefined,
  systems: readonly System[],
): string {
  const { namespaceMappings, jobSystems } = rules;
  const isNamed = (system: System): boolean =>
    [...namespaceMappings, ...jobSystems].some(
      ({ systemName, systemUuid }) => systemName === system.name || systemUuid === system.uuid,
    );
  const mappings = systems.flatMap((system) => {
    const stamps = [SYSTEM_STAMPS.namespace, SYSTEM_STAMPS.project].flatMap((stamp) =>
      valuesOf(system, stamp),
    );
    const isCreated = ownersOf(system).length > 0;
    return (isCreated ? stamps.length > 1 : stamps.length > 0 || isNamed(system))
      ? [[system.uuid, system.name, stamps]]
      : [];
  });
  const placing = PLACING_RULES.map((key) => rules[key]);
  const ofCrawls = [bigQuery, dataform?.dataFlowScope, dataform?.queryBucketPattern];
  const target = [tenant?.cacheKey, tenant?.deployment.mark, tenant?.deployment.formerMarks];
  return digest([FORMAT_VERSION, uuid, target, placing, ofCrawls, rules.cleanup.enabled, mappings]);
}
