import { stringify } from 'csv-stringify/sync';
import type { Task } from '../../../runtime/waiting.js';
import {
  BadObjects,
  type ObjectRequest,
  RestCollection,
  type RestContext,
  withoutEmptyLists,
} from './rest-collection.js';
import {
  type Blindata,
  checksOn,
  collect,
  type Collection,
  FILTERS,
  INVALID,
  Refusal,
  type UploadResult,
} from './blindata.js';
import { credentialsOf, Http, type Request } from './http.js';
import {
  Flow,
  propertiesOf,
  QualityCheck,
  QualityResult,
  QualitySuite,
  QueryBucket,
  QueryStatement,
  Routine,
  System,
} from './objects.js';
import { RestEntities } from './rest-entities.js';
import type { BlindataConnection } from './settings.js';
import { section, WIRE, type Wire } from './wire.js';

export type DiagnosedTenant = Blindata & {
  suites: Pick<Collection<QualitySuite, 'search'>, 'list' | 'remove'>;
};

/** The stamps of a System that Tributary created. */
const OWNER_STAMPS = ['openLineageOwner', 'tributary.owner'];
/** A System that cannot be written may be a bad object itself, so a few are tried. */
const MOST_SYSTEMS_TRIED = 3;
/** A filter that lets this many other objects through is being ignored, and the doctor does not read on. */
const MOST_STRANGERS = 2000;

/** One connection to Blindata. All tasks share its token, its limit on concurrent calls and its pauses. */
export class BlindataClient {
  private readonly http: Http;
  private readonly wire: Wire;
  private readonly badObjects: BadObjects;
  private readonly shown = new Set<string>();

  constructor(private readonly settings: BlindataConnection) {
    this.http = new Http(settings, credentialsOf(settings, settings.timeoutSeconds * 1000));
    this.wire = { ...WIRE, ...settings.wire };
    this.badObjects = new BadObjects(this.http, (suspect, task) => this.canWrite(suspect, task));
  }

  /** The tenant as one task uses it: once the task is aborted, no further call starts. */
  for(task: Task): Blindata {
    return this.tenantOf({ ...this.contextOf(task), call: (request) => this.badObjects.call(request, task) });
  }

  /** The doctor follows up no 500, and removes the suites that the pipeline only ever makes by importing checks. */
  forDoctor(task: Task): DiagnosedTenant {
    const context = { ...this.contextOf(task), mostStrangers: MOST_STRANGERS };
    const suites = new RestCollection(context, 'suites', QualitySuite, { mayBeAbridged: true });
    return { ...this.tenantOf(context), suites };
  }

  private contextOf(task: Task): RestContext {
    const { http, wire, settings, shown } = this;
    return { call: (request) => http.call(request, task), wire, pageSize: settings.pageSize, shown };
  }

  private tenantOf(context: RestContext): Blindata {
    const ofChecks = { filtersOf: FILTERS.check, query: { includeProperties: 'true' } };
    return {
      systems: new RestCollection(context, 'systems', System),
      entities: new RestEntities(context),
      routines: new RestCollection(context, 'routines', Routine, { filtersOf: FILTERS.member }),
      flows: new RestCollection(context, 'flows', Flow, { filtersOf: FILTERS.flow, mayBeAbridged: true }),
      uploadFlows: (rows) => this.upload(context, 'flows', rows),
      buckets: new RestCollection(context, 'buckets', QueryBucket, {
        filtersOf: FILTERS.named,
        isOptional: true,
      }),
      statements: new RestCollection(context, 'statements', QueryStatement, {
        filtersOf: FILTERS.statement,
        isOptional: true,
      }),
      checks: new RestCollection(context, 'checks', QualityCheck, ofChecks),
      checksOn: (entity) =>
        checksOn(
          new RestCollection(context, 'checks', QualityCheck, { ...ofChecks, isOptional: true }),
          entity,
        ),
      results: new RestCollection(context, 'results', QualityResult, {
        filtersOf: FILTERS.result,
        isConverted: true,
        mayBeAbridged: true,
      }),
      importCheck: (qualitySuite, check) =>
        this.bulk(context, 'checks.import', {
          body: { qualitySuite, qualityChecks: [withoutEmptyLists(check)] },
          control: () => ({ path: this.wire['checks.import'], body: [] }),
        }),
      uploadResults: (rows) => this.upload(context, 'results', rows),
    };
  }

  /** Writes one of Tributary's own Systems back as it is. With none to try, nothing speaks against the server. */
  private async canWrite(suspect: Request, task: Task): Promise<boolean> {
    const { systems } = this.tenantOf(this.contextOf(task));
    const isOurs = (system: System): boolean =>
      propertiesOf(system).some(({ name }) => OWNER_STAMPS.includes(name));
    const own = await collect(
      systems.list(),
      (system) => isOurs(system) && !suspect.path.endsWith(system.uuid),
    );
    for (const { uuid } of own.slice(0, MOST_SYSTEMS_TRIED)) {
      try {
        const system = await systems.get(uuid);
        if (system) await systems.replace(system);
        return true;
      } catch (error) {
        if (error instanceof Refusal) return true;
      }
    }
    return own.length === 0;
  }

  private upload(
    context: RestContext,
    kind: 'flows' | 'results',
    rows: readonly object[],
  ): Promise<UploadResult> {
    const { wire } = context;
    const columns = Array.from(section(wire, `${kind}.csv`), ([key, header]) => ({ key, header }));
    const formOf = (some: readonly object[]): FormData => {
      const csv = stringify([...some], { header: true, quoted_string: true, columns });
      const form = new FormData();
      form.append(wire['upload.part'], new Blob([csv], { type: 'text/csv' }), `${kind}.csv`);
      return form;
    };
    const route = `${kind}.upload` as const;
    return this.bulk(context, route, {
      body: formOf(rows),
      rows,
      control: () => ({ path: wire[route], body: formOf([]) }),
    });
  }

  /** The counts decide. A `message` may explain a discarded row, but may also just announce success. */
  private async bulk(
    { call, wire }: RestContext,
    route: keyof Wire,
    request: Pick<ObjectRequest, 'body' | 'rows' | 'control'>,
  ): Promise<UploadResult> {
    const sent = await call({
      ...request,
      method: 'POST',
      route,
      path: wire[route],
      refusals: [...INVALID, 403, 409],
    });
    const reply = (sent ?? {}) as Record<string, unknown>;
    const count = (outcome: 'created' | 'updated' | 'discarded'): number =>
      Number(reply[wire[`upload.json.${outcome}`]] ?? 0);
    const errors = [reply[wire['upload.json.errors']]].flat().filter(Boolean);
    const [first] = errors.map((error) => (error as { message?: unknown }).message ?? error);
    const reason = first ?? (reply.message || 'no reason given');
    const isAllTaken = count('created') + count('updated') === (request.rows?.length ?? 1);
    return {
      complete: errors.length === 0 && count('discarded') === 0 && isAllTaken,
      message: this.http.quote(typeof reason === 'string' ? reason : JSON.stringify(reason)),
    };
  }
}
