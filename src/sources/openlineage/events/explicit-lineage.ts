import { z } from 'zod';
import { unquotedColumn } from '../../../model/names/column-name.js';
import { type Ref, refKey, refLabel } from '../../../model/ref.js';
import { columnEdge, LineageBuilder, Transformations, useColumn } from './lineage.js';
import { optionalColumnName } from './columns.js';
import type { Datasets, Listed, Mention } from './datasets.js';
import { jobRef } from './event.js';
import { entries, entriesByName, type Facets } from './facets.js';
import type { Naming } from './naming.js';

const end = {
  type: z.enum(['DATASET', 'JOB']).default('DATASET'),
  namespace: z.unknown().optional(),
  name: z.unknown().optional(),
};
const Input = z.object({ ...end, field: optionalColumnName, transformations: Transformations });
const Upstream = z.object({ inputs: entries.optional(), fields: entriesByName });
const Entry = Upstream.extend(end);
const JobLineage = z.object({ entries });
const FieldEntry = z.object({ inputs: entries });

type End = { dataset: Mention } | { job: Ref };

/** Reads the `lineage` facets of an event, which name each target's own sources. */
export class ExplicitLineage {
  readonly lineage = new LineageBuilder();
  readonly otherJobs = new Map<string, Ref>();
  isWithdrawn = false;

  constructor(
    private readonly owner: Ref,
    private readonly datasets: Datasets,
    private readonly rules: { naming: Naming; ownsJobNamespace: (namespace: string) => boolean },
  ) {}

  readJobFacet(facets: Facets): void {
    const facet = facets.read('lineage', JobLineage);
    this.isWithdrawn = facet === null;
    for (const entry of facets.each('lineage.entries', facet?.entries ?? [], Entry)) {
      const target = this.end(entry, facets);
      if (target) this.readUpstream(target, entry, facets);
    }
  }

  readDatasetFacet({ mention, facets }: Listed): void {
    const facet = facets.read('lineage', Upstream);
    if (facet) this.readUpstream({ dataset: mention }, facet, facets);
    if (facet === null) this.lineage.withdrawsSources(mention);
  }

  private readUpstream(target: End, { inputs, fields }: z.infer<typeof Upstream>, facets: Facets): void {
    if ('dataset' in target) {
      this.lineage.writes(target.dataset);
      if (inputs) this.lineage.statesSources(target.dataset);
    }
    const addAll = (where: string, sent: unknown[], column?: string): void => {
      for (const input of facets.each(where, sent, Input)) {
        const source = this.end(input, facets);
        if (source) this.connect(source, target, input, column);
      }
    };
    addAll('lineage.inputs', inputs ?? []);
    for (const [name, sent] of facets.named(fields)) {
      const where = `lineage.fields.${name}`;
      const column = unquotedColumn(name);
      if ('dataset' in target) useColumn(target.dataset, column);
      addAll(`${where}.inputs`, facets.one(where, sent, FieldEntry)?.inputs ?? [], column);
    }
  }

  private connect(
    source: End,
    target: End,
    { field, transformations }: z.infer<typeof Input>,
    column?: string,
  ): void {
    const refOf = (one: End): Ref => ('job' in one ? one.job : one.dataset.name.ref);
    const isOwner = (one: End): boolean => refKey(refOf(one)) === refKey(this.owner);
    if ('dataset' in source && 'dataset' in target) {
      this.lineage.feeds(
        source.dataset,
        target.dataset,
        field ? columnEdge(field, column, transformations) : undefined,
      );
    } else if ('dataset' in source && isOwner(target)) {
      this.lineage.reads(source.dataset);
    } else if (!isOwner(source) || 'job' in target) {
      this.lineage.connects(refOf(source), refOf(target));
    }
  }

  private end(sent: Pick<z.infer<typeof Input>, keyof typeof end>, facets: Facets): End | undefined {
    if (sent.type === 'DATASET') {
      const dataset = this.datasets.refer('lineage', sent);
      return dataset && { dataset };
    }
    const job = (sent.name ?? sent.namespace ?? null) === null ? this.owner : jobRef(sent);
    if (job?.type !== 'job') {
      facets.report('lineage', 'a job needs both a namespace and a name');
    } else if (!this.rules.ownsJobNamespace(job.namespace)) {
      facets.report(
        'lineage',
        `the job ${refLabel(job)} belongs to no namespace of this definition`,
        'FOREIGN_JOB',
      );
    } else if (!this.rules.naming.ignoresJob(job)) {
      const named = job === this.owner ? job : this.rules.naming.job(job);
      const key = refKey(named);
      if (key !== refKey(this.owner) && !this.otherJobs.has(key)) {
        facets.tally.count('jobs, datasets and checks', 1);
        this.otherJobs.set(key, named);
      }
      return { job: named };
    }
    return undefined;
  }
}
