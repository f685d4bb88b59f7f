/** The parts of names that change from run to run, and would make a new entity each time. */

const DATE_SHARD = /_(?:(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])|\d{2,7}\*)$/;
const DBT_TEMPORARY = /(?<=[^.])__dbt_(?:tmp|backup)[\d_]*$/i;

export function withoutDateShard(table: string): string {
  return table.replace(DATE_SHARD, '_*');
}

export function withoutDbtSuffix(table: string): string {
  return table.replace(DBT_TEMPORARY, '');
}

/** The name with its dates and long ids blanked, if it has any. Many names of one shape are a sign of noise. */
export function shapeOf(name: string): string | undefined {
  const shape = name.replace(
    /\d{4}[-_]\d\d[-_]\d\d|(?<![a-z])(?=[a-f]{0,32}\d)[0-9a-f]{8,}(?:-[0-9a-f]{4,})*(?![a-z])|\d{6,}/gi,
    '*',
  );
  return shape === name ? undefined : shape;
}
