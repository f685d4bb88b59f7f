/** JSON values that may vanish at any moment. */
export interface Cache {
  get<T>(keys: readonly string[]): Promise<(T | undefined)[]>;
  set(entries: readonly (readonly [key: string, value: unknown])[], ttlSeconds: number): Promise<void>;
  delete(keys: readonly string[]): Promise<void>;
}

/** For a preview or a dry run, which end before anything would expire. */
export class MemoryCache implements Cache {
  private readonly values = new Map<string, string>();

  get<T>(keys: readonly string[]): Promise<(T | undefined)[]> {
    return Promise.resolve(keys.map((key) => parse<T>(this.values.get(key))));
  }

  set(entries: readonly (readonly [string, unknown])[]): Promise<void> {
    for (const [key, value] of entries) this.values.set(key, JSON.stringify(value));
    return Promise.resolve();
  }

  delete(keys: readonly string[]): Promise<void> {
    for (const key of keys) this.values.delete(key);
    return Promise.resolve();
  }
}

export function parse<T>(json: string | null | undefined): T | undefined {
  return json ? (JSON.parse(json) as T) : undefined;
}
