import { randomUUID } from 'node:crypto';
import type { Cache } from '../../clients/redis/cache.js';
import { chunks } from '../../model/collections.js';
import type { Subject } from '../../model/subject.js';
import { Fold, type Tally } from './fold.js';

interface Manifest {
  fingerprint: string;
  tally: Tally;
  shards: string[];
}

const SUBJECTS_PER_SHARD = 500;
const KEPT_SECONDS = 7 * 86_400;

/** Lets an interrupted replay go on. It is only a cache: with any part of it gone, the replay starts over. */
export class Checkpoint {
  private readonly key: string;

  /** `fingerprint` stands for all that the fold depends on, besides the records. */
  constructor(
    private readonly cache: Cache,
    definition: string,
    private readonly fingerprint: string,
  ) {
    this.key = `replay:${definition}`;
  }

  async load(): Promise<Fold | undefined> {
    const manifest = await this.manifest();
    if (manifest?.fingerprint !== this.fingerprint) return undefined;
    const shards = await this.cache.get<Subject[]>(manifest.shards);
    return shards.includes(undefined) ? undefined : new Fold(manifest.tally, (shards as Subject[][]).flat());
  }

  /** The manifest comes last, so one that exists names a whole state. */
  async save({ tally, subjects }: Fold): Promise<void> {
    const { cache, key, fingerprint } = this;
    const shards: string[] = [];
    for (const some of chunks([...subjects.values()], SUBJECTS_PER_SHARD)) {
      const shard = `${key}:${randomUUID()}`;
      await cache.set([[shard, some]], KEPT_SECONDS);
      shards.push(shard);
    }
    const before = await this.manifest();
    await cache.set([[key, { fingerprint, tally, shards } satisfies Manifest]], KEPT_SECONDS);
    await cache.delete(before?.shards ?? []);
  }

  async discard(): Promise<void> {
    await this.cache.delete([this.key, ...((await this.manifest())?.shards ?? [])]);
  }

  private async manifest(): Promise<Manifest | undefined> {
    return (await this.cache.get<Manifest>([this.key]))[0];
  }
}
