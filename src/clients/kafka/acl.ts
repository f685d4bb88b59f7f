import type { Operation } from './protocol/errors.js';

export { denial, type Operation } from './protocol/errors.js';

/** Operations to allow on one resource, which is named literally. */
export interface Acl {
  resource: 'topic' | 'group';
  name: string;
  operations: Operation[];
}
