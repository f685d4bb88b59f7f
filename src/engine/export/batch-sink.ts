/**
 * The easy way to a sink. The plugin gives its settings and a `Destination` that writes batches. `batchSink` adds
 * the consumer group, batching, retries, dead letters, reports and replay.
 */
import { isLive } from '../definition.js';
import {
  type Area,
  type ConfigProblem,
  type Site,
  type StageDeclaration,
  WRITING_SECONDS,
} from '../plugin.js';
import { inputsOf } from '../progress.js';
import type { Sink, SinkPlugin } from '../sink.js';
import type { Destination, DestinationKeys } from './destination.js';
import { EXPORT_REPORTS } from './reports.js';

export interface DestinationPlugin<Settings extends DestinationKeys> extends Pick<
  SinkPlugin<Settings>,
  'type' | 'settings' | 'problems'
> {
  /**
   * It must call no outside system until the destination is used. Every command loads the plugins, so this is the
   * place to import a client library. `deployment` identifies the installation.
   */
  open(settings: Settings, site: Site, deployment: string): Promise<Destination>;
  /** Whether batches also hold the reports of runs. */
  takesReports?: boolean;
  /** Called before `serve` starts exporting. It throws a UsageError if the destination could never work. */
  prepare?(settings: Settings, site: Site): Promise<void>;
  /** The Kafka topics that the destination writes to. */
  writes?(settings: Settings): string[];
  /** The URLs that the destination sends credentials to. */
  credentialUrls?(settings: Settings): string[];
}

export function batchSink<Settings extends DestinationKeys>(
  plugin: DestinationPlugin<Settings>,
): SinkPlugin<Settings> {
  const stage: StageDeclaration = {
    name: 'export',
    role: 'export',
    topics: ['catalog', 'results', ...(plugin.takesReports ? ['reports'] : [])],
  };
  return {
    type: plugin.type,
    section: 'destinations',
    settings: plugin.settings,
    topics: [EXPORT_REPORTS],
    stages: [stage],
    problems: (settings, site, earlier) => [
      ...unknownJobs(settings, site),
      ...(plugin.problems?.(settings, site, earlier) ?? []),
    ],
    create: (settings, site) => createSink(plugin, stage, settings, site),
  };
}

function unknownJobs({ jobs = [] }: DestinationKeys, { definitions }: Site): ConfigProblem[] {
  return jobs
    .filter((job) => !definitions.some(({ name }) => name === job))
    .map((job) => ({ path: ['jobs'], rule: `names ${job}, which is not under jobs` }));
}

function createSink<Settings extends DestinationKeys>(
  plugin: DestinationPlugin<Settings>,
  stage: StageDeclaration,
  settings: Settings,
  site: Site,
): Sink {
  const { name, jobs } = settings;
  const definitions = site.definitions.filter((one) => isLive(one) && (jobs?.includes(one.name) ?? true));
  // While all its jobs are dry runs, a destination has no consumer group.
  const inputs = definitions.length > 0 ? inputsOf(site.kafka.prefix, stage, name) : [];
  const group = inputs[0]?.group;
  const open = (deployment: string): Promise<Destination> => plugin.open(settings, site, deployment);
  return {
    name,
    definitions,
    needs: { topics: [EXPORT_REPORTS], inputs, writes: plugin.writes?.(settings) },
    credentialUrls: plugin.credentialUrls?.(settings),
    services: {
      async export(engine, task) {
        if (!group) return [];
        const { exportService } = await import('./exporter.js');
        const destination = await open(engine.deployment);
        return [exportService(engine, { name, group, inputs, definitions, destination }, task)];
      },
    },
    async prepare(roles) {
      if (roles.includes('export')) await plugin.prepare?.(settings, site);
    },
    // A check exports nothing, so the deployment need not be known.
    areas: ({ write }) => [doctorArea(name, () => open('unknown'), write)],
    retryPath: (letter, { progress }) =>
      group && letter.destination === name ? [progress.merge, ...inputs] : [],
  };
}

function doctorArea(name: string, open: () => Promise<Destination>, mayWrite?: boolean): Area {
  return {
    name: `Destination (${name})`,
    limitSeconds: mayWrite ? WRITING_SECONDS : undefined,
    async check(task) {
      const destination = await open();
      return destination.check(task, mayWrite).finally(() => destination.close?.());
    },
  };
}
