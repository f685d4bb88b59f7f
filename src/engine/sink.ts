/**
 * A sink takes the catalog somewhere. To add one, write a `SinkPlugin` and list it in `app/plugins.ts`.
 * A sink that only writes batches needs no more than `batchSink` in `export/`.
 */
import type { z } from 'zod';
import { Gap } from '../model/gaps.js';
import { Ref } from '../model/ref.js';
import { Removal } from '../model/removal.js';
import { Subject } from '../model/subject.js';
import type { Stream, Tell } from '../runtime/streams.js';
import type { Task } from '../runtime/waiting.js';
import type { Definition, Deployment } from './definition.js';
import type { Engine, EngineConfig } from './engine.js';
import { Outcomes } from './outcomes.js';
import type {
  Area,
  Component,
  ConfigProblem,
  DoctorOptions,
  Site,
  StageDeclaration,
  TopicDeclaration,
} from './plugin.js';
import type { StageInput } from './progress.js';
import { Cause, type DeadLetter, ResultRecord } from './records.js';
import type { Survey, SystemFinder } from './survey.js';

export interface SinkPlugin<Settings extends { name: string } = { name: string }> {
  /** The `type` of its entries in the configuration file. */
  type: string;
  /** The list that holds them. A job names its one connection, and a destination names its jobs. */
  section: 'connections' | 'destinations';
  /** One entry. It validates the file, and gives the reference and the editor's schema. */
  settings: z.ZodObject & z.ZodType<Settings>;
  /** Every topic that an instance may need, for `schemas/`. */
  topics: TopicDeclaration[];
  /** The consumer groups of an instance, for the chart. `inputsOf` gives their names on a site. */
  stages: StageDeclaration[];
  /** What the schema cannot see. Paths start at the entry, and `earlier` are the entries of this type above it. */
  problems?(settings: Settings, site: Site, earlier: readonly Settings[]): Iterable<ConfigProblem>;
  /** Called once for each entry, if the configuration has no problem. `all` are the entries of this type. */
  create(settings: Settings, site: Site, all: readonly Settings[]): Sink;
  /** What the doctor checks on a site whose section is empty. */
  areasIfAbsent?(config: EngineConfig, options: DoctorOptions): Promise<Area[]>;
}

export interface Sink extends Component {
  name: string;
  /** The live definitions that feed it. */
  definitions: readonly Definition[];
  /** The URLs that it sends credentials to. The doctor warns of those that are not encrypted. */
  credentialUrls?: string[];
  /**
   * The stages that a dead letter passes when it is sent again, ending with the one that failed on it. The
   * retrier waits for these and no others. There are none if the letter is not this sink's.
   */
  retryPath(letter: DeadLetter, engine: Engine): StageInput[];
  /** The word with which its client starts an error. `status` names an outage by it. */
  service?: string;
  /** Only a connection has this. A run's report waits for it and counts its writes, and waits for no other sink. */
  target?(engine: Engine, definition: Definition, task: Task): RunTarget;
}

/** One definition's connection, as the definition's runs use it. Every call can be made twice. */
export interface RunTarget {
  /** Resolves once every fact published so far has reached its entity. */
  entitiesWritten(): Promise<void>;
  /** Resolves once every fact published so far has had all its effects. */
  flushed(): Promise<void>;
  /** The engine opens a reconcile when this value changes. */
  fingerprint(): Promise<unknown>;
  /** For deciding removals. With `isFresh`, no cache is believed. */
  systemFinder(isFresh?: boolean): Promise<SystemFinder>;
  /**
   * In a reconcile: gives the ids of the subjects that are not proven to be stored as they should be, and counts the
   * others as unchanged. It reads all the subjects, and writes nothing.
   */
  findDoubted(subjects: Stream<Subject>, cause: Cause, outcomes: Outcomes, tell: Tell): Promise<string[]>;
  /** In a reconcile: writes those of the results that are missing. */
  restoreResults(results: readonly ResultRecord[], outcomes: Outcomes): Promise<void>;
  /** In a reconcile, after the doubted subjects were rechecked: proposes to remove the entities that are in a wrong place. */
  findMisplaced(surveyed: Survey): Promise<Removal[]>;
  /** Carries out those of the decided removals that `findMisplaced` proposed. */
  removeMisplaced(removals: readonly Removal[], cause: Cause, outcomes: Outcomes): Promise<void>;
  /** In a takeover: the uuid with which a departed definition stamped these subjects. The catalog has only its name. */
  uuidOf(departed: string, subjects: ReadonlySet<string>): Promise<string | undefined>;
  /** In a takeover: makes the definition an owner of what its predecessors own, and says whether that changed anything. */
  inherit(formerUuids: ReadonlySet<string>): Promise<boolean>;
  /** For a crawl: a gap for each of the definition's pins whose System does not exist. */
  missingPins(): Promise<Gap[]>;
  /** For a crawl: the columns that are stored of each table, in order. `isBuilt` says that the crawl's own SQL writes it. */
  storedColumns(
    tables: readonly { ref: Ref; isBuilt: boolean }[],
  ): Promise<{ name: string; type?: string }[][]>;
}

/** A sink in memory, for `preview` and dry runs. It runs the same code as on Kafka. */
export interface LocalSink {
  readonly definitions: readonly Definition[];
  readonly deployment: Deployment;
  /** Resolves once what merge gave has had all its effects. */
  write(merged: Merged, context: LocalContext): Promise<void>;
  target(definition: Definition, task: Task, context: (outcomes: Outcomes) => LocalContext): RunTarget;
}

/** What merge passes on: on Kafka, the records of `catalog` and `results`. */
export interface Merged {
  changed: { subject: Subject; causes: Cause[] }[];
  results: ResultRecord[];
}

export interface LocalContext extends Task {
  outcomes: Outcomes;
  /** Has merge pass the subjects on again. */
  recheck: (subjects: Iterable<string>, recheck: Cause['recheck']) => Merged;
}
