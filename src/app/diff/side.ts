/** What `diff` knows of the base, of the head, and of the estate around them. */
import { getOrAdd, groupBy } from '../../model/collections.js';
import { type CurrentEntity, currentView, type ViewRules } from '../../model/current.js';
import { EVERY_COLUMN } from '../../model/columns.js';
import { statementsAbout } from '../../model/links.js';
import { type Listing, listingsOf } from '../../model/listings.js';
import { type Ref, refKey } from '../../model/ref.js';
import { type Column, ofKind, oldestFirst, type Statement } from '../../model/statement.js';
import type { Subject } from '../../model/subject.js';
import type { Action } from '../../sources/dataform/analysis/action.js';
import type { Compilation, Reading } from '../../sources/dataform/analysis/reading.js';
import type { Reader } from './result.js';

/** A flow between tables, or from a column. With no `toColumn`, that column chooses the table's rows. */
export interface Flow {
  from: Ref;
  to: Ref;
  fromColumn?: string;
  toColumn?: string;
}

/** A reader that only the catalog tells of: a job, a check, or a view that states its own lineage. */
export interface Job {
  ref: Ref;
  reader: Reader;
  /** By `refKey`, each with the columns that the job's lineage names, and those of them by which it filters or joins. */
  inputs: Map<string, { table: Ref; columns: string[]; conditions: string[] }>;
  outputs: Ref[];
  /** Between tables and between columns. None passes through the job. */
  flows: Flow[];
  /** Whether `inputs` names columns for all that the job does. */
  hasColumnLineage: boolean;
  sql?: string;
  isDbt?: boolean;
  /** It runs checks, which are readers of their own. */
  isTest?: boolean;
}

/** A table that the catalog tells of. */
export interface CatalogTable {
  ref: Ref;
  /** The name as sent, where the store ignores case. */
  spelling?: string;
  /** By those who write the table. A reader's schema may be partial or out of date. */
  columns: Column[];
  isWhole: boolean;
  /** The ids of the jobs that have listed `columns`. A DatasetEvent or a crawl is no job. */
  listedBy: (string | undefined)[];
  /** The columns that each reader has listed, by the reader's id. */
  seenBy: Map<string, string[]>;
}

export class Side {
  readonly compilations: Compilation[] = [];
  /** Why a project does not compile. */
  readonly errors: string[] = [];
  /** These two are keyed by `refKey`. */
  readonly jobs = new Map<string, Job>();
  readonly tables = new Map<string, CatalogTable>();

  addProject({ compilations, gaps }: Reading): this {
    this.compilations.push(...compilations);
    for (const { code, message } of gaps) if (code === 'COMPILATION_ERRORS') this.errors.push(message);
    return this;
  }

  addSubject(subject: Subject, definitions: readonly ViewRules[]): void {
    const key = refKey(subject.ref);
    if (isAction(subject.ref) && this.targets().includes(subject.ref.name)) return;
    const job = subject.ref.type === 'check' ? checkOf(subject, definitions) : jobOf(subject, definitions);
    if (job) this.jobs.set(key, job);
    const entity = subject.ref.type === 'dataset' ? currentView(subject, definitions).entity : undefined;
    if (entity) this.tables.set(key, tableOf(subject, entity));
  }

  hasErrorIn(file: string | undefined): boolean {
    return this.errors.some((error) => error.startsWith(`${file}: `));
  }

  actions(): Action[] {
    return this.compilations.flatMap(({ actions }) => actions);
  }

  /** The targets of all actions, as `project.dataset.name`. */
  targets(): string[] {
    return this.actions().map(({ target }) => target);
  }
}

export const isAction = ({ namespace }: Ref): boolean => namespace.startsWith('dataform://');

function jobOf(subject: Subject, definitions: readonly ViewRules[]): Job | undefined {
  const { ref } = subject;
  const viewWith = (processLayer: boolean) =>
    currentView(
      subject,
      definitions.map((rules) => ({ ...rules, processLayer, includeIndirect: true, foldsRowUses: true })),
    );
  const view = viewWith(true);
  const inputs: Job['inputs'] = new Map();
  const outputs = new Map<string, Ref>();
  for (const { from, to, columns } of view.edges) {
    if (to.type === 'dataset') outputs.set(refKey(to), to);
    if (from.type !== 'dataset') continue;
    const input = getOrAdd(inputs, refKey(from), () => ({ table: from, columns: [], conditions: [] }));
    if (!columns) continue;
    input.columns.push(columns.from);
    if (columns.transformations.some((label) => /FILTER|JOIN/.test(label)))
      input.conditions.push(columns.from);
  }
  if (inputs.size + outputs.size === 0) return undefined;

  const inForce = new Set(view.edges.flatMap(({ statements }) => statements));
  const stated = oldestFirst(ofKind(subject.statements, 'lineage')).filter(({ hash }) => inForce.has(hash));
  const analysis = stated.findLast(({ content }) => content.analysis)?.content.analysis;
  for (const { dataset, columns } of analysis?.tests ?? [])
    inputs.get(refKey(dataset))?.columns.push(...columns);
  const traced = new Set(view.edges.flatMap(({ to, columns }) => (columns ? refKey(to) : [])));
  const tracesAllOutputs = outputs.size > 0 && [...outputs.keys()].every((key) => traced.has(key));

  const { entity } = view;
  const property = (name: string): string | undefined =>
    entity?.properties.find((one) => one.name === name)?.value;
  const reader: Reader = isAction(ref)
    ? {
        reader: ref.name,
        readerType: property('actionType') === 'ASSERTION' ? 'ASSERTION' : 'ACTION',
        file: property('filePath'),
      }
    : { reader: ref.name, readerType: ref.type === 'job' ? 'JOB' : 'VIEW', readerNamespace: ref.namespace };
  return {
    ref,
    reader,
    inputs,
    outputs: [...outputs.values()],
    flows: viewWith(false).edges.map(({ from, to, columns }) => ({
      from,
      to,
      fromColumn: columns?.from,
      toColumn: columns?.to === EVERY_COLUMN ? undefined : columns?.to,
    })),
    hasColumnLineage: analysis ? analysis.problem === undefined : tracesAllOutputs,
    sql: entity?.sql?.text ?? entity?.queryText ?? undefined,
    isDbt: entity?.jobType?.integration?.toUpperCase() === 'DBT',
    isTest: entity?.jobType?.jobType?.toUpperCase() === 'TEST',
  };
}

/** A Dataform assertion is an action too, and counts as that. A metric cannot fail. */
function checkOf(subject: Subject, definitions: readonly ViewRules[]): Job | undefined {
  const { ref, statements } = subject;
  const newest = oldestFirst([...ofKind(statements, 'check'), ...ofKind(statements, 'result')]).at(-1);
  if (!newest) return undefined;
  const { definition, check } = newest.content;
  const isConfigured = definitions.some((rules) => rules.definition === definition);
  if (check.assertion || check.isMetric || !isConfigured) return undefined;
  const input = {
    table: check.dataset,
    columns: check.column === undefined ? [] : [check.column],
    conditions: [],
  };
  return {
    ref,
    reader: { reader: check.name, readerType: 'CHECK' },
    inputs: new Map([[refKey(check.dataset), input]]),
    outputs: [],
    flows: [],
    hasColumnLineage: true,
  };
}

function tableOf(subject: Subject, { definitions, spelling }: CurrentEntity): CatalogTable {
  const statements = statementsAbout(subject, definitions);
  const { schemas } = listingsOf(statements);
  const own = sinceLastRewrite(schemas.filter(({ isWritten, replaces }) => isWritten || replaces));
  const columns = new Map<string, Column>();
  for (const listing of own.toSorted((a, b) => a.at - b.at))
    for (const { name, type } of columnsIn(listing, statements))
      columns.set(name.toLowerCase(), { name, type });

  const seenBy = new Map<string, string[]>();
  const ofReaders = schemas.filter(({ isWritten }) => !isWritten);
  for (const [job, listings] of groupBy(ofReaders, ({ job }) => job))
    if (job !== undefined) seenBy.set(job, [...new Set(listings.flatMap(({ names }) => [...names]))]);

  return {
    ref: subject.ref,
    spelling,
    columns: [...columns.values()],
    isWhole: own.some(({ isFinal }) => isFinal),
    listedBy: own.map(({ job }) => job),
    seenBy,
  };
}

function sinceLastRewrite(listings: Listing[]): Listing[] {
  return listings.filter(({ at }) => !listings.some((other) => other.replaces && other.at > at));
}

function columnsIn({ hash }: Listing, statements: readonly Statement[]): Column[] {
  const description = ofKind(statements, 'description').find((one) => one.hash === hash);
  return description?.content.attributes.columns ?? [];
}
