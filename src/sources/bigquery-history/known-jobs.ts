/** What the catalog knows from other sources: the actions that a history can complete, and the jobs that it must not double. */
import type { Definition } from '../../engine/definition.js';
import { viewUnder } from '../../engine/view.js';
import { getOrAdd } from '../../model/collections.js';
import { environmentOf, LOCAL } from '../../model/environment.js';
import { awaitsExecutions } from '../../model/executions.js';
import { partsOf } from '../../model/names/bigquery.js';
import { type Ref, refKey } from '../../model/ref.js';
import { retiredParts, standingOf } from '../../model/standing.js';
import { saidBy, type Subject } from '../../model/subject.js';
import type { JobLineage } from '../../sql/job-lineage.js';
import { type ActionLabels, asLabel } from './origin.js';

export interface KnownAction {
  ref: Ref;
  /** The definition that crawls it. */
  definition: string;
  /** Its crawl could not follow all of its SQL. */
  awaitsExecutions: boolean;
}

export class KnownJobs {
  /** By the labels of their target. */
  private readonly actions = new Map<string, KnownAction[]>();
  private readonly repositories = new Set<string>();
  /** The jobs and datasets that a history has stated. */
  private readonly ownSubjects = new Set<string>();
  /** For each dataset, the inputs of each job that OpenLineage events show to write it. */
  private readonly writers = new Map<string, Set<string>[]>();

  /** `definitions` are the live ones. */
  static async of(
    subjects: AsyncIterable<Subject> | Iterable<Subject>,
    definitions: readonly Definition[],
  ): Promise<KnownJobs> {
    const known = new KnownJobs();
    const histories = definitions.filter(({ ownJobNamespaces }) => ownJobNamespaces);
    for await (const subject of subjects) {
      for (const definition of subject.ref.type === 'job' ? definitions : histories) {
        if (!standingOf(subject, definition.name)) continue;
        if (histories.includes(definition)) known.ownSubjects.add(refKey(subject.ref));
        else if (definition.actions) known.addAction(subject, definition);
        else known.addWriter(subject, definition);
      }
    }
    return known;
  }

  /**
   * The actions that have these labels: one, or one for each environment that builds the same target. A project that
   * was compiled locally has only a guessed name, so it matches any repository.
   */
  actionsLabelled({ repository, target }: ActionLabels): KnownAction[] {
    return (this.actions.get(target) ?? []).filter(({ ref }) => {
      const environment = environmentOf(ref.namespace);
      return environment.location === LOCAL || asLabel(environment.repository) === asLabel(repository);
    });
  }

  /** The actions whose target is one of the outputs. */
  actionsBuilding({ outputs }: JobLineage): KnownAction[] {
    return outputs.flatMap(({ dataset }) =>
      (this.actions.get(labelsOf(dataset.name)) ?? []).filter(({ ref }) => ref.name === dataset.name),
    );
  }

  isFromHistory(subject: Ref): boolean {
    return this.ownSubjects.has(refKey(subject));
  }

  hasRepository(repository: string): boolean {
    return this.repositories.has(asLabel(repository));
  }

  /**
   * Whether events already tell of this work. Two jobs can write one table, so the writer must have the same inputs.
   * That is not asked of a producer's own BigQuery job, which may read from staging that its events leave out.
   */
  covers({ inputs, outputs }: JobLineage, isFromProducer: boolean): boolean {
    const hasInputs = (known: Set<string>): boolean =>
      inputs.length > 0 && inputs.every((ref) => known.has(refKey(ref)));
    return outputs.every(({ dataset }) =>
      this.writers.get(refKey(dataset))?.some((known) => isFromProducer || hasInputs(known)),
    );
  }

  private addAction(subject: Subject, { name: definition }: Definition): void {
    const { ref } = subject;
    const statements = saidBy(subject, [definition]);
    if (retiredParts(statements).length > 0) return;
    this.repositories.add(asLabel(environmentOf(ref.namespace).repository));
    getOrAdd(this.actions, labelsOf(ref.name), () => []).push({
      ref,
      definition,
      awaitsExecutions: awaitsExecutions(statements),
    });
  }

  private addWriter(subject: Subject, definition: Definition): void {
    const edges = viewUnder(subject, [definition], { processLayer: true }).edges.filter(
      ({ columns }) => !columns,
    );
    const outputs = edges.filter(({ from }) => from.type === 'job').map(({ to }) => refKey(to));
    // A statement such as MERGE also reads the table that it writes.
    const inputs = new Set([...edges.map(({ from }) => refKey(from)), ...outputs]);
    for (const output of outputs) getOrAdd(this.writers, output, () => []).push(inputs);
  }
}

function labelsOf(table: string): string {
  const { project, dataset, name } = partsOf(table);
  return [project, dataset, name].map(asLabel).join('.');
}
