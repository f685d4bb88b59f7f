/** Has a definition take over from those that it has replaced, in `catalog`, in `results` and on their Systems. */
import { chunks } from '../../model/collections.js';
import { type Ref, subjectId } from '../../model/ref.js';
import { ofKind, type Statement } from '../../model/statement.js';
import type { Subject } from '../../model/subject.js';
import { fromMillis } from '../../model/time.js';
import { Refusal } from '../../sinks/blindata/client/blindata.js';
import { valuesOf } from '../../sinks/blindata/client/properties.js';
import { ownerStamp } from '../../sinks/blindata/resolve/system-rules.js';
import { Systems } from '../../sinks/blindata/resolve/systems.js';
import { claimsOn, holderFor } from '../../sinks/blindata/tenant/claims.js';
import type { CheckMove } from '../catalog/results-log.js';
import { derivedUuid } from '../definition.js';
import type { Fact } from '../facts.js';
import { reconciles, type Run } from './book.js';
import type { Workshop } from './finish.js';
import { type Handover, statementsOf } from './handover.js';
import { Heirs, saidByEach } from './heirs.js';

const FACTS_PER_DELIVERY = 2000;

interface Findings {
  heirs: Heirs;
  /** Those of the definitions that this one has taken over from before. */
  formerUuids: Set<string>;
}

/** Whether there is something to take over. A new definition may also find that another heir has handed it its share. */
export async function isTakeoverDue(workshop: Workshop, isNew: boolean): Promise<boolean> {
  const { heirs, formerUuids } = await findHeirs(workshop);
  return heirs.all().has(workshop.definition.name) || (isNew && formerUuids.size > 0);
}

/** To be called before a run decides its removals. Every step can be taken twice. */
export async function takeOver(run: Run, workshop: Workshop): Promise<void> {
  const { name } = workshop.definition;
  // A change of the configuration opens a reconcile, but a crawl or the first batch can come before it.
  if (!reconciles(run) && !run.summary && (await workshop.book()).sweptAt !== undefined) return;
  const { heirs, formerUuids } = await findHeirs(workshop);
  if (heirs.all().has(name)) {
    const { facts, moves } = await handOver(heirs, workshop);
    await workshop.copyResults(moves);
    const cause = { definition: name, run: run.id };
    await workshop.deliver(Array.from(chunks(facts, FACTS_PER_DELIVERY), (some) => ({ cause, facts: some })));
    for (const fact of facts) for (const uuid of formerUuidsIn(fact.statements, name)) formerUuids.add(uuid);
  }
  if (formerUuids.size > 0) await ownSystemsOf(formerUuids, workshop);
}

async function findHeirs(workshop: Workshop): Promise<Findings> {
  const heirs = new Heirs(workshop.deployment.definitions);
  const formerUuids = new Set<string>();
  for await (const subject of workshop.subjects()) {
    heirs.note(subject);
    for (const uuid of formerUuidsIn(subject.statements, workshop.definition.name)) formerUuids.add(uuid);
  }
  for (const [name, subjects] of heirs.departed)
    heirs.identify(name, (await uuidInBlindata(name, subjects, workshop)) ?? derivedUuid(name));
  return { heirs, formerUuids };
}

function formerUuidsIn(statements: readonly Statement[], definition: string): string[] {
  return ofKind(statements, 'succession').flatMap(({ content }) =>
    content.definition === definition ? content.predecessor.uuid : [],
  );
}

/** The catalog has only the name of a departed definition. A uuid that it stated is on its claims. */
async function uuidInBlindata(
  name: string,
  subjects: ReadonlySet<string>,
  workshop: Workshop,
): Promise<string | undefined> {
  const { tenant, deployment } = workshop;
  if (!tenant) return undefined;
  const holder = holderFor(deployment, name);
  // Format version 1 named no holder. Its claims tell the uuid if only one is on every entity of the definition.
  let common: string[] | undefined;
  for await (const entity of tenant.blindata(workshop).entities.list()) {
    const claims = claimsOn(entity).filter(({ subject }) => subjects.has(subject));
    const own = claims.find((claim) => claim.holder === holder);
    if (own) return own.uuid;
    const uuids = claims.flatMap((claim) => (claim.holder ? [] : claim.uuid));
    if (uuids.includes(derivedUuid(name))) return undefined;
    if (uuids.length > 0) common = (common ?? uuids).filter((uuid) => uuids.includes(uuid));
  }
  return common?.length === 1 ? common[0] : undefined;
}

/** Serves all heirs at once, so that a dataset which several of them use is never left with the predecessor. */
async function handOver(heirs: Heirs, workshop: Workshop): Promise<{ facts: Fact[]; moves: CheckMove[] }> {
  const now = fromMillis(Date.now());
  const facts: Fact[] = [];
  const moves: CheckMove[] = [];
  const checks: Subject[] = [];
  /** By predecessor and subject, of what goes whole. */
  const firstHeirs = new Map<string, string>();
  const add = (
    subject: Subject,
    heirsOf: (name: string, said: Statement[]) => Set<string | undefined>,
  ): void => {
    const id = subjectId(subject.ref);
    const handovers = [...saidByEach(subject)].flatMap(([name, said]) => {
      const takers = heirsOf(name, said);
      const [first] = takers;
      if (first && !takers.has(undefined)) firstHeirs.set(`${name} ${id}`, first);
      return handoverOf(name, said, takers, heirs) ?? [];
    });
    if (handovers.length > 0)
      facts.push({ id, ref: subject.ref, statements: statementsOf(subject, handovers, now) });
  };

  for await (const subject of workshop.subjects()) {
    if (subject.ref.type === 'check') checks.push(subject);
    else add(subject, (name, said) => heirs.of(name, subject.ref, said));
  }
  for (const subject of checks) {
    add(subject, (from, said) => {
      const check = [...ofKind(said, 'check'), ...ofKind(said, 'result')][0]?.content.check;
      const environment: Ref | undefined = check?.assertion && {
        type: 'job',
        namespace: check.assertion.suite,
        name: '',
      };
      const to = environment
        ? heirs.ofUser(from, environment)
        : check && firstHeirs.get(`${from} ${subjectId(check.dataset)}`);
      if (to) moves.push({ check: subjectId(subject.ref), from, to });
      return new Set([to]);
    });
  }
  return { facts, moves };
}

/** Each heir gets the usage of its own jobs, and all the rest. The predecessor keeps the rest while a job of its own needs it. */
function handoverOf(
  name: string,
  said: Statement[],
  takers: Set<string | undefined>,
  heirs: Heirs,
): Handover | undefined {
  const usage = ofKind(said, 'usage').filter(({ content }) => content.by);
  const rest = said.filter(({ content }) => content.kind !== 'usage' || !content.by);
  const usageFor = (heir: string): Statement[] =>
    usage.filter(({ content }) => heirs.ofUser(name, content.by) === heir);
  const names = [...takers].flatMap((taker) => taker ?? []);
  if (names.length === 0) return undefined;
  return {
    predecessor: { name, uuid: heirs.uuidOf(name) ?? derivedUuid(name) },
    shares: new Map(names.map((heir) => [heir, [...rest, ...usageFor(heir)]])),
    given: takers.has(undefined) ? names.flatMap(usageFor) : said,
  };
}

/** CUTOFF holds only in a System that the definition owns. The old stamp stays, as another deployment may have that uuid. */
async function ownSystemsOf(formerUuids: ReadonlySet<string>, workshop: Workshop): Promise<void> {
  if (!workshop.tenant) return;
  const systems = new Systems(workshop.tenant, workshop);
  const stamp = ownerStamp(workshop.definition);
  for (const system of await systems.refresh()) {
    const owners = valuesOf(system, stamp.name);
    if (owners.includes(stamp.value) || !owners.some((uuid) => formerUuids.has(uuid))) continue;
    try {
      await systems.stamp(system, [stamp]);
    } catch (error) {
      // The gap SHARED_SYSTEM_DOWNGRADED tells of it, and the next reconcile tries again.
      if (!(error instanceof Refusal)) throw error;
    }
  }
}
