/**
 * Which definition takes over what another has said, after a rename, a split or a merge. A job goes to the
 * definition that now allows its namespace, or crawls its environment. Datasets and checks follow the jobs that
 * use them. What no definition has a right to stays where it is. Nothing here reads or writes.
 */
import { getOrAdd, groupBy } from '../../model/collections.js';
import { digest } from '../../model/digest.js';
import { type Ref, subjectId } from '../../model/ref.js';
import { standingOf } from '../../model/standing.js';
import { lastSeen, ofKind, type Statement } from '../../model/statement.js';
import type { Subject } from '../../model/subject.js';
import { usersIn } from '../../model/usage.js';
import { allowsJobNamespace, type Definition, isLive } from '../definition.js';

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

export class Heirs {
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

export function saidByEach({ statements }: Subject): Map<string, Statement[]> {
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
