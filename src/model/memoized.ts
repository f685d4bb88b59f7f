const MOST_RESULTS = 1000;
const LONGEST_TEXT = 1000;

/** Remembers the results of a pure function that is called with few texts very often. Callers share those results. */
export function memoized<R>(compute: (text: string) => R): (text: string) => R {
  const results = new Map<string, R>();
  return (text) => {
    const known = results.get(text);
    if (known !== undefined) return known;
    const result = compute(text);
    if (results.size === MOST_RESULTS) results.clear();
    if (text.length <= LONGEST_TEXT) results.set(text, result);
    return result;
  };
}
