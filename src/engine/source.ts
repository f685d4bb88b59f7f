/** A source turns outside records into facts. To add one, write a `SourcePlugin` and list it in `app/plugins.ts`. */
import type { z } from 'zod';
import type { KafkaRecord } from '../clients/kafka/record.js';
import { CrawlSummary } from '../model/crawl.js';
import { Ref } from '../model/ref.js';
import { Removal } from '../model/removal.js';
import type { Task } from '../runtime/waiting.js';
import type { Definition } from './definition.js';
import type { Engine } from './engine.js';
import type { BatchMember, Verdict } from './intake.js';
import type { Component, ConfigProblem, Site, StageDeclaration, TopicDeclaration } from './plugin.js';
import type { Problem } from './problem.js';
import { Sizes } from './records.js';
import type { JobSettings } from './settings.js';
import type { Survey } from './survey.js';
import type { Topics } from './topics.js';

export interface SourcePlugin<Configuration = unknown, D extends Definition = Definition> {
  /** The `type` of its jobs in the configuration file. */
  type: string;
  /** A job's `configuration`. It validates the file, and gives the reference and the editor's schema. */
  configuration: z.ZodType<Configuration>;
  /** A job file by itself does not say its type. It is taken for the first source's that has one of these keys. */
  tellingKeys: string[];
  /** Which of the ways to feed a job it has. The others are configuration errors. */
  jobKeys: ('schedule' | 'topics' | 'token')[];
  /** The topic, without the prefix, that each of its definitions reads besides its own `topics`. */
  input: string;
  /** Every topic that it may need, for `schemas/`. */
  topics: TopicDeclaration[];
  /** Its consumer groups other than normalize, for the chart. */
  stages: StageDeclaration[];
  /** Derives the shared rules from its own configuration. */
  define(job: JobSettings, configuration: Configuration): D;
  /** What the schema cannot see. Paths start at the job. */
  problems?(definition: D, site: Site): Iterable<ConfigProblem>;
  /** Called once, with all of its definitions. There may be none. */
  create(definitions: D[], site: Site): Source;
  /** Normalize and `replay --from source` read a definition's topics through this. */
  reader(engine: Engine, definition: D): Reader;
  /** Present if it polls an outside system. `schedule` and `tributary crawl` go through this. `tell` shows progress. */
  crawler?(engine: Engine, definition: D, task: Task, tell: (progress: string) => void): Promise<Crawler>;
  /** The cap on removals measures each of these groups by itself. The names appear in its messages. */
  groupsOf(ref: Ref): string[];
  /** Present if its batches are crawls. Other definitions lose what goes stale, is dropped or is missing from a snapshot. */
  crawls?: CrawlRules;
}

export interface Source extends Component {
  /** What `status` and the doctor list as wrong with it now. */
  problems?(topics: Topics): Promise<Problem[]>;
}

/** Polls an outside system for one definition. Creating one calls nothing. */
export interface Crawler {
  /** Rejects unless the connection is valid and gives a token. */
  testConnection(): Promise<void>;
  /** Writes what it finds to the source's input as one batch, and gives the id that the report will have. */
  crawl(): Promise<string>;
  /** The times of the schedule up to this one, in milliseconds, have had their crawl. */
  servedUntil(): Promise<number | undefined>;
  markServed(until: number): Promise<void>;
}

export interface Reader {
  /** How many partitions normalize works on at once. */
  concurrency: number;
  fetchBytes?: number;
  /** Whether a record of a shared topic may be the definition's. It must not parse the value, which may be what killed a process. */
  isOwn(record: KafkaRecord): boolean;
  /** The batch that counts a record which is set aside. It must not parse the value either. */
  memberOf(record: KafkaRecord): BatchMember | undefined;
  /** Gives the record's facts, or why it has none. It does no I/O. */
  read: (record: KafkaRecord) => Judged;
  /** Called when the verdicts on a Kafka batch may not have reached their runs, so that `read` gives them whole again. */
  forget?(): void;
  /** A faster `read` for one Kafka batch of a live definition, which leaves out the facts that only repeat earlier ones. */
  shortcut?(): Shortcut;
}

export interface Judged {
  verdict: Verdict;
  /** Absent if the record is part of the stream. */
  member?: BatchMember;
}

export interface Shortcut extends Pick<Reader, 'read'> {
  /** Publishes what `read` left out. */
  publish(): Promise<void>;
  /** Called once all facts of the batch are in Kafka. */
  remember(): void;
}

/** A source proposes removals. The engine applies the cap, records the decision and carries it out. */
export interface CrawlRules {
  /** What a whole crawl proves to be gone. */
  removals(surveyed: Survey, summary: CrawlSummary): Removal[];
  /** How many subjects the crawl lists, by group. The next crawl is measured against that. */
  sizes(summary: CrawlSummary): Sizes;
  /** A reason to hold the removals back even below the cap. `going` and `had` count subjects by group. */
  objection(summary: CrawlSummary, going: Sizes, had: Sizes): string | undefined;
}
