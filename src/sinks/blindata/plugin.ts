/** Blindata as a sink. Each connection is one sink with its own consumer groups, so a tenant that is down holds up no other. */
import type { Definition } from '../../engine/definition.js';
import type { Engine } from '../../engine/engine.js';
import { Pipeline } from '../../engine/pipeline.js';
import type { Area, DoctorOptions, Needs, Service, Site } from '../../engine/plugin.js';
import { inputOf, type StageInput } from '../../engine/progress.js';
import { DeadLetter } from '../../engine/records.js';
import type { RunTarget, Sink, SinkPlugin } from '../../engine/sink.js';
import { digest } from '../../model/digest.js';
import { retry, type Task } from '../../runtime/waiting.js';
import { BlindataClient } from './client/client.js';
import { BlindataConnection } from './client/settings.js';
import { KafkaStages } from './stages.js';
import { TenantTarget } from './target.js';
import type { Tenant } from './tenant/tenant.js';
import { CHANGES, FLOWS, type Inputs, STAGES } from './tenant/changes.js';

export const blindataSink: SinkPlugin<BlindataConnection> = {
  type: 'BLINDATA',
  section: 'connections',
  settings: BlindataConnection,
  topics: [CHANGES, FLOWS],
  stages: Object.values(STAGES),
  create: (connection, site, all) => new BlindataSink(connection, site, all.length > 1),
  areasIfAbsent: ({ definitions }, options) => areasOf([], definitions, options),
};

export class BlindataSink implements Sink {
  readonly name: string;
  readonly service = 'Blindata';
  readonly definitions: Definition[];
  readonly needs: Needs;
  readonly credentialUrls: string[];
  readonly services: Sink['services'] = {
    resolve: (engine, task) => this.start(engine, ['resolve'], task),
    sink: (engine, task) => this.start(engine, ['entities', 'flows', 'quality'], task),
  };
  private readonly inputs: Inputs;
  /** The groups of a site with one connection. With several, each connection's groups start where these stopped. */
  private readonly formerInputs?: Inputs;
  private client?: BlindataClient;

  constructor(
    private readonly connection: BlindataConnection,
    private readonly site: Site,
    isOneOfSeveral: boolean,
  ) {
    const { name, url, oauth2 } = connection;
    const { prefix } = site.kafka;
    this.name = name;
    this.definitions = site.definitions.filter((definition) => definition.connection === name);
    this.credentialUrls = oauth2 ? [url, oauth2.tokenUrl] : [url];
    this.inputs = groupsOf(prefix, isOneOfSeveral ? name : undefined);
    this.formerInputs = isOneOfSeveral ? groupsOf(prefix) : undefined;
    this.needs = {
      topics: blindataSink.topics,
      inputs: Object.values(this.inputs),
      formerGroups: this.formerInputs && Object.values(this.formerInputs).map(({ group }) => group),
    };
  }

  tenant({ identity, redis }: Engine): Tenant {
    const { name, url, tenant, concurrency, uploadRows, systemsRefreshSeconds } = this.connection;
    const client = (this.client ??= new BlindataClient(this.connection));
    return {
      connection: name,
      definitions: this.definitions,
      deployment: identity,
      blindata: (task) => client.for(task),
      cache: redis,
      cacheKey: digest([url, tenant]),
      concurrency,
      uploadRows,
      systemsRefreshSeconds,
    };
  }

  target(engine: Engine, definition: Definition, task: Task): RunTarget {
    const tenant = this.tenant(engine);
    return new TenantTarget(
      tenant,
      definition,
      new KafkaStages(engine, tenant, this.inputs).forRun(task),
      task,
    );
  }

  /** A subject comes back through merge and resolve. A result is written to its topic again. */
  retryPath({ source, destination, definition }: DeadLetter, { progress }: Engine): StageInput[] {
    const named = this.site.definitions.find(({ name }) => name === definition);
    if (destination || (named?.connection ?? this.name) !== this.name) return [];
    const { resolve, entities, flows, quality } = this.inputs;
    const paths = [
      [progress.merge, resolve],
      [progress.merge, resolve, entities],
      [progress.merge, resolve, flows],
      [quality],
    ];
    return paths.find((path) => path.at(-1)?.topic === source.topic) ?? [];
  }

  areas(options: DoctorOptions): Promise<Area[]> {
    return areasOf([this.connection], this.site.definitions, options);
  }

  private async start(engine: Engine, names: (keyof Inputs)[], task: Task): Promise<Service[]> {
    for (const name of names) {
      const { group, topic } = this.inputs[name];
      const former = this.formerInputs?.[name];
      if (former) await retry(() => engine.kafka.admin.inheritOffsets(group, former.group, topic), task);
    }
    const stages = new KafkaStages(engine, this.tenant(engine), this.inputs);
    return names.map((name) => ({ subscription: stages[name]() }));
  }
}

/** The tenant of each connection. */
export function tenantsOf(pipeline: Pipeline): Tenant[] {
  return pipeline.config.sinks
    .filter((sink) => sink instanceof BlindataSink)
    .map((sink) => sink.tenant(pipeline));
}

function groupsOf(prefix: string, suffix?: string): Inputs {
  const entries = Object.entries(STAGES).map(([name, stage]) => [name, inputOf(prefix, stage, suffix)]);
  return Object.fromEntries(entries) as Inputs;
}

async function areasOf(
  connections: BlindataConnection[],
  definitions: Definition[],
  options: DoctorOptions,
): Promise<Area[]> {
  const { blindataAreas } = await import('./doctor/area.js');
  const { documentNamed } = await import('./doctor/document.js');
  const openapi = options.openapi === undefined ? undefined : await documentNamed(options.openapi);
  return blindataAreas({ connections, definitions }, { ...options, openapi });
}
