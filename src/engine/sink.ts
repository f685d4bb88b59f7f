/**
 * A sink takes the catalog somewhere. To add one, write a `SinkPlugin` and list it in `app/plugins.ts`.
 * A sink that only writes batches needs no more than `batchSink` in `export/`.
 */
import type { z } from 'zod';
import type { Definition } from './definition.js';
import type { Engine } from './engine.js';
import type { Component, ConfigProblem, Site, StageDeclaration, TopicDeclaration } from './plugin.js';
import type { StageInput } from './progress.js';
import type { DeadLetter } from './records.js';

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
}
