/** The Dataform environment of a crawl's actions, and the job namespace that stands for it. */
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

/** The location of a project that was compiled locally, and so has no Google Cloud region. */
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
