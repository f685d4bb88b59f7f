import { GoogleClient } from '../../clients/google/client.js';
import { GoogleError, outcomeOf, SignInError } from '../../clients/google/errors.js';
import type { GoogleConnection } from '../../clients/google/settings.js';
import { distinct } from '../../model/collections.js';
import { failed, type Finding, ok, skipped, warning } from '../../runtime/finding.js';
import type { Task } from '../../runtime/waiting.js';
import { BigQuery, type Job } from './client.js';
import type { HistoryConfiguration } from './configuration.js';
import { Listing } from './listing.js';

const TIMEOUT_SECONDS = 10;
const DAY_MS = 86_400_000;

/** Lists the newest jobs of each project. The connection's sign-in has a check of its own. */
export async function* checkHistory(
  connection: GoogleConnection,
  { projects, lookbackDays, limits }: HistoryConfiguration,
  task: Task,
): AsyncGenerator<Finding> {
  const timeoutSeconds = Math.min(connection.timeoutSeconds, TIMEOUT_SECONDS);
  const session = new GoogleClient({ ...connection, timeoutSeconds }).session(task, 1);
  const bigQuery = new BigQuery(session, limits.requestsPerMinute);
  for (const project of distinct(projects)) {
    const check = `jobs of ${project}`;
    const listing = new Listing(bigQuery, project);
    const newest = await outcomeOf(newestJob(listing, lookbackDays + 1));
    if (newest instanceof SignInError) yield skipped(check, 'There is no token');
    else if (newest instanceof GoogleError) yield failed(check, newest.message, remedyFor(newest, project));
    else if (listing.unreachable.size > 0)
      yield warning(
        check,
        `BigQuery cannot reach ${distinct(listing.unreachable).join(', ')}`,
        'Try again later.',
      );
    else if (newest)
      yield ok(check, `BigQuery lists jobs, the newest of ${new Date(newest.createdAt).toISOString()}`);
    else
      yield warning(
        check,
        'BigQuery lists no recent job',
        'Name the projects in which the jobs run and are billed.',
      );
  }
}

async function newestJob(listing: Listing, days: number): Promise<Job | undefined> {
  const now = Date.now();
  for await (const [job] of listing.created(now - days * DAY_MS, now + 1)) if (job) return job;
  return undefined;
}

function remedyFor({ message, particulars }: GoogleError, project: string): string {
  if (particulars.isTransient)
    return 'Check the network, HTTPS_PROXY and the endpoints of the connection, and try again.';
  if (/SERVICE_DISABLED|accessNotConfigured/.test(message))
    return `Run: gcloud services enable bigquery.googleapis.com --project ${project}`;
  return `Grant roles/bigquery.resourceViewer on ${project} to the connection's account, and check the project's id.`;
}
