import { type GoogleError, SignInError } from '../../../clients/google/errors.js';
import type { Listing } from '../../../clients/google/service.js';
import { distinct, distinctBy, sortBy } from '../../../model/collections.js';
import { labelOf } from '../../../model/environment.js';
import { type Gap, gap, type GapCode } from '../../../model/gaps.js';
import type { EventTime } from '../../../model/time.js';
import type { DataformConfiguration } from '../analysis/configuration.js';
import type { Compilation, Reading, Skip } from '../analysis/reading.js';
import type { Dataform, RepositoryName } from '../client/dataform.js';

/** Gathers what a walk finds, in whatever order, into a reading that has only one. */
export class Findings {
  readonly compilations: Compilation[] = [];
  readonly skipped: Skip[] = [];
  private readonly gaps: Gap[] = [];
  private readonly blindSpots: string[] = [];
  private readonly listings = new Map<string, Set<string>>();

  constructor(private readonly connectionName: string) {}

  /** A failure to sign in is the connection's gap, whichever call met it. */
  gap(code: GapCode, subject: string, cause: string | GoogleError): Gap {
    const found =
      cause instanceof SignInError
        ? gap('GOOGLE_SIGN_IN_FAILED', this.connectionName, cause.message)
        : gap(code, subject, typeof cause === 'string' ? cause : cause.message);
    this.gaps.push(found);
    return found;
  }

  /** A gap behind which an environment could be hidden. */
  blindSpot(code: GapCode, subject: string, cause: string | GoogleError): void {
    const found = this.gap(code, subject, cause);
    this.blindSpots.push(`${found.subject} could not be read (${found.code})`);
  }

  /** Only a whole listing is kept, since what it lacks counts as deleted. */
  listed(parent: string, { items, unreachable, isCapped }: Listing<{ name: string }>): void {
    if (unreachable.length === 0 && !isCapped)
      this.listings.set(parent, new Set(items.map(({ name }) => name)));
  }

  reading(): Reading {
    return {
      compilations: sortBy(this.compilations, ({ environment }) => labelOf(environment)),
      skipped: sortBy(this.skipped, ({ repository }) => repository),
      gaps: distinctBy(this.gaps, ({ code, subject, message }) => [code, subject, message].join('\n')),
      blindSpots: distinct(this.blindSpots),
      listings: this.listings,
    };
  }
}

export function unreachable(locations: readonly string[]): string {
  return `Dataform could not reach ${locations.join(', ')}, so its listing is partial`;
}

/** What every step of one reading of Dataform is handed. */
export interface Walk {
  dataform: Dataform;
  configuration: DataformConfiguration;
  startedAt: EventTime;
  findings: Findings;
}

export function repositoryLabel({ project, location, repository }: RepositoryName): string {
  return [project, location, repository].join('/');
}
