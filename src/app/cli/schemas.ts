/** The flag `--schemas` of `preview` and `send`. */
import { UsageError } from '../../runtime/errors.js';
import type { GivenSchemas } from '../../sources/dataform/schemas/given-schemas.js';
import type { Input } from './inputs.js';
import { tell } from './output.js';

export interface SchemasOption {
  schemas?: string[];
}

export async function readGivenSchemas(
  { schemas }: SchemasOption,
  inputs: readonly Input[],
): Promise<GivenSchemas | undefined> {
  if (!schemas) return undefined;
  if (!inputs.some((input) => 'reading' in input))
    throw new UsageError('--schemas gives the columns for a Dataform project, and no input is one');
  const { GivenSchemas } = await import('../../sources/dataform/schemas/given-schemas.js');
  return GivenSchemas.read(schemas);
}

export function tellUnusedSchemas(schemas: GivenSchemas | undefined): void {
  for (const argument of schemas?.unused ?? [])
    tell(
      `${argument} describes no table that the project uses. A file from bq show --schema must be named after its table, or be given as --schemas dataset.table=FILE`,
    );
}
