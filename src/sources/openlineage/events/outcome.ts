/** What an event says about how its run went, and how far its lineage can be relied on. */
import { z } from 'zod';
import type { Attributes } from '../../../model/statement.js';
import { cleanErrorMessage } from '../../../sql/masking/error-message.js';
import type { JobEvent } from './event.js';
import { type Facets, rawText } from './facets.js';

const ErrorMessage = z.object({ message: rawText });
const ExtractionError = z.object({ failedTasks: z.number().nullish().catch(undefined) });

/** Nothing unless the event is a FAIL or an ABORT. */
export function failureOf({ run }: JobEvent, runFacets: Facets): Attributes['lastFailure'] {
  const state = run?.state;
  if (state !== 'FAIL' && state !== 'ABORT') return undefined;
  const message = runFacets.read('errorMessage', ErrorMessage)?.message;
  return { state, error: message && cleanErrorMessage(message) };
}

/** Whether the producer says that it could not read all of the job's statements. */
export function hasExtractionError(runFacets: Facets): boolean {
  const facet = runFacets.read('extractionError', ExtractionError);
  return Boolean(facet) && facet?.failedTasks !== 0;
}
