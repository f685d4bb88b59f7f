/** Has a definition take over from those that it has replaced, in `catalog`, in `results` and at its connection. */
import { chunks, distinct } from '../../model/collections.js';
import { revisionOf } from '../../model/rebuilding.js';
import { type Ref, subjectId } from '../../model/ref.js';
import { lastSeen, ofKind, type Statement, statement } from '../../model/statement.js';
import { saidBy, type Subject } from '../../model/subject.js';
import { type EventTime, fromMillis } from '../../model/time.js';
import { readToEnd, type Stream, tapped } from '../../runtime/streams.js';
import type { CheckMove } from '../catalog/results-log.js';
import { type DefinitionId, derivedUuid } from '../definition.js';
import type { Fact } from '../facts.js';
import type { Run } from '../records.js';
import type { RunContext } from './decide.js';
import { Heirs, saidByEach } from './heirs.js';

const FACTS_PER_DELIVERY = 2000;

/** Whether there is something to take over. A new definition may also find that another heir has handed it its share. */
export async function isTakeoverDue(context: RunContext, isNew: boolean): Promise<boolean> {
  const { heirs, formerUuids } = await findHeirs(context, readToEnd);
  return heirs.all().has(context.definition.name) || (isNew && formerUuids.size > 0);
}

/** To be called before a run decides its removals. Every step can be taken twice. */
export async function takeOver(run: Run, context: RunContext): Promise<void> {
  await applySuccession(await findHeirs(context, readToEnd), run, context);
}

/**
 * Takes over, and gives what `read` makes of the catalog after that. Mostly there is nothing to take over, and one scan
 * then serves both. So `read` may be called twice: it must read every subject, and write nothing.
 */
export async function takeOverAndRead<T>(run: Run, context: RunContext, read: Read<T>): Promise<T> {
  const found = await findHeirs(context, read);
  return (await applySuccession(found, run, context)) ? read(context.subjects()) : found.result;
}

type Read<T> = (subjects: Stream<Subject>) => Promise<T>;

interface Succession {
  heirs: Heirs;
  /** Of the definitions that this one has taken over from before. */
  formerUuids: Set<string>;
}

async function findHeirs<T>(context: RunContext, read: Read<T>): Promise<Succession & { result: T }> {
  const heirs = new Heirs(context.deployment.definitions);
  const formerUuids = new Set<string>();
  const note = (subject: Subject): void => {
    heirs.note(subject);
    for (const uuid of formerUuidsIn(subject.statements, context.definition.name)) formerUuids.add(uuid);
  };
  const result = await read(tapped(context.subjects(), note));
  for (const [name, subjects] of heirs.departed)
    heirs.identify(name, (await context.target?.uuidOf(name, subjects)) ?? derivedUuid(name));
  return { heirs, formerUuids, result };
}

/** Says whether the catalog or the connection has changed. */
async function applySuccession(
  { heirs, formerUuids }: Succession,
  run: Run,
  context: RunContext,
): Promise<boolean> {
  const { name } = context.definition;
  const isHeir = heirs.all().has(name);
  if (isHeir) {
    const { facts, moves } = await handOver(heirs, context);
    await context.copyResults(moves);
    const cause = { definition: name, run: run.id };
    await context.deliver(Array.from(chunks(facts, FACTS_PER_DELIVERY), (some) => ({ cause, facts: some })));
    for (const fact of facts) for (const uuid of formerUuidsIn(fact.statements, name)) formerUuids.add(uuid);
  }
  const hasInherited = formerUuids.size > 0 && (await context.target?.inherit(formerUuids));
  return isHeir || hasInherited === true;
}

function formerUuidsIn(statements: readonly Statement[], definition: string): string[] {
  return ofKind(statements, 'succession').flatMap(({ content }) =>
    content.definition === definition ? content.predecessor.uuid : [],
  );
}

/** Serves all heirs at once, so that a dataset which several of them use is never left with the predecessor. */
async function handOver(heirs: Heirs, context: RunContext): Promise<{ facts: Fact[]; moves: CheckMove[] }> {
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

  for await (const subject of context.subjects()) {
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

interface Handover {
  predecessor: DefinitionId;
  /** What each heir gets. */
  shares: Map<string, Statement[]>;
  /** What the predecessor gives up. */
  given: Statement[];
}

/** The statements that pass a subject on. They are sent as a correction, which can be applied twice and leaves what has been said since. */
function statementsOf(subject: Subject, handovers: readonly Handover[], now: EventTime): Statement[] {
  const revision = Math.max(now, revisionOf(subject.statements) + 1);
  const retracts = handovers
    .flatMap(({ given }) => given)
    .map((one) => ({ hash: one.hash, until: one.seen.length > 0 ? lastSeen(one) : 0 }));
  return handovers.flatMap(({ predecessor, shares }) =>
    [...shares].flatMap(([definition, share]) => {
      const disowned = ofKind(saidBy(subject, [definition, predecessor.name]), 'rebuilt');
      const columns = distinct(disowned.flatMap(({ content }) => content.columns));
      return [
        statement({ kind: 'rebuilt', definition, columns, retracts }, { at: revision }),
        statement({ kind: 'succession', definition, predecessor }),
        ...saidAgain(share, definition),
      ];
    }),
  );
}

function saidAgain(statements: readonly Statement[], definition: string): Statement[] {
  const newHashes = new Map(
    ofKind(statements, 'lineage').map(({ hash, content }) => [
      hash,
      statement({ ...content, definition }).hash,
    ]),
  );
  return statements.flatMap(({ content, seen }) => {
    if (content.kind === 'rebuilt') return [];
    if (content.kind !== 'description' || !content.signature)
      return statement({ ...content, definition }, ...seen);
    // A signature names lineage by its hashes.
    const lineage = content.signature.lineage.map((hash) => newHashes.get(hash) ?? hash);
    return statement({ ...content, definition, signature: { ...content.signature, lineage } }, ...seen);
  });
}
