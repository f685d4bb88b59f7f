/** Sets the key as the newest of the map, and drops the oldest key if there are too many. Says whether it dropped one. */
export function keepLatest<K, V>(map: Map<K, V>, key: K, value: V, most: number): boolean {
  map.delete(key);
  map.set(key, value);
  return map.size > most && map.delete(map.keys().next().value as K);
}
