import { getOrAdd } from '../../../model/collections.js';
import { excerpt } from '../../../model/gaps.js';
import { textAt, valueAt } from '../../../model/json.js';
import { shapeOf, withoutDbtSuffix } from '../../../model/names/noise.js';
import type { Omission, OmissionRule } from '../../../model/omission.js';
import type { Ref } from '../../../model/ref.js';
import type { JobEvent } from './event.js';
import type { NamedDataset, Naming, NamingRules } from './naming.js';

/** A name is recorded again after this time, so that its record outlives the retention of reports. */
const PERIOD_MS = 86_400_000;
/** In a period. Each rule counts by itself, so that a rule with endless names does not crowd out the others. */
const NAMES_PER_RULE = 2000;
/** In a period, for all rules together. A name counts as at least `LEAST_CHARACTERS`, so this is 20,000 names at most. */
const MOST_CHARACTERS = 4_000_000;
const LEAST_CHARACTERS = 200;
const LONGEST_TEXT = 500;

const INTERNAL: OmissionRule = { key: 'builtIn', value: 'internal' };

/** Makes the omissions of one definition's events. A name that was recorded lately costs one lookup and gives none. */
export class OmissionRecorder {
  private readonly namesByRule = new Map<string, Set<string>>();
  private characters = 0;
  private periodEnd = 0;

  constructor(private readonly naming: Naming) {}

  /** For datasets that were left out of an event which was read, or that got another name. */
  ofDatasets(datasets: readonly NamedDataset[], job?: Ref): Omission[] {
    return datasets.flatMap((dataset) => {
      const { ref, spelling, isInternal, rewrite } = dataset;
      const isLeftOut = isInternal || dataset.ignored !== undefined;
      const rules = isLeftOut ? rulesAgainst(dataset) : (rewrite?.rules ?? []);
      const name = isInternal || !rewrite ? spelling : rewrite.from;
      // Staging tables and the like have a new id in each run. One name stands for all of its shape.
      const isTransient = isInternal || withoutDbtSuffix(name) !== name;
      const identity = `${ref.namespace} ${(isTransient && shapeOf(name)) || name}`;
      return this.once(`${rules[0]?.key} ${rules[0]?.value}`, identity, rules, () => ({
        ref: { ...ref, name },
        job,
        catalogedAs: isLeftOut ? undefined : spelling,
        rules,
      }));
    });
  }

  /** For an event that is left out whole: its job, and the datasets that it lists. */
  ofEvent({ job, inputs, outputs }: JobEvent, rules: OmissionRule[]): Omission[] {
    const rule = `${rules[0]?.key} ${rules[0]?.value}`;
    const ofDatasets = sentNames([outputs, inputs]).flatMap(([namespace, name]) =>
      this.once(rule, `${namespace} ${name}`, rules, () => {
        const dataset = this.naming.dataset(namespace, name);
        if (!dataset) return undefined;
        const ref = { ...dataset.ref, name: dataset.rewrite?.from ?? dataset.spelling };
        return { ref, job, rules: [...rules, ...rulesAgainst(dataset)] };
      }),
    );
    // Jobs count apart from datasets, because their names may hold the id of a run.
    const ofJob = this.once(`${rule} jobs`, `${job.namespace} ${job.name}`, rules, () => ({
      ref: job,
      rules,
    }));
    return [...ofDatasets, ...ofJob];
  }

  /** To be called when omissions may not have reached their run. They are then recorded again. */
  forget(): void {
    this.namesByRule.clear();
    this.characters = 0;
  }

  /** The first name past a bound gives an omission with no name, and later ones give none. */
  private once(
    rule: string,
    name: string,
    rules: OmissionRule[],
    make: () => Omission | undefined,
  ): Omission[] {
    const now = Date.now();
    if (now >= this.periodEnd) {
      this.forget();
      this.periodEnd = now + PERIOD_MS;
    }
    if (this.characters > MOST_CHARACTERS) return [];
    const names = getOrAdd(this.namesByRule, rule, () => new Set<string>());
    if (names.size > NAMES_PER_RULE || names.has(name)) return [];

    names.add(name);
    this.characters += Math.max(LEAST_CHARACTERS, name.length);
    if (this.characters > MOST_CHARACTERS) return [{ rules: [] }];
    const omission = names.size > NAMES_PER_RULE ? { rules: rules.slice(0, 1) } : make();
    return omission ? [redacted(omission)] : [];
  }
}

function rulesAgainst({ isInternal, ignored }: NamedDataset): OmissionRule[] {
  return isInternal ? [INTERNAL] : (ignored?.rules ?? []);
}

/** The namespace and name of each dataset in the lists, and of the tables that its symlinks name. */
function sentNames(lists: unknown[]): [string, string][] {
  const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
  const names: [string, string][] = [];
  for (const dataset of lists.flatMap(listOf)) {
    const symlinks = listOf(valueAt(dataset, 'facets', 'symlinks', 'identifiers'));
    for (const sent of [dataset, ...symlinks]) {
      const namespace = textAt(sent, 'namespace');
      const name = textAt(sent, 'name');
      if (namespace && name) names.push([namespace, name]);
    }
  }
  return names;
}

/** The settings that can leave a name out, as omissions name them. */
export function omissionRulesOf(settings: NamingRules): OmissionRule[] {
  const { ignoredJobs, ignoredNamespaces, ignoredDatasets, nameRewrites, builtInRewrites } = settings;
  const rulesOf = (key: OmissionRule['key'], values: string[]): OmissionRule[] =>
    values.map((value) => shownRule({ key, value }));
  const rewritesInUse = Object.entries(builtInRewrites).flatMap(([name, isOn]) => (isOn ? name : []));
  return [
    ...rulesOf('ignoredJobs', ignoredJobs),
    ...rulesOf('ignoredNamespaces', ignoredNamespaces),
    ...rulesOf('ignoredDatasets', ignoredDatasets),
    ...rulesOf(
      'nameRewrites',
      nameRewrites.map(({ pattern }) => pattern),
    ),
    ...rulesOf('builtInRewrites', rewritesInUse),
  ];
}

function shownRule({ key, value }: OmissionRule): OmissionRule {
  return { key, value: excerpt(value, LONGEST_TEXT) };
}

function redacted({ ref, job, catalogedAs, rules }: Omission): Omission {
  const shown = ({ type, namespace, name }: Ref): Ref => ({
    type,
    namespace: excerpt(namespace, LONGEST_TEXT),
    name: excerpt(name, LONGEST_TEXT),
  });
  return {
    ref: ref && shown(ref),
    job: job && shown(job),
    catalogedAs: catalogedAs && excerpt(catalogedAs, LONGEST_TEXT),
    rules: rules.map(shownRule),
  };
}
