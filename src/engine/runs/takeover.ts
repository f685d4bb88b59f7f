/** Has a definition take over from those that it has replaced, in `catalog`, in `results` and at its connection. */
import { chunks, distinct, getOrAdd, groupBy } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { revisionOf } from '../../model/rebuilding.js';
import { type Ref, subjectId } from '../../model/ref.js';
import { standingOf } from '../../model/standing.js';
import { lastSeen, ofKind, type Statement, statement } from '../../model/statement.js';
import { saidBy, type Subject } from '../../model/subject.js';
import { type EventTime, fromMillis } from '../../model/time.js';
import { usersIn } from '../../model/usage.js';
import type { CheckMove } from '../catalog/results-log.js';
import {
  allowsJobNamespace,
  type Definition,
  type DefinitionId,
  derivedUuid,
  isLive,
} from '../definition.js';
import type { Fact } from '../facts.js';
import type { Run } from '../records.js';
import type { RunContext } from './decide.js';
import { reconciles } from './state.js';

const FACTS_PER_DELIVERY = 2000;

/** Whether there is something to take over. A new definition may also find that another heir has handed it its share. */
export async function isTakeoverDue(context: RunContext, isNew: boolean): Promise<boolean> {
  const { heirs, formerUuids } = await findHeirs(context);
  return heirs.all().has(context.definition.name) || (isNew && formerUuids.size > 0);
}

/**
 * To be called before a run decides its removals. Every step can be taken twice. It says whether the catalog has changed.
 * If it reads the catalog, `onSubject` sees each subject as it was before.
 */
export async function takeOver(
  run: Run,
  context: RunContext,
  onSubject?: (subject: Subject) => void,
): Promise<boolean> {
  const { name } = context.definition;
  // A change of the configuration opens a reconcile, but a crawl or the first batch can come before it.
  if (!reconciles(run) && !run.summary && (await context.state()).sweptAt !== undefined) return false;
  const { heirs, formerUuids } = await findHeirs(context, onSubject);
  const isHeir = heirs.all().has(name);
  if (isHeir) {
    const { facts, moves } = await handOver(heirs, context);
    await context.copyResults(moves);
    const cause = { definition: name, run: run.id };
    await context.deliver(Array.from(chunks(facts, FACTS_PER_DELIVERY), (some) => ({ cause, facts: some })));
    for (const fact of facts) for (const uuid of formerUuidsIn(fact.statements, name)) formerUuids.add(uuid);
  }
  if (formerUuids.size > 0) await context.target?.inherit(formerUuids);
  return isHeir;
}

/** `formerUuids` are those of the definitions that this one has taken over from before. */
async function findHeirs(
  context: RunContext,
  onSubject?: (subject: Subject) => void,
): Promise<{ heirs: Heirs; formerUuids: Set<string> }> {
  const heirs = new Heirs(context.deployment.definitions);
  const formerUuids = new Set<string>();
  for await (const subject of context.subjects()) {
    onSubject?.(subject);
    heirs.note(subject);
    for (const uuid of formerUuidsIn(subject.statements, context.definition.name)) formerUuids.add(uuid);
  }
  for (const [name, subjects] of heirs.departed)
    heirs.identify(name, (await context.target?.uuidOf(name, subjects)) ?? derivedUuid(name));
  return { heirs, formerUuids };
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

// Which definition takes over what another has said, after a rename, a split or a merge. A job goes to the
// definition that now allows its namespace, or crawls its environment. Datasets and checks follow the jobs that
// use them. What no definition has a right to stays where it is. Nothing here reads or writes.

/** What the catalog shows of one definition, which may no longer be configured. */
interface Trace {
  isCrawler: boolean;
  /** Its job namespaces, and for each whether a job there still stands. */
  namespaces: Map<string, boolean>;
  /** The ids of its subjects, if it has left the configuration. */
  subjects: Set<string>;
  /** A configured definition that has read one of the same DatasetEvents. */
  rereadBy?: string;
  uuid?: string;
}

class Heirs {
  private readonly traces = new Map<string, Trace>();

  constructor(private readonly definitions: readonly Definition[]) {}

  /** To be called with every subject before any question is asked. */
  note(subject: Subject): void {
    for (const [name, said] of saidByEach(subject)) {
      const trace = getOrAdd(this.traces, name, (): Trace => ({
        isCrawler: false,
        namespaces: new Map(),
        subjects: new Set(),
      }));
      const { type, namespace } = subject.ref;
      if (type === 'job') {
        const stands = standingOf(subject, name) !== undefined;
        trace.namespaces.set(namespace, stands || trace.namespaces.get(namespace) === true);
        trace.isCrawler ||= said.some(isOfAction);
      }
      if (this.isConfigured(name)) continue;
      trace.subjects.add(subjectId(subject.ref));
      trace.rereadBy ??= rereaderOf(subject, name, said);
    }
  }

  /** The definitions that have left the configuration, with the ids of their subjects. */
  get departed(): Map<string, ReadonlySet<string>> {
    const gone = [...this.traces].filter(([name]) => !this.isConfigured(name));
    return new Map(gone.map(([name, { subjects }]) => [name, subjects]));
  }

  /** Tells the uuid that a departed definition had. One that has it now is the same under a new name. */
  identify(name: string, uuid: string): void {
    const trace = this.traces.get(name);
    if (trace) trace.uuid = uuid;
  }

  uuidOf(name: string): string | undefined {
    return this.definitions.find((one) => one.name === name)?.uuid ?? this.traces.get(name)?.uuid;
  }

  /** All that take over anything from any other. */
  all(): Set<string> {
    const heirs = [...this.traces].flatMap(([name, { namespaces }]) => [
      this.ofTheRest(name),
      ...Array.from(namespaces.keys(), (namespace) => this.ofNamespace(name, namespace)),
    ]);
    return new Set(heirs.flatMap((heir) => heir ?? []));
  }

  /** For each job that uses the subject, who gets it. `undefined` stands for the predecessor, which keeps it. */
  of(name: string, ref: Ref, said: readonly Statement[]): Set<string | undefined> {
    const users = ref.type === 'job' ? [ref] : usersIn(said);
    return new Set(users.length > 0 ? users.map((user) => this.ofUser(name, user)) : [this.ofTheRest(name)]);
  }

  ofUser(name: string, user: Ref | undefined): string | undefined {
    return user?.type === 'job' ? this.ofNamespace(name, user.namespace) : this.ofTheRest(name);
  }

  private ofNamespace(name: string, namespace: string): string | undefined {
    const live = this.definitions.filter(isLive);
    if (!this.traces.get(name)?.isCrawler) {
      const heir =
        live.find(({ ownJobNamespaces }) => ownJobNamespaces?.includes(namespace)) ??
        // Such a definition also speaks of Dataform's actions, and keeps what it says of them.
        this.definitions.find((one) => one.name === name && one.ownJobNamespaces) ??
        live.find((one) => allowsJobNamespace(one, namespace));
      return heir?.name === name ? undefined : heir?.name;
    }
    if (this.isConfigured(name)) return undefined;
    const crawls = (one: Definition): boolean =>
      Boolean(one.source.crawls && this.traces.get(one.name)?.namespaces.has(namespace));
    return this.namesake(name) ?? live.find(crawls)?.name;
  }

  /** What no job uses goes only with the whole of a departed definition. */
  private ofTheRest(name: string): string | undefined {
    const trace = this.traces.get(name);
    if (!trace || this.isConfigured(name)) return undefined;
    const heirs = [...trace.namespaces].map(([namespace, stands]) => ({
      heir: this.ofNamespace(name, namespace),
      stands,
    }));
    if (heirs.some(({ heir, stands }) => stands && !heir)) return undefined;
    const isHeir = (one: Definition): boolean =>
      heirs.length > 0 ? heirs.some(({ heir }) => heir === one.name) : one.name === trace.rereadBy;
    return this.namesake(name) ?? this.definitions.filter(isLive).find(isHeir)?.name;
  }

  /** The live definition of the same type that has the departed one's uuid. */
  private namesake(name: string): string | undefined {
    const { uuid, isCrawler } = this.traces.get(name) ?? {};
    return this.definitions.find(
      (one) => isLive(one) && one.uuid === uuid && Boolean(one.source.crawls) === isCrawler,
    )?.name;
  }

  private isConfigured(name: string): boolean {
    return this.definitions.some((one) => one.name === name);
  }
}

function saidByEach({ statements }: Subject): Map<string, Statement[]> {
  return groupBy(statements, ({ content }) => content.definition);
}

function isOfAction({ content }: Statement): boolean {
  if (content.kind === 'description') return content.attributes.fromAction !== undefined;
  return content.kind === 'target' || content.kind === 'retired';
}

/** One DatasetEvent goes to one definition. So another that says the same, of the same time, has read it after a rename. */
function rereaderOf(subject: Subject, name: string, said: readonly Statement[]): string | undefined {
  const events = (statements: readonly Statement[]): string[] =>
    usersIn(statements).some(({ type }) => type === 'job')
      ? []
      : ofKind(statements, 'description').map((one) => digest([one.content.attributes, lastSeen(one)]));
  const read = events(said);
  const [rereader] =
    [...saidByEach(subject)].find(
      ([other, its]) => other !== name && events(its).some((event) => read.includes(event)),
    ) ?? [];
  return rereader;
}
