/** What sources and sinks have in common: how they declare their needs, and what they give `serve` to run. */
import type { z } from 'zod';
import type { Subscription } from '../clients/kafka/consumer.js';
import type { Finding } from '../runtime/finding.js';
import type { Task } from '../runtime/waiting.js';
import type { Definition } from './definition.js';
import type { Engine, EngineConfig } from './engine.js';
import type { StageInput } from './progress.js';

/** The parts of the pipeline that can be run, and scaled, on their own. */
export const ROLES = [
  'receive',
  'crawl',
  'normalize',
  'merge',
  'resolve',
  'sink',
  'export',
  'console',
] as const;
export type Role = (typeof ROLES)[number];

/** A topic of Tributary's own records. The engine creates it, lists its ACLs and generates its schema. */
export interface TopicDeclaration<T extends object = object> {
  /** Without the prefix. Plugins that declare the same name share the topic. */
  name: string;
  shape: z.ZodObject & z.ZodType<T>;
  /** Kafka's settings for the topic: see `keptFor` and `compactedEvery`. */
  settings: Record<string, string>;
  /** The topic is read in order or whole, so it has one partition. */
  isUnpartitioned?: true;
  /** Brings a record of an older format up to date as it is read. */
  migrate?(record: T, version: number, definitions: readonly Definition[]): T;
  /**
   * For a record that holds the latest state of a subject. Such a record may be outdated by the time that its
   * dead letter is retried, so the engine rechecks this subject instead. Other records are written again as they were.
   */
  subjectOf?(record: T): string;
}

/** A consumer group as every instance of a plugin has it. The chart scales `role` by the group's lag. */
export interface StageDeclaration {
  name: string;
  role: Role;
  /** Without the prefix. */
  topics: string[];
}

/** What a configured plugin needs of Kafka. `topics --print`, `status`, the metrics and the doctor all read this. */
export interface Needs {
  topics: TopicDeclaration[];
  /** Its consumer groups, with the topics that each reads. */
  inputs: StageInput[];
  /** The topics outside the prefix that it writes to. */
  writes?: string[];
  /** Groups that it no longer joins, and whose offsets it reads. */
  formerGroups?: string[];
}

/** A piece of work in `serve`. When any `run` ends, the process stops. */
export interface Service {
  /** The engine joins the consumer group, and hands it batches. */
  subscription?: Subscription;
  /** Runs until the task is aborted. */
  run?(): Promise<void>;
  /** For `serve --drain`, after the last run has its report: resolves once nothing is pending. */
  drain?(): Promise<void>;
  /** Called once every consumer has stopped. */
  close?(): Promise<void>;
}

/** One outside system, as `tributary doctor` checks it. Areas are checked side by side. */
export interface Area {
  name: string;
  /** The findings that it yields before it fails or runs out of time are kept. */
  check(task: Task): AsyncIterable<Finding> | Promise<readonly Finding[]>;
  limitSeconds?: number;
  /** How long it may go on after its task is aborted, to remove what it has made. */
  tidySeconds?: number;
}

/** The time limit of an area that also writes. */
export const WRITING_SECONDS = 180;

export interface DoctorOptions {
  /** `--write`: a check may write scratch objects. */
  write?: boolean;
  /** `--openapi`: the file or URL of an API description to compare with. */
  openapi?: string;
  tell: (progress: string) => void;
}

/** A configuration error. It names the key and the rule, and never the value, which may be a secret. */
export interface ConfigProblem {
  path: readonly PropertyKey[];
  rule: string;
}

/** The rest of the configuration, as a plugin's factory may see it. */
export interface Site extends EngineConfig {
  /** Resolves a path that the configuration file gives. */
  locate: (path: string) => string;
}

/** A configured source or sink. Creating one calls no outside system. */
export interface Component {
  needs: Needs;
  /** The roles in which it has work. `serve` starts the services of the roles that it runs. */
  services: Partial<Record<Role, (engine: Engine, task: Task) => Service[] | Promise<Service[]>>>;
  /** Called before `serve` reaches Kafka. It throws a UsageError if one of these roles could never work. */
  prepare?(roles: readonly Role[]): Promise<void>;
  /** What `tributary doctor` checks. */
  areas(options: DoctorOptions): Area[] | Promise<Area[]>;
}
