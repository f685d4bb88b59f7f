import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { type Gap, gap } from '../model/gaps.js';
import { matchesGlob } from '../model/glob.js';
import type { Ref } from '../model/ref.js';
import { type DatasetName, datasetName } from './dataset-name.js';
import { matchesNamespace } from './namespace.js';
import { withoutDateShard, withoutDbtSuffix, withoutRunIds } from './noise.js';

export interface NamingRules {
  ignoredNamespaces: string[];
  ignoredDatasets: string[];
  ignoredJobs: string[];
  defaultMetastore?: string;
  namespaceAliases: { match: string; namespace: string }[];
  nameRewrites: { of: 'JOB' | 'DATASET'; match: string; pattern: string; replacement: string }[];
  builtInRewrites: { dateShards: boolean; dbtTemporaryTables: boolean; runIds: boolean };
}

export interface NamedDataset extends DatasetName {
  /** The event named a table that dbt builds on the way to this one. */
  isTemporary: boolean;
  /** Set if the dataset is left out: with a gap for a namespace, and silently for a name. */
  ignored?: { gap?: Gap };
}

/** Why the regular expression cannot be used, if it cannot. RE2 runs in linear time on any name. */
export function problemWith(pattern: string): string | undefined {
  try {
    return void RE2JS.compile(pattern);
  } catch (error) {
    return (error as Error).message;
  }
}

/** One definition's names for jobs and datasets: canonical first, then aliased, then rid of noise. */
export class Naming {
  private readonly rewrites: (NamingRules['nameRewrites'][number] & { regex: RE2JS })[];
  /** Column lineage names the same few datasets thousands of times. */
  private readonly recent = new LRUCache<string, NamedDataset>({
    maxSize: 4_000_000,
    sizeCalculation: (_, key) => key.length,
  });

  constructor(private readonly rules: NamingRules) {
    this.rewrites = rules.nameRewrites.map((rewrite) => ({
      ...rewrite,
      regex: RE2JS.compile(rewrite.pattern),
    }));
  }

  dataset(namespace: string, name: string): NamedDataset | undefined {
    const key = JSON.stringify([namespace, name]);
    const named = this.recent.get(key) ?? this.nameDataset(namespace, name);
    this.recent.set(key, named);
    return named;
  }

  /** A table symlink whose namespace is a folder names a table of the default metastore, if there is one. */
  symlinkedTable(namespace: string, name: string): NamedDataset | undefined {
    const { defaultMetastore } = this.rules;
    const named = this.dataset(namespace, name);
    return named?.store.family === 'files' && defaultMetastore ? this.dataset(defaultMetastore, name) : named;
  }

  job<T extends Pick<Ref, 'namespace' | 'name'>>(job: T): T {
    const name = this.rewritten('JOB', job.name, (match) => matchesGlob(match, job.namespace));
    return { ...job, name: this.rules.builtInRewrites.runIds ? withoutRunIds(name) : name };
  }

  ignoresJob(job: Ref): boolean {
    return [job, this.job(job)].some(({ namespace, name }) =>
      isListed(this.rules.ignoredJobs, namespace, name),
    );
  }

  private nameDataset(sentNamespace: string, sentName: string): NamedDataset | undefined {
    const sent = datasetName(sentNamespace, sentName);
    if (!sent) return undefined;
    const { namespaceAliases, builtInRewrites, ignoredNamespaces, ignoredDatasets } = this.rules;
    const isIn = (glob: string, { ref }: DatasetName): boolean =>
      matchesNamespace(glob, ref.namespace) || matchesGlob(glob, sentNamespace);
    const alias = namespaceAliases.find(({ match }) => isIn(match, sent));
    const aliased = (alias && datasetName(alias.namespace, sent.spelling)) ?? sent;

    const { store, ref, spelling } = aliased;
    const rewritten = this.rewritten('DATASET', spelling, (match) => isIn(match, aliased));
    const built = builtInRewrites.dbtTemporaryTables ? withoutDbtSuffix(rewritten) : rewritten;
    const whole = builtInRewrites.dateShards && store.scheme === 'bigquery' ? withoutDateShard(built) : built;
    const final = whole === spelling ? aliased : (datasetName(ref.namespace, whole) ?? aliased);
    const named = { ...final, isPart: sent.isPart || final !== aliased, isTemporary: built !== rewritten };

    if (ignoredNamespaces.some((glob) => isIn(glob, sent) || isIn(glob, final))) {
      return {
        ...named,
        ignored: {
          gap: gap('IGNORED_NAMESPACE', ref.namespace, `${final.spelling} is in an ignored namespace`),
        },
      };
    }
    const globs = store.ignoresCase ? ignoredDatasets.map((glob) => glob.toLowerCase()) : ignoredDatasets;
    return [aliased, final].some((one) => isListed(globs, ref.namespace, one.ref.name))
      ? { ...named, ignored: {} }
      : named;
  }

  /** Each rewrite that fits is applied in turn. One that would leave no name is skipped. */
  private rewritten(
    kind: 'JOB' | 'DATASET',
    name: string,
    isInNamespace: (match: string) => boolean,
  ): string {
    return this.rewrites
      .filter(({ of, match }) => of === kind && isInNamespace(match))
      .reduce(
        (current, { regex, replacement }) => regex.matcher(current).replaceAll(replacement).trim() || current,
        name,
      );
  }
}

function isListed(globs: readonly string[], namespace: string, name: string): boolean {
  return globs.some(
    (glob) => matchesGlob(glob, name) || matchesGlob(glob, `${namespace}/${name.replace(/^\//, '')}`),
  );
}
