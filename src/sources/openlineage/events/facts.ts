import { distinct } from '../../../model/collections.js';
import { digest } from '../../../model/digest.js';
import type { Gap } from '../../../model/gaps.js';
import { type Ref, refKey, refLabel } from '../../../model/ref.js';
import { checkRef } from '../../../model/results.js';
import {
  type Attributes,
  type Content,
  type ContentOf,
  type Sighting,
  type Statement,
  statement,
} from '../../../model/statement.js';
import type { Subject } from '../../../model/subject.js';
import { jobAttributes } from './attributes.js';
import { LineageBuilder, type LineageParts, readColumnLineage } from './lineage.js';

import { Datasets, type Listed } from './datasets.js';
import { countEdges, type EdgeSettings, Tally } from './tally.js';
import { type DatasetEvent, type JobEvent, type LineageEvent, Removal } from './event.js';
import { ExplicitLineage } from './explicit-lineage.js';
import { exporterOf } from '../../../model/export-mark.js';
import { Facets } from './facets.js';
import type { Naming } from './naming.js';
import { type QualityRules, readResults } from './quality.js';
import { cleanText } from '../../../sql/masking/texts.js';

const MAX_PRODUCER_LENGTH = 300;

export interface FactRules extends EdgeSettings {
  definition: string;
  naming: Naming;
  ownsJobNamespace: (jobNamespace: string) => boolean;
  quality: QualityRules;
  storesSourceCode: boolean;
  /** Whether a job goes when the Tributary that exported it says that it has gone. */
  followsRemovals: boolean;
}

/** Turns one event into facts about each subject that it names. Throws `EventTooLarge` if they would be too many. */
export function factsOf(event: LineageEvent, rules: FactRules): { facts: Subject[]; gaps: Gap[] } {
  const reading = new Reading(event, rules);
  if (event.kind === 'dataset') reading.readDatasetEvent(event);
  else if (!rules.naming.ignoresJob(event.job))
    reading.readJobEvent({ ...event, job: rules.naming.job(event.job) });
  return { facts: reading.facts, gaps: reading.tally.gaps };
}

/** The sighting for the event's lineage: its time and its job run. Descriptions, links and drops get only the time. */
export function sightingOf(event: LineageEvent): Sighting {
  const { at } = event;
  if (event.kind === 'dataset' || !event.run) return { at };
  return { at, run: digest(event.run.id), completed: event.run.state === 'COMPLETE' || undefined };
}

function namesSomething({ inputs, outputs, jobEdges }: LineageParts): boolean {
  return inputs.length + outputs.length > 0 || jobEdges !== undefined;
}

class Reading {
  readonly facts: Subject[] = [];
  readonly tally = new Tally();
  private readonly datasets: Datasets;

  constructor(
    private readonly event: LineageEvent,
    private readonly rules: FactRules,
  ) {
    const owner = event.kind === 'job' ? refLabel(event.job) : 'DatasetEvent';
    this.datasets = new Datasets(owner, rules.naming, this.tally);
  }

  readJobEvent({ job, facets: sentFacets, run, at, inputs, outputs }: JobEvent): void {
    const facets = new Facets(sentFacets, refLabel(job), this.tally);
    const { definition, followsRemovals } = this.rules;
    if (followsRemovals && exporterOf(this.event) && facets.read('tributary', Removal)?.isRemoved) {
      // A drop only proposes the removal, which a sweep then decides under the cap.
      this.state(job, { kind: 'drop', definition, isLastWord: true }, { at });
      return;
    }
    const { parent: sentParent, ...attributes } = jobAttributes(
      facets,
      new Facets(run?.facets, refLabel(job), this.tally),
      this.rules.storesSourceCode,
    );
    const parent = sentParent && this.rules.naming.job(sentParent);
    // Early Airflow names a task as its own parent.
    this.describe(job, {
      ...attributes,
      parent: parent && refLabel(parent) !== refLabel(job) ? parent : undefined,
    });

    const listed = this.datasets.list({ inputs, outputs });
    const lineage = new LineageBuilder();
    for (const { mention } of listed.inputs) lineage.reads(mention);
    for (const { mention } of listed.outputs) lineage.writes(mention);
    const explicit = new ExplicitLineage(job, this.datasets, this.rules);
    explicit.readJobFacet(facets);
    this.readOutputs(listed.outputs, lineage, explicit);

    const sighting = sightingOf(this.event);
    this.stateLineage(job, lineage, explicit, sighting);
    if (run?.state !== 'START') this.stateResults([...listed.inputs, ...listed.outputs], sighting.run);
    this.stateDatasets(job);
    const written = new Set(listed.outputs.map(({ mention }) => refKey(mention.name.ref)));
    for (const ref of run?.state === 'COMPLETE' ? this.datasets.dropped : []) {
      const isLastWord = (this.datasets.mentions.has(refKey(ref)) && !written.has(refKey(ref))) || undefined;
      this.state(ref, { kind: 'drop', definition, isLastWord }, { at });
    }
  }

  /** With no job in the event, the dataset owns the lineage that leads to it, as a view does. */
  readDatasetEvent({ dataset, at }: DatasetEvent): void {
    const [listed] = this.datasets.list({ dataset: [dataset] }).dataset;
    if (listed) {
      const owner = listed.mention.name.ref;
      const lineage = new LineageBuilder();
      const explicit = new ExplicitLineage(owner, this.datasets, this.rules);
      this.readOutputs([listed], lineage, explicit);
      const saysLineage = [lineage, explicit.lineage].some((one) => one.build().outputs.length > 0);
      if (saysLineage) this.stateLineage(owner, lineage, explicit, { at });
      this.stateResults([listed]);
    }
    this.stateDatasets(listed?.mention.name.ref);
    // A DROP in a DatasetEvent counts only if Tributary exported it. Other producers' DROPs need a completed run.
    for (const ref of exporterOf(this.event) ? this.datasets.dropped : [])
      this.state(ref, { kind: 'drop', definition: this.rules.definition }, { at });
  }

  private readOutputs(outputs: Listed[], lineage: LineageBuilder, explicit: ExplicitLineage): void {
    for (const output of outputs) explicit.readDatasetFacet(output);
    for (const output of outputs) {
      if (!explicit.lineage.hasColumnsOf(output.mention)) readColumnLineage(output, this.datasets, lineage);
    }
  }

  private stateLineage(
    owner: Ref,
    lineage: LineageBuilder,
    explicit: ExplicitLineage,
    sighting: Sighting,
  ): void {
    const declared = sighting.run === undefined || undefined;
    const common = { kind: 'lineage', definition: this.rules.definition, declared } as const;
    const withdrawsExplicit = explicit.isWithdrawn || undefined;
    const stated: ContentOf<'lineage'>[] = [{ ...common, withdrawsExplicit, ...lineage.build() }];
    const parts = explicit.lineage.build();
    if (namesSomething(parts)) stated.push({ ...common, explicit: true, ...parts });

    const hashes = stated.flatMap((content) => {
      countEdges(owner, content, this.rules, this.tally);
      const { hash } = this.state(owner, content, sighting);
      return namesSomething(content) ? hash : [];
    });
    if (hashes.length > 0) this.sign(owner, hashes, declared);
    for (const job of explicit.otherJobs.values()) this.describe(job, {});
  }

  /** An event outside any run is a run of its own. */
  private stateResults(listed: Listed[], run = String(this.event.at)): void {
    const { definition, quality } = this.rules;
    for (const { check, metric } of readResults(listed, quality)) {
      this.tally.count('characters in the names of its columns and edges', refLabel(check.dataset).length);
      this.state(checkRef(check), { kind: 'result', definition, check, metric }, { at: this.event.at, run });
    }
  }

  private stateDatasets(by: Ref | undefined): void {
    const { definition } = this.rules;
    for (const { name, attributes, columns } of this.datasets.mentions.values()) {
      this.describe(name.ref, attributes, name.store.ignoresCase ? name.spelling : undefined);
      if (by) this.state(name.ref, { kind: 'usage', definition, by, columns: distinct(columns) });
    }
    for (const { path, table } of this.datasets.links.values()) {
      if (table?.ignored) continue;
      this.state(path, { kind: 'link', definition, path, table: table?.ref ?? null }, { at: this.event.at });
    }
  }

  private describe(ref: Ref, attributes: Attributes, spelling?: string): void {
    const { definition } = this.rules;
    const exported = exporterOf(this.event) === undefined ? undefined : true;
    this.state(
      ref,
      { kind: 'description', definition, spelling, attributes, exported },
      { at: this.event.at },
    );
  }

  private sign(owner: Ref, lineage: string[], declared: true | undefined): void {
    const { producer, at } = this.event;
    if (producer === undefined) return;
    const signature = {
      producer: cleanText(producer).slice(0, MAX_PRODUCER_LENGTH).toWellFormed(),
      lineage,
      declared,
    };
    this.state(
      owner,
      { kind: 'description', definition: this.rules.definition, attributes: {}, signature },
      { at },
    );
  }

  private state(ref: Ref, content: Content, ...seen: Sighting[]): Statement {
    const stated = statement(content, ...seen);
    this.facts.push({ ref, statements: [stated] });
    return stated;
  }
}
