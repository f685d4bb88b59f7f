import { randomUUID } from 'node:crypto';
import { validate } from '../http/messages.js';
import { found } from './errors.js';
import { type ApiAction, convertGraph } from './graph.js';
import { InvocationOptions, runActions } from './invocation.js';
import { projectNumber } from './wire.js';

export interface CompileOptions {
  releaseConfig?: string;
  workspace?: string;
  userScoped?: boolean;
  /** In the API's own form, for what no compiled graph gives. */
  extraActions?: object[];
}

export interface Resource {
  name: string;
}

interface Compilation {
  resource: Resource;
  actions: ApiAction[];
  userScoped?: boolean;
}

/** One repository of the stand-in. Its maps hold resources by id, in the order of their creation. */
export class Repository {
  readonly resource: Resource;
  readonly releaseConfigs = new Map<string, Resource>();
  readonly workflowConfigs = new Map<string, Resource>();
  readonly compilations = new Map<string, Compilation>();
  readonly invocations = new Map<string, { resource: Resource; startedAt: Date; actions: object[] }>();
  private readonly live = new Map<string, string>();
  /** References spell the project as its number, while names keep its id. */
  private readonly numbered: string;

  constructor(
    readonly project: string,
    readonly location: string,
    readonly id: string,
    labels?: Record<string, string>,
  ) {
    const path = `locations/${location}/repositories/${id}`;
    this.resource = { name: `projects/${project}/${path}`, ...{ labels } };
    this.numbered = `projects/${projectNumber(project)}/${path}`;
  }

  /** Adds a compilation of the output of `dataform compile --json`, and gives its id. It does not go live. */
  compile(graph: unknown, options: CompileOptions = {}): string {
    const { releaseConfig, workspace, userScoped, extraActions = [] } = options;
    const { summary, actions } = convertGraph(graph);
    const id = randomUUID();
    const resource = {
      name: this.nameOf('compilationResults', id),
      ...summary,
      createTime: new Date().toISOString(),
      releaseConfig: this.reference('releaseConfigs', releaseConfig),
      workspace: this.reference('workspaces', workspace),
      gitCommitish: !releaseConfig && !workspace && 'main',
      privateResourceMetadata: userScoped && { userScoped },
    };
    this.compilations.set(id, {
      resource,
      actions: [...actions, ...(extraActions as ApiAction[])],
      userScoped,
    });
    return id;
  }

  /** Adds or replaces a release config. A graph becomes its live compilation, whose id is given. */
  release(
    id: string,
    graph?: unknown,
    options: CompileOptions & { disabled?: boolean } = {},
  ): string | undefined {
    const compilation =
      graph === undefined ? undefined : this.compile(graph, { ...options, releaseConfig: id });
    if (compilation) this.live.set(id, compilation);
    else this.live.delete(id);
    const resource = {
      name: this.nameOf('releaseConfigs', id),
      gitCommitish: 'main',
      disabled: options.disabled,
      releaseCompilationResult: this.reference('compilationResults', compilation),
    };
    this.releaseConfigs.set(id, resource);
    return compilation;
  }

  /** Adds a workflow invocation, and gives its id. */
  invoke(input: InvocationOptions = {}): string {
    const options = validate(InvocationOptions, input);
    const { releaseConfig } = options;
    const compilationId =
      options.compilation ??
      (releaseConfig ? this.live.get(releaseConfig) : [...this.compilations.keys()].at(-1));
    const { actions: compiled, userScoped } = found(
      this.compilations.get(compilationId ?? ''),
      'a compilation to run',
    );
    const { id, startedAt, state, timing, actions } = runActions(compiled, options);
    const workflowConfig = releaseConfig && this.scheduleOf(releaseConfig);
    const resolvedCompilationResult = this.reference('compilationResults', compilationId);
    const resource = {
      name: this.nameOf('workflowInvocations', id),
      state,
      invocationTiming: timing,
      workflowConfig,
      compilationResult: !workflowConfig && resolvedCompilationResult,
      resolvedCompilationResult,
      privateResourceMetadata: userScoped && { userScoped },
    };
    this.invocations.set(id, { resource, startedAt, actions });
    return id;
  }

  private scheduleOf(releaseConfig: string): string | undefined {
    const id = `run-${releaseConfig}`;
    const resource = {
      name: this.nameOf('workflowConfigs', id),
      releaseConfig: this.reference('releaseConfigs', releaseConfig),
    };
    this.workflowConfigs.set(id, resource);
    return this.reference('workflowConfigs', id);
  }

  private nameOf(collection: string, id: string): string {
    return `${this.resource.name}/${collection}/${id}`;
  }

  private reference(collection: string, id: string | undefined): string | undefined {
    return id && `${this.numbered}/${collection}/${id}`;
  }
}
