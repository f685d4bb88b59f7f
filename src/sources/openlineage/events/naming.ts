import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { type Gap, gap } from '../../../model/gaps.js';
import { matchesGlob } from '../../../model/glob.js';
import { type DatasetName, datasetName, nameParts } from '../../../model/names/dataset-name.js';
import { withoutFileDates } from '../../../model/names/dated-files.js';
import { isInternal, withoutDataFolder, withoutWorkingFolder } from '../../../model/names/internals.js';
import { matchesNamespaceOf, namesWithinDatabase } from '../../../model/names/matching.js';
import { derivedTable } from '../../../model/names/metadata-tables.js';
import { parseNamespace, spellingsOf } from '../../../model/names/namespace.js';
import { withoutDateShard, withoutDbtSuffix } from '../../../model/names/noise.js';
import { withoutRunIds } from '../../../model/names/run-ids.js';
import type { Store } from '../../../model/names/stores.js';
import type { OmissionRule } from '../../../model/omission.js';
import type { Ref } from '../../../model/ref.js';

export interface NamingRules {
  ignoredNamespaces: string[];
  ignoredDatasets: string[];
  ignoredJobs: string[];
  defaultMetastore?: string;
  namespaceAliases: { match: string; namespace: string }[];
  nameRewrites: { of: 'JOB' | 'DATASET'; match: string; pattern: string; replacement: string }[];
  builtInRewrites: { dateShards: boolean; datedFiles: boolean; dbtTemporaryTables: boolean; runIds: boolean };
}

export interface NamedDataset extends DatasetName {
  /** Tells apart the paths that have one `ref` once their partitions are cut. */
  sentAs: string;
  /** The event named a table or a folder that is filled on the way to this one. */
  isTemporary: boolean;
  /** An engine made it for itself. It is left out, but column lineage is followed through it. */
  isInternal: boolean;
  /** Set if rules leave the dataset out. Only a rule for its namespace gives a gap. */
  ignored?: { rules: OmissionRule[]; gap?: Gap };
  /** Set if rewrites have changed its name. */
  rewrite?: { from: string; rules: OmissionRule[] };
}

/** Whether a glob matches the dataset's namespace, in any of its spellings or as it was sent. */
type NamespaceTest = (glob: string, dataset: DatasetName) => boolean;

/** Why the regular expression cannot be used, if it cannot. RE2 runs in linear time on any name. */
export function problemWith(pattern: string): string | undefined {
  try {
    RE2JS.compile(pattern);
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

/** One definition's names for jobs and datasets: canonical first, then aliased, then rid of noise. */
export class Naming {
  private readonly rewrites: (NamingRules['nameRewrites'][number] & { exact: RE2JS; anyCase: RE2JS })[];
  /** Column lineage names the same few datasets thousands of times. */
  private readonly recent = new LRUCache<string, NamedDataset>({
    maxSize: 500_000,
    sizeCalculation: (_, key) => key.length,
  });

  constructor(private readonly rules: NamingRules) {
    this.rewrites = rules.nameRewrites.map((rewrite) => ({
      ...rewrite,
      exact: RE2JS.compile(rewrite.pattern),
      anyCase: RE2JS.compile(rewrite.pattern, RE2JS.CASE_INSENSITIVE),
    }));
  }

  dataset(namespace: string, name: string): NamedDataset | undefined {
    const key = JSON.stringify([namespace, name]);
    const known = this.recent.get(key);
    if (known) return known;
    const named = this.nameDataset(namespace, name, this.rules.builtInRewrites.datedFiles);
    this.recent.set(key, named);
    return named;
  }

  /** Names a dataset that a symlink shows to be a table. A date in its path is part of that table's name, and stays. */
  table(namespace: string, name: string): NamedDataset | undefined {
    const named = this.dataset(namespace, name);
    return named?.isPart && named.ref.name.includes('*') ? this.nameDataset(namespace, name, false) : named;
  }

  /** Makes a metadata table internal, and a branch or a version a part of its table. `path` is where it is stored. */
  underlying(named: NamedDataset, path?: NamedDataset): NamedDataset {
    const derived = derivedTable(named, path);
    if (!derived) return named;
    if (derived.kind === 'metadata') return { ...named, isInternal: true };
    return { ...(this.dataset(named.ref.namespace, derived.table) ?? named), isPart: true };
  }

  /** A table symlink whose namespace is a folder names a table of the default metastore, if there is one. */
  symlinkedTable(namespace: string, name: string): NamedDataset | undefined {
    const { defaultMetastore } = this.rules;
    const named = this.table(namespace, name);
    return named?.store.family === 'files' && defaultMetastore ? this.dataset(defaultMetastore, name) : named;
  }

  job<T extends Pick<Ref, 'namespace' | 'name'>>(job: T): T {
    const { name } = this.rewrittenJob(job);
    return { ...job, name: this.rules.builtInRewrites.runIds ? withoutRunIds(name) : name };
  }

  /** The job after `nameRewrites` alone. */
  rewrittenJob<T extends Pick<Ref, 'namespace' | 'name'>>(job: T): T {
    return { ...job, name: this.rewritten('JOB', job.name, (match) => matchesGlob(match, job.namespace)) };
  }

  ignoresJob(job: Ref): boolean {
    return this.rulesIgnoringJob(job).length > 0;
  }

  rulesIgnoringJob(job: Ref): OmissionRule[] {
    if (this.rules.ignoredJobs.length === 0) return [];
    const names = [job.name, this.job(job).name];
    return this.matching('ignoredJobs', (glob) =>
      names.some((name) => isListed(glob, [job.namespace], name)),
    );
  }

  private matching(
    key: 'ignoredJobs' | 'ignoredNamespaces' | 'ignoredDatasets',
    matches: (glob: string) => boolean,
  ): OmissionRule[] {
    return this.rules[key].filter(matches).map((value) => ({ key, value }));
  }

  private nameDataset(sentNamespace: string, sentName: string, cutsDates: boolean): NamedDataset | undefined {
    const sent = datasetName(sentNamespace, sentName);
    if (!sent) return undefined;
    const isIn: NamespaceTest = (glob, { ref }) =>
      matchesNamespaceOf(glob, ref) || matchesGlob(glob, sentNamespace);
    const aliased = this.aliased(sent, isIn);

    const { store, ref, spelling } = aliased;
    const applied: OmissionRule[] = [];
    const isInNamespace = (match: string): boolean => isIn(match, aliased);
    const rewritten = this.rewritten('DATASET', spelling, isInNamespace, store.ignoresCase, applied);
    const finished = this.finished(store, rewritten, applied);
    const whole = this.whole(store, finished, cutsDates, applied);
    const final = whole === spelling ? aliased : (datasetName(ref.namespace, whole) ?? aliased);
    const named = {
      ...final,
      sentAs: JSON.stringify([sentNamespace, sentName]),
      isPart: sent.isPart || final !== aliased,
      isTemporary: finished !== rewritten,
      isInternal: isInternal(sent),
      rewrite: final === aliased ? undefined : { from: spelling, rules: applied },
    };

    const names = [sent, ...withoutAddedDatabase(sent, sentName), aliased, final];
    const ofNamespace = this.matching('ignoredNamespaces', (glob) => isIn(glob, sent) || isIn(glob, final));
    const ofName = this.matching('ignoredDatasets', (glob) => names.some((one) => isIgnored(glob, one)));
    if (ofNamespace.length > 0) {
      const reason = gap('IGNORED_NAMESPACE', ref.namespace, `${final.spelling} is in an ignored namespace`);
      return { ...named, ignored: { rules: [...ofNamespace, ...ofName], gap: reason } };
    }
    return ofName.length > 0 ? { ...named, ignored: { rules: ofName } } : named;
  }

  /** The dataset under the first of `namespaceAliases` that fits it, or else as it is. */
  private aliased(sent: DatasetName, isIn: NamespaceTest): DatasetName {
    for (const { match, namespace } of this.rules.namespaceAliases) {
      const isFolder = parseNamespace(match).folder !== '' && !match.includes('*');
      if (!isFolder && !isIn(match, sent)) continue;
      const name = isFolder ? pathUnder(match, sent) : sent.spelling;
      const aliased = name && datasetName(namespace, name);
      if (aliased) return aliased;
    }
    return sent;
  }

  /** The dataset that a temporary table or folder becomes. This and the next two add their rules to `applied`. */
  private finished({ family }: Store, name: string, applied: OmissionRule[]): string {
    const table = this.builtInRewrite('dbtTemporaryTables', withoutDbtSuffix, name, applied);
    return family === 'files' ? noted(table, withoutWorkingFolder(table), SUBFOLDER, applied) : table;
  }

  /** The dataset that a shard or a dated file is a part of. */
  private whole(
    { family, scheme }: Store,
    name: string,
    cutsDates: boolean,
    applied: OmissionRule[],
  ): string {
    if (scheme === 'bigquery') return this.builtInRewrite('dateShards', withoutDateShard, name, applied);
    if (family !== 'files') return name;
    const folder = noted(name, withoutDataFolder(name), SUBFOLDER, applied);
    return cutsDates ? this.builtInRewrite('datedFiles', withoutFileDates, folder, applied) : folder;
  }

  /** Each rewrite that fits is applied in turn. One that would leave no name is skipped. */
  private rewritten(
    kind: 'JOB' | 'DATASET',
    name: string,
    isInNamespace: (match: string) => boolean,
    ignoresCase = false,
    applied: OmissionRule[] = [],
  ): string {
    return this.rewrites
      .filter(({ of, match }) => of === kind && isInNamespace(match))
      .reduce((current, { pattern, exact, anyCase, replacement }) => {
        const next = (ignoresCase ? anyCase : exact).matcher(current).replaceAll(replacement).trim();
        return noted(current, next || current, { key: 'nameRewrites', value: pattern }, applied);
      }, name);
  }

  private builtInRewrite(
    value: keyof NamingRules['builtInRewrites'],
    rewrite: (name: string) => string,
    name: string,
    applied: OmissionRule[],
  ): string {
    if (!this.rules.builtInRewrites[value]) return name;
    return noted(name, rewrite(name), { key: 'builtInRewrites', value }, applied);
  }
}

const SUBFOLDER: OmissionRule = { key: 'builtIn', value: 'subfolder' };

/** Gives the name after a rule, and adds the rule to `applied` if it changed the name. */
function noted(before: string, after: string, rule: OmissionRule, applied: OmissionRule[]): string {
  if (after !== before) applied.push(rule);
  return after;
}

/** The rest of a dataset's path below a folder such as a mount point, if it lies there. */
function pathUnder(folderUrl: string, { ref }: DatasetName): string | undefined {
  const { canonical, folder } = parseNamespace(folderUrl);
  const path = `/${ref.name.replace(/^\//, '')}/`;
  return canonical === ref.namespace && path.startsWith(`${folder}/`) ? path.slice(folder.length) : undefined;
}

/** A glob such as `public.*` is meant for the name as it was sent, before the namespace's database went in front. */
function withoutAddedDatabase(dataset: DatasetName, sentName: string): DatasetName[] {
  return namesWithinDatabase(dataset.ref)
    .filter(({ name }) => nameParts(name).length === nameParts(sentName).length)
    .map((within) => ({ ...dataset, ref: { ...dataset.ref, ...within } }));
}

function isIgnored(glob: string, { ref, store, isPart }: DatasetName): boolean {
  const folded = store.ignoresCase ? glob.toLowerCase() : glob;
  // `tmp/*` is meant for `tmp/2026-03-01` too, whose date is cut by now.
  const names = isPart ? [ref.name, `${ref.name}/`] : [ref.name];
  return names.some((name) => isListed(folded, spellingsOf(ref.namespace), name));
}

function isListed(glob: string, namespaces: readonly string[], name: string): boolean {
  const names = [name, ...namespaces.map((namespace) => `${namespace}/${name.replace(/^\//, '')}`)];
  return names.some((one) => matchesGlob(glob, one));
}
