const keyOf = ({ system, schema, name, field }) => JSON.stringify([system, schema, name, field]);

/** A table or a column, and below it all that flows into it, as a tree. */
export function upstreamLines({ entities, flows }, start) {
  const jobs = new Set(entities.filter(({ role }) => role === 'JOB').map(keyOf));
  const labelOf = (end) => {
    const name = jobs.has(keyOf(end)) ? `[${end.name}]` : `${end.schema}.${end.name}`;
    return `${name}${end.field ? `:${end.field}` : ''}  (${end.system})`;
  };
  const linesOf = (end, path) => [
    `${'  '.repeat(path.length + 1)}${path.length > 0 ? '← ' : ''}${labelOf(end)}`,
    ...flows
      .filter(({ from, to }) => keyOf(to) === keyOf(end) && !path.includes(keyOf(from)))
      .flatMap(({ from }) => linesOf(from, [...path, keyOf(end)])),
  ];
  return linesOf(start, []);
}
