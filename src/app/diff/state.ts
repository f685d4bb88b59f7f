/** The base or the head, analyzed together with the part of the estate that is downstream of it. */
import { distinct, groupBy } from '../../model/collections.js';
import { isTable, tableRef } from '../../model/names/bigquery.js';
import { refKey, subjectId } from '../../model/ref.js';
import { columnsOf, fieldsOf } from '../../sources/dataform/analysis/fields.js';
import { isRelation } from '../../sources/dataform/analysis/scripts.js';
import type { GivenSchemas } from '../../sources/dataform/schemas/given-schemas.js';
import type { ActionLineage, Field } from '../../sql/common/types.js';
import { jobLineageOf } from '../../sql/job-lineage.js';
import type { Inspection, Misfit, NameUse, RoutineCall, Shape } from '../../sql/lineage/inspection.js';
import { type ProjectOptions, SqlProject } from '../../sql/project.js';
import { type Script, scriptOfJob, scriptsOfProject } from './scripts.js';
import type { Flow, Job, Side } from './side.js';
import { ANY_COLUMNS, Table, tableKey, Tables } from './tables.js';

export interface Traced {
  script: Script;
  lineage: ActionLineage;
  /** The `refKey`s of the tables that it reads. */
  reads: ReadonlySet<string>;
  /** By their place in the SQL. */
  names: ReadonlyMap<string, NameUse>;
  misfits: Misfit[];
  calls: RoutineCall[];
  /** The columns of an incremental table that only its full build gives. */
  notIncremented: string[];
  /** The tables that it creates, by name. */
  shapes: ReadonlyMap<string, Shape>;
}

export class State {
  readonly tables = new Tables();
  /** By the key of the script. */
  readonly traced: ReadonlyMap<string, Traced>;
  /** The side's jobs, then the estate's. */
  readonly jobs: Job[];
  /** The columns that `--schemas` gives for the tables that the project builds. The SQL overrules them. */
  readonly stored = new Tables();
  /** By the `refKey` of the table that each builds. */
  private readonly builders = new Map<string, Traced>();
  private readonly scripts: Script[];
  private schemas?: Record<string, Field[]>;

  constructor(
    readonly side: Side,
    readonly estate: Side,
    private readonly given?: GivenSchemas,
  ) {
    this.jobs = [...side.jobs.values(), ...estate.jobs.values()];
    // The estate's readers must find the side's columns in a table, and not those that another writer once gave it.
    const own = new Set([
      ...side
        .actions()
        .filter(isRelation)
        .map(({ target }) => tableKey(target)),
      ...[...side.jobs.values()].flatMap(({ outputs }) => outputs.map(refKey)),
    ]);
    const others = [...estate.jobs.values()].filter(
      ({ outputs }) => !outputs.some((table) => own.has(refKey(table))),
    );
    this.scripts = [
      ...side.compilations.flatMap((compilation) => scriptsOfProject(compilation, true)),
      ...[...side.jobs.values()].flatMap((job) => scriptOfJob(job, true) ?? []),
      ...estate.compilations.flatMap((compilation) => scriptsOfProject(compilation, false)),
      ...others.flatMap((job) => scriptOfJob(job, false) ?? []),
    ];
    this.traced = this.trace();
    this.addBuiltTables();
    this.addWrittenTables();
  }

  /** Traces all SQL. With `options`, it shows what the SQL would read if the tables were different. */
  trace(options?: ProjectOptions): Map<string, Traced> {
    const project = new SqlProject(this.scripts, { ...options, inspects: true });
    this.schemas ??= this.gatherSchemas(distinct(this.scripts.flatMap((one) => project.tablesNamedBy(one))));
    const analysis = project.analyze(this.schemas);
    let next = analysis.next();
    while (!next.done) next = analysis.next();
    return new Map(
      Array.from(next.value, ([script, lineage]) => [
        script.key,
        tracedOf(script, lineage, project.findingsOf(script)),
      ]),
    );
  }

  /** The lineage that the side itself states. */
  flows(): Flow[] {
    const ofActions = [...this.traced.values()]
      .filter(({ script }) => script.isOwn && script.action)
      .flatMap(({ lineage }) => jobLineageOf(lineage).outputs)
      .flatMap(({ dataset: to, sources = [] }) =>
        sources.flatMap(({ dataset: from, columns }): Flow[] => [
          { from, to },
          ...columns.map((edge) => ({ from, to, fromColumn: edge.from, toColumn: edge.to })),
        ]),
      );
    return [...ofActions, ...[...this.side.jobs.values()].flatMap(({ flows }) => flows)];
  }

  /** Whether any columns that the script finds come from the catalog, which may not have seen the newest ones. */
  restsOnCatalog({ reads }: Traced): boolean {
    const upstream = new Set(reads);
    for (const key of upstream) {
      if (this.tables.get(key)?.origin === 'catalog') return true;
      for (const source of this.builders.get(key)?.reads ?? []) upstream.add(source);
    }
    return false;
  }

  /** The columns of the tables that the SQL names, unless an action is about to build them anew. */
  private gatherSchemas(named: string[]): Record<string, Field[]> {
    const rebuilt = new Set(
      this.scripts.flatMap(({ action }) =>
        action && (isRelation(action) || action.hasOutput) ? action.target : [],
      ),
    );
    const lookups = this.given?.lookUp(named.filter(isTable));
    const schemas: Record<string, Field[]> = {};
    for (const name of named) {
      const key = tableKey(name);
      const lookup = lookups?.get(name);
      const cataloged = this.side.tables.get(key) ?? this.estate.tables.get(key);
      if (lookup?.outcome === 'found' && lookup.metadata.fields.length > 0) {
        const table = new Table(tableRef(name), 'given', columnsOf(lookup.metadata.fields));
        (rebuilt.has(name) ? this.stored : this.tables).set(key, table);
        if (!rebuilt.has(name)) schemas[name] = lookup.metadata.fields;
      } else if (cataloged?.isWhole && !rebuilt.has(name)) {
        this.tables.set(key, new Table(cataloged.ref, 'catalog', cataloged.columns));
        schemas[name] = fieldsOf(cataloged.columns);
      }
    }
    return schemas;
  }

  /** Where the side and the estate both build a table, the side's columns count. */
  private addBuiltTables(): void {
    const ownLast = [...this.traced.values()].sort((a, b) => Number(a.script.isOwn) - Number(b.script.isOwn));
    for (const builder of ownLast) {
      const { script, shapes } = builder;
      for (const [name, { fields, stars }] of shapes) {
        // A routine that is only defined builds nothing yet, and an assertion's view is no table of the catalog.
        if (script.part !== undefined || script.reader.readerType === 'ASSERTION') continue;
        const table = new Table(
          tableRef(name),
          script.isOwn ? 'side' : 'downstream',
          columnsOf(fields),
          stars,
        );
        this.tables.set(refKey(table.ref), table);
        this.builders.set(refKey(table.ref), builder);
      }
    }
  }

  /** The tables that the side's events write or describe. A whole schema overrules what the SQL suggests. */
  private addWrittenTables(): void {
    const jobs = [...this.side.jobs.values()];
    const written = new Set(jobs.flatMap(({ outputs }) => outputs.map(refKey)));
    const flowsInto = groupBy(
      jobs.flatMap(({ flows }) => flows),
      ({ to }) => refKey(to),
    );
    const dbtJobs = new Set(jobs.filter(({ isDbt }) => isDbt).map(({ ref }) => subjectId(ref)));
    for (const [key, { ref, columns, isWhole, listedBy }] of this.side.tables) {
      if (!written.has(key) && listedBy.length === 0) continue;
      // Without its catalog file, dbt lists only the columns that people have documented, and with no types.
      const isOnlyDocumented =
        listedBy.some((job) => dbtJobs.has(job ?? '')) && !columns.some(({ type }) => type);
      if (isWhole && !isOnlyDocumented) this.tables.set(key, new Table(ref, 'side', columns));
      else if (this.tables.get(key)?.origin !== 'side') {
        const filled = (flowsInto.get(key) ?? []).flatMap(({ toColumn: name }) => (name ? { name } : []));
        this.tables.set(key, new Table(ref, 'side', [...filled, ...columns], [ANY_COLUMNS]));
      }
    }
  }
}

function notIncrementedIn(builds: readonly Inspection[], target: string): string[] {
  const [full, incremental] = builds.map(({ shapes }) => shapes.get(target));
  if (!full || !incremental || incremental.stars.length > 0) return [];
  const given = new Set(incremental.fields.map(({ name }) => name.toLowerCase()));
  return full.fields.map(({ name }) => name).filter((name) => !given.has(name.toLowerCase()));
}

function tracedOf(
  script: Script,
  lineage: ActionLineage,
  { created, inspections }: ReturnType<SqlProject['findingsOf']>,
): Traced {
  const { action } = script;
  const buildsTarget =
    action && (isRelation(action) || (action.hasOutput && !lineage.routines.includes(action.target)));
  const shapeOf = (table: string): Shape => {
    const fields = lineage.outputs[table];
    if (fields) return { fields, stars: [] };
    return inspections[0]?.shapes.get(table) ?? { fields: [], stars: [ANY_COLUMNS] };
  };
  const built = [...created, ...(buildsTarget ? [action.target] : [])];
  return {
    script,
    lineage,
    reads: new Set(lineage.reads.filter(isTable).map(tableKey)),
    names: new Map(
      inspections.flatMap(({ names }, index) =>
        Array.from(names, ([place, use]) => [`${index} ${place}`, use]),
      ),
    ),
    misfits: inspections.flatMap(({ misfits }) => misfits),
    calls: inspections.flatMap(({ calls }) => calls),
    notIncremented: notIncrementedIn(inspections, script.target),
    shapes: new Map(built.filter(isTable).map((table) => [table, shapeOf(table)])),
  };
}
