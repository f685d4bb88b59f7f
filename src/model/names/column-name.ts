const PART = /(?:"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|\[([^\]]+)\]|([^."`[][^.]*))(?:\.(?!$)|$)/gy;

/** A column's name without the quotes, backticks or brackets around its parts. Any other name stays as it is. */
export function unquotedColumn(name: string): string {
  if (!/["`[]/.test(name)) return name;
  const parts = [...name.matchAll(PART)];
  if (parts.map(([whole]) => whole).join('') !== name) return name;
  const unquoted = parts.map(
    ([, quoted, backticked, bracketed, plain]) =>
      quoted?.replaceAll('""', '"') ?? backticked?.replaceAll('``', '`') ?? bracketed ?? plain,
  );
  return unquoted.join('.').trim() || name;
}
