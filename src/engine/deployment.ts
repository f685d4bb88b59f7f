import type { Definition } from './definition.js';

/** One installation of Tributary. Several can write to one catalog, and their definitions can have the same names. */
export interface Deployment {
  /** A connection stamps this on all that the deployment writes. */
  mark: string;
  /** The marks that it had before it moved to another prefix or cluster. */
  formerMarks: readonly string[];
  /** All that are configured, dry runs included. */
  definitions: readonly Definition[];
}

export const MARK_LENGTH = 8;

export function localDeployment(definitions: readonly Definition[]): Deployment {
  return { mark: 'inmemory', formerMarks: [], definitions };
}
