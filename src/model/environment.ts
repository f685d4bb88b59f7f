/** Where the actions of a crawl live, and the job namespace that stands for that. */
import { z } from 'zod';
import { storable } from './ref.js';

/** A repository, and the release configuration whose compilation is read. */
export const Environment = z.object({
  project: z.string(),
  location: z.string(),
  repository: z.string(),
  name: z.string(),
});
export type Environment = z.infer<typeof Environment>;

/** In the place of a region, for a project that was compiled here. */
export const LOCAL = 'local';

const SCHEME = 'dataform://';

export function labelOf({ project, location, repository, name }: Environment): string {
  return [project, location, repository, name].join('/');
}

export function namespaceOf(environment: Environment): string {
  return SCHEME + storable(labelOf(environment));
}

export function environmentOf(namespace: string): Environment {
  const [project = '', location = '', ...rest] = namespace.slice(SCHEME.length).split('/');
  const name = rest.pop() ?? '';
  return { project, location, repository: rest.join('/'), name };
}
