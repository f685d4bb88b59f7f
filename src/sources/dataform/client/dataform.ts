import { GoogleError } from '../../../clients/google/errors.js';
import { type Session, type Listing, segment, Service } from '../../../clients/google/service.js';
import { Pace } from '../../../clients/google/waiting.js';
import { getOrAdd } from '../../../model/collections.js';
import type { EventTime } from '../../../model/time.js';
import {
  CompilationAction,
  CompilationResult,
  Invocation,
  InvocationAction,
  Location,
  ReleaseConfig,
  Repository,
  WorkflowConfig,
} from './replies.js';

export interface Place {
  project: string;
  location: string;
}

export interface RepositoryName extends Place {
  repository: string;
}

const placePath = ({ project, location }: Place): string =>
  `projects/${segment(project)}/locations/${segment(location)}`;
const pathOf = (name: RepositoryName, collection: string, id?: string): string =>
  `${placePath(name)}/repositories/${segment(name.repository)}/${collection}${id === undefined ? '' : `/${segment(id)}`}`;

/** The reads of Dataform's v1 API. */
export class Dataform {
  /** The only location that a regional endpoint serves. */
  readonly region: string | undefined;
  private readonly service: Service;
  /** Invocations have a quota of their own, so their failures say nothing of the other calls. */
  private readonly invocationService: Service;
  private readonly paces = new Map<string, Pace>();
  private takesFilter = true;

  constructor(
    private readonly session: Session,
    private readonly invocationRequestsPerMinute: number,
  ) {
    const endpoint = new URL(session.connection.dataformEndpoint ?? 'https://dataform.googleapis.com');
    const root = `${endpoint.href.replace(/(?:\/v1(?:beta1)?)?\/*$/, '')}/v1`;
    this.region = /^dataform\.([\w-]+)\.rep\.googleapis\.com$/.exec(endpoint.hostname)?.[1];
    this.service = new Service('Dataform', root, session);
    this.invocationService = new Service('Dataform', root, session);
  }

  locations(project: string): Promise<Listing<string>> {
    return this.service.list(
      { path: `projects/${segment(project)}/locations`, field: 'locations' },
      Location,
    );
  }

  repositories(place: Place): Promise<Listing<Repository>> {
    return this.service.list({ path: `${placePath(place)}/repositories`, field: 'repositories' }, Repository);
  }

  releaseConfigs(name: RepositoryName): Promise<Listing<ReleaseConfig>> {
    const field = 'releaseConfigs';
    return this.service.list({ path: pathOf(name, field), field }, ReleaseConfig);
  }

  workflowConfigs(name: RepositoryName): Promise<Listing<WorkflowConfig>> {
    const field = 'workflowConfigs';
    return this.service.list({ path: pathOf(name, field), field }, WorkflowConfig);
  }

  /** Newest first. */
  compilations(name: RepositoryName, limit: number): Promise<Listing<CompilationResult>> {
    const field = 'compilationResults';
    const query = { orderBy: 'create_time desc' };
    return this.service.list({ path: pathOf(name, field), field, query, limit }, CompilationResult);
  }

  compilation(name: RepositoryName, id: string): Promise<CompilationResult> {
    return this.service.get({ path: pathOf(name, 'compilationResults', id) }, CompilationResult);
  }

  /** A malformed action is `undefined`. */
  async compilationActions(name: RepositoryName, id: string): Promise<(CompilationAction | undefined)[]> {
    const call = {
      path: `${pathOf(name, 'compilationResults', id)}:query`,
      field: 'compilationResultActions',
    };
    return (await this.service.list(call, CompilationAction.optional().catch(undefined))).items;
  }

  /**
   * In descending order of name, which is the only order on offer and seems to be newest first. Older
   * ones than `since` may come too: its filter is not documented, and is dropped if Google refuses it.
   */
  async invocations(name: RepositoryName, limit: number, since?: EventTime): Promise<Listing<Invocation>> {
    const field = 'workflowInvocations';
    const filter =
      since !== undefined && since >= 1e6 && this.takesFilter
        ? `invocation_timing.start_time.seconds > ${Math.floor(since / 1e6) - 1}`
        : undefined;
    const query = { orderBy: 'name desc', ...(filter && { filter }) };
    try {
      const call = { path: pathOf(name, field), field, query, limit, pace: this.paceOf(name) };
      return await this.invocationService.list(call, Invocation);
    } catch (error) {
      if (!filter || !(error instanceof GoogleError) || error.particulars.status !== 400) throw error;
      this.takesFilter = false;
      return this.invocations(name, limit);
    }
  }

  async invocationActions(name: RepositoryName, id: string): Promise<InvocationAction[]> {
    const path = `${pathOf(name, 'workflowInvocations', id)}:query`;
    const call = { path, field: 'workflowInvocationActions', pace: this.paceOf(name) };
    return (await this.invocationService.list(call, InvocationAction)).items;
  }

  /** The quota is per project and region. */
  private paceOf(place: Place): Pace {
    const create = (): Pace => new Pace(this.invocationRequestsPerMinute, this.session);
    return getOrAdd(this.paces, placePath(place), create);
  }
}
