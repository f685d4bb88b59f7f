/** The rows of a benchmark, for people. */
export function tableOf(rows) {
  const cells = rows.map(({ measure, value, bar, isMet, detail }) => [
    measure,
    String(Number(value.toPrecision(3))),
    bar,
    isMet ? 'met' : 'NOT MET',
    detail,
  ]);
  const widths = cells[0].map((_, column) => Math.max(...cells.map((row) => row[column].length)));
  const lines = cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column])).join('  '));
  return lines.map((line) => line.trimEnd()).join('\n');
}
