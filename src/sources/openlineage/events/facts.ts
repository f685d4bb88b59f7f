import { distinct } from '../../../model/collections.js';
import type { Gap } from '../../../model/gaps.js';
import { namesSomething } from '../../../model/job-runs.js';
import { type Ref, refKey, refLabel, subjectId } from '../../../model/ref.js';
import { checkRef } from '../../../model/results.js';
import { contentsOfDrop } from '../../../model/run-outcomes.js';
import {
  type Attributes,
  type Content,
  type ContentOf,
  type Statement,
  statement,
} from '../../../model/statement.js';
import type { Subject } from '../../../model/subject.js';
import { jobAttributes, modelTagsIn } from './attributes.js';
import { Changes, type Role } from './changes.js';
import { readColumnLineage } from './column-lineage.js';
import { LineageBuilder } from './lineage.js';

import { Datasets, type Listed, type Mention } from './datasets.js';
import { readDependencies } from './dependencies.js';
import { countEdges, type EdgeSettings, Tally } from './tally.js';
import { type DatasetEvent, type JobEvent, type LineageEvent, Removal } from './event.js';
import { ExplicitLineage } from './explicit-lineage.js';
import { exporterOf } from '../../../model/export-mark.js';
import { Facets } from './facets.js';
import type { NamedDataset, Naming } from './naming.js';
import { failureOf, hasExtractionError } from './outcome.js';
import { type Detail, EventSightings } from './sightings.js';
import { datasetResults, jobResults, type QualityRules, type Result } from './quality.js';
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

export interface EventFacts {
  facts: Subject[];
  gaps: Gap[];
  /** The datasets that are left out, or that a rewrite has renamed. */
  omitted: NamedDataset[];
  /** The subject id of the event's job. */
  job?: string;
  /** How each dated statement's sighting is made, so that a repeat of the event can make it again. */
  details: Map<Statement, Detail>;
}

/**
 * Turns one event into facts about each subject that it names. `JobNaming` has given its job the final name. Throws
 * `EventTooLarge` if the facts would be too many.
 */
export function factsOf(event: LineageEvent, rules: FactRules): EventFacts {
  const reading = new Reading(event, rules);
  if (event.kind === 'dataset') reading.readDatasetEvent(event);
  else reading.readJobEvent(event);
  const { facts, tally, datasets, job, details } = reading;
  return { facts, gaps: tally.gaps, omitted: [...datasets.omitted.values()], job, details };
}

/** Whether the schema lists the columns. Those that a whole schema lacks have been left out of the lineage already. */
function listsAll({ columns: schema }: Attributes, columns: Iterable<string>): boolean {
  const listed = new Set(schema?.map(({ name }) => name.toLowerCase()));
  return [...columns].every((name) => listed.has(name.toLowerCase()));
}

class Reading {
  readonly facts: Subject[] = [];
  readonly tally = new Tally();
  readonly details = new Map<Statement, Detail>();
  job?: string;
  readonly datasets: Datasets;
  private readonly sightings: EventSightings;

  constructor(
    private readonly event: LineageEvent,
    private readonly rules: FactRules,
  ) {
    const owner = event.kind === 'job' ? refLabel(event.job) : 'DatasetEvent';
    this.datasets = new Datasets(owner, rules.naming, this.tally);
    this.sightings = new EventSightings(event);
  }

  readJobEvent(event: JobEvent): void {
    const { job, facets: sentFacets, run, inputs, outputs } = event;
    this.job = subjectId(job);
    const facets = new Facets(sentFacets, refLabel(job), this.tally);
    const { definition, followsRemovals } = this.rules;
    if (followsRemovals && exporterOf(this.event) && facets.read('tributary', Removal)?.isRemoved) {
      // A drop only proposes the removal, which a sweep then decides under the cap.
      this.state(job, { kind: 'drop', definition, isLastWord: true }, 'time');
      return;
    }
    const listed = this.datasets.list({ inputs, outputs });
    if (this.datasets.hasOnlyInternals) return;

    const runFacets = new Facets(run?.facets, refLabel(job), this.tally);
    const { jobType } = this.stateJob(job, facets, runFacets);
    this.stateRun(event, runFacets);
    const changes = new Changes(event, jobType, listed.outputs, this.datasets.dropped);
    if (changes.isDbtNode) {
      this.datasets.doubtUntypedSchemas();
      // dbt leaves the facet out when a node has no tags, so its absence takes the former ones back.
      const modelTags = modelTagsIn(runFacets);
      for (const { mention } of listed.outputs) mention.attributes.modelTags = modelTags;
    }

    const lineage = new LineageBuilder();
    // A table that is renamed does not feed itself.
    for (const { mention } of listed.inputs) if (!changes.renames(mention.name.ref)) lineage.reads(mention);
    for (const { mention } of listed.outputs) lineage.writes(mention);
    const explicit = new ExplicitLineage(job, this.datasets, this.rules);
    explicit.readJobFacet(facets);
    this.readOutputs(listed.outputs, lineage, explicit);
    const isPartial =
      hasExtractionError(runFacets) || this.tally.gaps.some(({ code }) => code === 'INVALID_DATASET');
    this.stateLineage(job, lineage, explicit, changes, isPartial);
    this.stateResults(jobResults(event, runFacets, listed, this.rules.quality));

    for (const mention of this.datasets.mentions.values())
      this.stateDataset(
        mention,
        job,
        changes.outputIndexes(mention.name.ref) ?? 'dataset',
        changes.roleOf(mention),
      );
    this.stateLinks();
    if (run?.state === 'COMPLETE') this.stateDrops(changes);
  }

  private stateJob(job: Ref, facets: Facets, runFacets: Facets): Attributes {
    const { naming, storesSourceCode } = this.rules;
    const { parent: sentParent, ...sent } = jobAttributes(facets, runFacets, storesSourceCode);
    const parent = sentParent && naming.job(sentParent);
    const attributes = {
      ...sent,
      // Early Airflow names a task as its own parent.
      parent: parent && refLabel(parent) !== refLabel(job) ? parent : undefined,
      ...readDependencies(job, facets, runFacets, naming),
    };
    this.describe(job, attributes);
    return attributes;
  }

  private stateRun(event: JobEvent, runFacets: Facets): void {
    const { definition } = this.rules;
    const job = subjectId(event.job);
    this.state(event.job, { kind: 'activity', definition, job }, 'activity');
    const lastFailure = failureOf(event, runFacets);
    if (!lastFailure) return;
    this.describe(event.job, { lastFailure });
    this.state(event.job, { kind: 'failure', definition, job }, 'run');
  }

  private stateDrops(changes: Changes): void {
    for (const dropped of changes.dropped) {
      const { dataset } = dropped;
      const isOnlyRead = this.datasets.mentions.has(refKey(dataset)) && !changes.outputIndexes(dataset);
      for (const content of contentsOfDrop(this.rules.definition, dropped, isOnlyRead))
        this.state(dataset, content, 'dataset');
    }
  }

  /** With no job in the event, the dataset owns the lineage that leads to it, as a view does. */
  readDatasetEvent({ dataset }: DatasetEvent): void {
    const [listed] = this.datasets.list({ dataset: [dataset] }).dataset;
    if (listed) {
      const owner = listed.mention.name.ref;
      const lineage = new LineageBuilder();
      const explicit = new ExplicitLineage(owner, this.datasets, this.rules);
      this.readOutputs([listed], lineage, explicit);
      const saysLineage = [lineage, explicit.lineage].some((one) => one.build().outputs.length > 0);
      if (saysLineage) this.stateLineage(owner, lineage, explicit);
      this.stateResults(datasetResults(listed, this.rules.quality));
    }
    for (const mention of this.datasets.mentions.values()) {
      const replaces = (mention === listed?.mention && !mention.name.isPart) || undefined;
      this.stateDataset(mention, listed?.mention.name.ref, 'time', { replaces });
    }
    this.stateLinks();
    // A DROP in a DatasetEvent counts only if Tributary exported it. Other producers' DROPs need a completed run.
    for (const ref of exporterOf(this.event) ? this.datasets.dropped : [])
      this.state(ref, { kind: 'drop', definition: this.rules.definition }, 'time');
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
    changes?: Changes,
    isPartial = false,
  ): void {
    const declared = this.event.kind === 'dataset' || !this.event.run || undefined;
    const common = { kind: 'lineage', definition: this.rules.definition, declared } as const;
    const withdrawsExplicit = explicit.isWithdrawn || undefined;
    const implied = lineage.build();
    for (const output of implied.outputs) if (changes?.rewrites(output.dataset)) output.rewritten = true;
    const dropped = changes?.dropped.length ? changes.dropped : undefined;
    const stated: ContentOf<'lineage'>[] = [
      { ...common, withdrawsExplicit, ...implied, dropped, isPartial: isPartial || undefined },
    ];
    const parts = explicit.lineage.build();
    if (namesSomething(parts)) stated.push({ ...common, explicit: true, ...parts });

    const hashes = stated.flatMap((content) => {
      countEdges(owner, content, this.rules, this.tally);
      const { hash } = this.state(owner, content, 'lineage');
      return namesSomething(content) ? hash : [];
    });
    if (hashes.length > 0) this.sign(owner, hashes, declared);
    for (const job of explicit.otherJobs.values()) this.describe(job, {});
  }

  private stateResults(results: Result[]): void {
    const { definition } = this.rules;
    for (const { check, metric } of results) {
      this.tally.count('characters in the names of its columns and edges', refLabel(check.dataset).length);
      this.state(checkRef(check), { kind: 'result', definition, check, metric }, 'result');
    }
  }

  private stateDataset(
    { name, attributes, columns }: Mention,
    by: Ref | undefined,
    detail: Detail,
    role: Role,
  ): void {
    const { definition } = this.rules;
    this.describe(
      name.ref,
      attributes,
      { spelling: name.store.ignoresCase ? name.spelling : undefined, ...role },
      detail,
    );
    if (!by) return;
    const usage = { kind: 'usage', definition, by, columns: distinct(columns) } as const;
    if (columns.size === 0) this.state(name.ref, usage);
    else if (listsAll(attributes, columns)) this.state(name.ref, { ...usage, addsNoColumns: true });
    else this.state(name.ref, { ...usage, replaces: role.replaces }, detail === 'time' ? detail : 'dataset');
  }

  private stateLinks(): void {
    const { definition } = this.rules;
    for (const { path, table } of this.datasets.links.values())
      if (!table?.ignored)
        this.state(path, { kind: 'link', definition, path, table: table?.ref ?? null }, 'time');
  }

  private describe(
    ref: Ref,
    attributes: Attributes,
    { spelling, ...role }: Role & { spelling?: string } = {},
    detail: Detail = 'time',
  ): void {
    const { definition } = this.rules;
    const exported = exporterOf(this.event) === undefined ? undefined : true;
    this.state(ref, { kind: 'description', definition, spelling, attributes, exported, ...role }, detail);
  }

  private sign(owner: Ref, lineage: string[], declared: true | undefined): void {
    const { producer } = this.event;
    if (producer === undefined) return;
    const signature = {
      producer: cleanText(producer).slice(0, MAX_PRODUCER_LENGTH).toWellFormed(),
      lineage,
      declared,
    };
    this.state(
      owner,
      { kind: 'description', definition: this.rules.definition, attributes: {}, signature },
      'time',
    );
  }

  /** Without `detail`, the statement has no time. */
  private state(ref: Ref, content: Content, detail?: Detail): Statement {
    const stated = detail ? statement(content, this.sightings.of(detail, this.job)) : statement(content);
    if (detail) this.details.set(stated, detail);
    this.facts.push({ ref, statements: [stated] });
    return stated;
  }
}
