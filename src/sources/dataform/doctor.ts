import { GoogleClient } from '../../clients/google/client.js';
import { GoogleError, isLocationForbidden } from '../../clients/google/errors.js';
import type { GoogleConnection } from '../../clients/google/settings.js';
import type { Definition } from '../../engine/definition.js';
import { isDataform } from './analysis/configuration.js';
import { distinct } from '../../model/collections.js';
import { messageOf, UsageError } from '../../runtime/errors.js';
import { failed, type Finding, ok, skipped, warning } from '../../runtime/finding.js';
import { inParallel, type Task } from '../../runtime/waiting.js';
import { Dataform } from './client/dataform.js';

const TIMEOUT_SECONDS = 10;
const CALLS_AT_ONCE = 8;
const CHECK_NETWORK = 'Check the network, HTTPS_PROXY and the endpoints of the connection, and try again.';

export async function* checkGoogle(
  connection: GoogleConnection,
  definitions: readonly Definition[],
  task: Task,
): AsyncGenerator<Finding> {
  const jobs = definitions
    .filter(isDataform)
    .filter((job) => job.dataform.connectionName === connection.name);
  const timeoutSeconds = Math.min(connection.timeoutSeconds, TIMEOUT_SECONDS);
  const client = new GoogleClient({ ...connection, timeoutSeconds });
  try {
    await client.testConnection(task, 1);
  } catch (error) {
    task.signal.throwIfAborted();
    yield failed('sign-in', messageOf(error), signInRemedy(error, connection));
    if (jobs.length > 0) yield skipped('projects', 'There is no token');
    return;
  }
  yield ok(
    'sign-in',
    `It gives a token${connection.impersonateServiceAccount ? ', through impersonation' : ''}`,
  );

  for (const { name, dataform: job } of jobs) {
    const dataform = new Dataform(client.session(task, 1), job.limits.invocationRequestsPerMinute);
    for (const project of distinct(job.projects))
      yield await checkProject(`project ${project} of ${name}`, dataform, project, job.locations);
  }
}

async function checkProject(
  check: string,
  dataform: Dataform,
  project: string,
  named: string[],
): Promise<Finding> {
  const { region } = dataform;
  const unserved = named.filter((location) => region && location !== region);
  if (unserved.length > 0) {
    const message = `The connection's dataformEndpoint serves only ${region}, and not ${unserved.join(', ')}`;
    return failed(check, message, "Correct the job's locations, or leave dataformEndpoint out.");
  }
  try {
    const locations =
      named.length > 0 ? named : region ? [region] : (await dataform.locations(project)).items;
    const listings = await inParallel(distinct(locations), CALLS_AT_ONCE, (location) =>
      dataform.repositories({ project, location }).catch((error: unknown) => {
        // A crawl skips a forbidden region too, unless a person has named it.
        if (named.length > 0 || region || !isLocationForbidden(error)) throw error;
        return { items: [], unreachable: [] };
      }),
    );
    const unreachable = listings.flatMap((listing) => listing.unreachable);
    if (unreachable.length > 0)
      return warning(check, `Dataform cannot reach ${distinct(unreachable).join(', ')}`, 'Try again later.');
    const count = listings.reduce((sum, { items }) => sum + items.length, 0);
    return count > 0
      ? ok(check, `Dataform lists ${count} ${count === 1 ? 'repository' : 'repositories'}`)
      : warning(check, 'Dataform lists no repository', "Check the job's projects and locations.");
  } catch (error) {
    if (!(error instanceof GoogleError)) throw error;
    return failed(check, error.message, projectRemedy(error, project));
  }
}

function signInRemedy(error: unknown, { impersonateServiceAccount: account }: GoogleConnection): string {
  if (error instanceof UsageError)
    return "Give the connection a service account's key, or default credentials.";
  if (error instanceof GoogleError && error.particulars.isTransient) return CHECK_NETWORK;
  return messageOf(error).includes('unable to impersonate')
    ? `Grant roles/iam.serviceAccountTokenCreator on ${account} to the identity that signs in.`
    : "Check that the key and its account still exist and are enabled, and that this machine's clock is right.";
}

function projectRemedy({ message, particulars }: GoogleError, project: string): string {
  if (particulars.isTransient) return CHECK_NETWORK;
  if (particulars.isLocationForbidden)
    return `A policy closes that region to ${project}. Take it out of the job's locations, or have it opened.`;
  if (message.includes('SERVICE_DISABLED'))
    return `Run: gcloud services enable dataform.googleapis.com --project ${project}`;
  return particulars.status === 403
    ? `Grant roles/dataform.viewer on ${project} to the connection's account, and check the project's id.`
    : "Check the job's projects and locations.";
}
