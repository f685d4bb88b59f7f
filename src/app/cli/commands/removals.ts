import { createInterface } from 'node:readline/promises';
import { CatalogLog } from '../../../engine/catalog/log.js';
import { allowsJobNamespace, decidesAlone } from '../../../engine/definition.js';
import type { Pipeline } from '../../../engine/pipeline.js';
import { latestOf, reportsNewestFirst } from '../../../engine/runs/reports.js';
import { withdrawal } from '../../../engine/runs/sweep.js';
import { survey } from '../../../engine/survey.js';
import { datasetName } from '../../../model/names/dataset-name.js';
import { parseNamespace } from '../../../model/names/namespace.js';
import { type Ref, refLabel } from '../../../model/ref.js';
import { removalKey } from '../../../model/removal.js';
import type { Report } from '../../../model/report.js';
import { withRunId } from '../../../model/shell.js';
import { fromMillis } from '../../../model/time.js';
import { UsageError } from '../../../runtime/errors.js';
import { type ConnectedOptions, definitionNamed, liveDefinitions, order, withPipeline } from '../connect.js';
import { counted, print, tell } from '../output.js';
import { printReports, removalText, removalWithReason } from '../report-text.js';

/** Prints all that the run held back. With no run, it takes the latest one that held any removal. */
export function list(run: string | undefined, options: ConnectedOptions): Promise<void> {
  return withPipeline(options, async (pipeline) => {
    if (options.job !== undefined) definitionNamed(pipeline.config, options.job);
    const report = await holdingReport(pipeline, run, options.job);
    const heldRemovals = report?.heldRemovals ?? [];
    print(options, { run: report?.id, definition: report?.definition, heldRemovals }, () => {
      if (!report) return ['No run has held a removal back.'];
      const { definition, kind, id, finishedAt } = report;
      return [
        `${finishedAt}  ${definition}, ${kind} ${id} held back ${counted(heldRemovals.length, 'removal')}`,
        ...heldRemovals.map((removal) => `  ${removalWithReason(removal)}`),
        ...(heldRemovals.length > 0
          ? [withRunId('To make those that still apply, run: tributary removals approve RUN', id)]
          : []),
      ];
    });
  });
}

async function holdingReport({ topics }: Pipeline, run?: string, job?: string): Promise<Report | undefined> {
  const isWanted = ({ id, dryRun, definition, heldRemovals }: Report): boolean =>
    !dryRun &&
    definition === (job ?? definition) &&
    (run === undefined ? heldRemovals.length > 0 : id === run);
  const [report] = await latestOf(reportsNewestFirst(topics.reports), 1, isWanted);
  if (!report && run !== undefined)
    throw new UsageError(`There is no report of the run ${run}; see tributary reports`);
  return report;
}

/** The approved removals keep their dates, so whatever has been seen again since then stays. */
export function approve(run: string, options: ConnectedOptions): Promise<void> {
  return withPipeline(options, async (pipeline, task) => {
    const holding = await holdingReport(pipeline, run, options.job);
    if (!holding?.heldRemovals.length) throw new UsageError(`The run ${run} held no removal back`);
    const approved = holding.heldRemovals;

    const definition = definitionNamed(pipeline.config, holding.definition);
    liveDefinitions(pipeline, definition.name);
    // Whether an entity is still misplaced takes another look.
    const kind = approved.some(({ entity }) => entity) ? 'reconcile' : 'removal';
    const report = await order(pipeline, definition, { kind, approved, approves: run }, task);
    const made = new Set(report.removals.map(removalKey));
    const lapsed = approved.filter((removal) => !made.has(removalKey(removal))).length;
    if (lapsed > 0) tell(`${lapsed} of ${approved.length} no longer applied: seen again, or removed already`);
    printReports(options, [report]);
  });
}

export function withdraw(
  namespace: string,
  name: string | undefined,
  options: ConnectedOptions & { yes?: boolean },
): Promise<void> {
  return withPipeline(options, async (pipeline, task) => {
    const owner = pipeline.config.definitions.find((one) => allowsJobNamespace(one, namespace));
    const definition = definitionNamed(pipeline.config, options.job ?? owner?.name);
    liveDefinitions(pipeline, definition.name);
    const target = decidesAlone(definition) ? undefined : pipeline.targetOf(definition, task);
    const systems = await target?.systemFinder(true);
    const surveyed = await survey(
      new CatalogLog(pipeline.topics.catalog).scan(task.signal),
      definition,
      systems,
    );
    const { removals, kept } = withdrawal(surveyed, namedBy(namespace, name), fromMillis(Date.now()));
    if (removals.length + kept.length === 0) {
      throw new UsageError(
        `${definition.name} has nothing ${name === undefined ? 'in' : `named ${name} in`} the namespace ${namespace}`,
      );
    }

    const plan = [
      removals.length > 0 ? `What would go, flows included (${removals.length}):` : 'Nothing would go.',
      ...removals.map((removal) => `  ${removalText(removal)}`),
      ...(kept.length > 0
        ? [
            'These stay, as their cleanupMode is NONE:',
            ...kept.map((ref) => `  ${ref.type} ${refLabel(ref)}`),
          ]
        : []),
    ];
    const mayAsk = process.stdin.isTTY && !options.json;
    if (removals.length === 0 || (!options.yes && !mayAsk)) {
      return print(options, { removals, kept }, () => [
        ...plan,
        ...(removals.length > 0 ? ['Nothing was removed. To go ahead, add --yes.'] : []),
      ]);
    }
    plan.forEach(tell);
    if (options.yes || (await confirm('Withdraw them? Only a newer event will bring one back. [y/N]  '))) {
      printReports(options, [
        await order(pipeline, definition, { kind: 'removal', approved: removals }, task),
      ]);
    }
  });
}

function namedBy(namespace: string, name: string | undefined): (ref: Ref) => boolean {
  const dataset =
    name === undefined
      ? { namespace: parseNamespace(namespace).canonical, name }
      : datasetName(namespace, name)?.ref;
  return (ref) => {
    const named = ref.type === 'job' ? { namespace, name } : dataset;
    return ref.namespace === named?.namespace && ref.name === (named.name ?? ref.name);
  };
}

async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return /^y(?:es)?$/i.test((await terminal.question(question).finally(() => terminal.close())).trim());
}
