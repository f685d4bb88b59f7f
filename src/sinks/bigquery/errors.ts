/** The failures that a person must mend, each with its remedy. */
import { GoogleError, SignInError } from '../../clients/google/errors.js';
import { Outage, UsageError } from '../../runtime/errors.js';
import { JobFailure } from './client/jobs.js';
import type { BigQueryDestinationSettings as Settings } from './settings.js';

/** It is an outage, so the destination waits until a person has applied the remedy. */
export class SetupError extends Outage {
  constructor(
    readonly problem: string,
    readonly remedy: string,
    /** What Google said. It comes last, as a long message is cut. */
    readonly answer?: GoogleError,
  ) {
    super([`${problem}.`, remedy, answer?.message].filter(Boolean).join(' '));
  }
}

export type Step = 'sign in' | 'read bucket' | 'stage' | 'create dataset' | 'use dataset' | 'load' | 'merge';

export const datasetOf = ({ project, dataset }: Settings): string => `${project}.${dataset}`;

export const billingProjectOf = ({ project, billingProject }: Settings): string => billingProject ?? project;

export const isConflict = (failure: JobFailure): boolean =>
  /concurrent update|could not serialize/i.test(failure.message);

/** A 500, or a job's own form of it. It may be caused by one row. */
export function isInternalError(error: unknown): error is GoogleError {
  if (!(error instanceof GoogleError) || error instanceof SignInError) return false;
  const { status, reason } = error.particulars;
  return status === 500 || (error instanceof JobFailure && reason === 'internalError');
}

/** Does the work, and throws a refusal of it as a `SetupError`. A failure that passes is thrown as it is. */
export async function explaining<T>(step: Step, settings: Settings, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    throw setupErrorOf(error, step, settings) ?? error;
  }
}

function setupErrorOf(error: unknown, step: Step, settings: Settings): SetupError | undefined {
  if (error instanceof UsageError) return setupErrorOf(new SignInError(error.message), step, settings);
  if (!(error instanceof GoogleError) || error.particulars.isTransient) return undefined;
  const advice = adviceOnCause(error, settings) ?? adviceOnStep(error, step, settings);
  return advice && new SetupError(...advice, error);
}

type Advice = [problem: string, remedy: string];

/** A statement of a script fails as `invalidQuery` whatever the cause, so its words count too. */
function adviceOnCause(error: GoogleError, settings: Settings): Advice | undefined {
  const says = (words: RegExp): boolean => words.test(error.message);
  if (error instanceof SignInError || error.particulars.status === 401)
    return [
      'Authentication fails',
      'Check that the key is active, or that this process has Application Default Credentials. Impersonation needs roles/iam.serviceAccountTokenCreator.',
    ];
  if (says(/quotaExceeded|quota exceeded/i))
    return [
      `A quota of ${billingProjectOf(settings)} is exceeded`,
      'Wait until it refills, raise it if it is a custom quota, or raise batchSeconds and batchRows.',
    ];
  if (says(/bytesBilledLimitExceeded|limit for bytes billed/i))
    return [
      'A merge exceeds the maximum bytes billed',
      'Check the size of the tables, then raise maximumBytesBilled, or let old partitions of the history expire.',
    ];
  if (error instanceof JobFailure && says(/\(timeout\)|timed out/i))
    return [
      'A job exceeds the job timeout',
      'Check how long it ought to take, then raise jobTimeoutSeconds or lower batchRows.',
    ];
  return says(/billingNotEnabled|billing has not been enabled|bigquery\.jobs\.create/i)
    ? onJobs(settings)
    : undefined;
}

function adviceOnStep(error: GoogleError, step: Step, settings: Settings): Advice | undefined {
  const { stagingBucket: bucket } = settings;
  const dataset = datasetOf(settings);
  switch (step) {
    case 'sign in':
      return undefined;
    case 'read bucket':
    case 'stage':
      return [
        `GCS staging bucket ${bucket} not found or not accessible`,
        'Check its name, enable the Cloud Storage API, and grant roles/storage.bucketViewer and roles/storage.objectUser on it.',
      ];
    case 'create dataset':
      return [
        `BigQuery dataset ${dataset} does not exist, and cannot be created`,
        `Create it in ${settings.location} and grant roles/bigquery.dataEditor on it, or grant roles/bigquery.user on the project.`,
      ];
    case 'use dataset':
      return [
        `BigQuery dataset ${dataset} cannot be used`,
        'Check project and dataset, enable the BigQuery API, and grant roles/bigquery.dataEditor on the dataset.',
      ];
    case 'load':
    case 'merge':
      return adviceOnJob(error, step, settings);
  }
}

function adviceOnJob(error: GoogleError, step: 'load' | 'merge', settings: Settings): Advice | undefined {
  if (/access denied: (?:table|dataset|file|bigquery)/i.test(error.message))
    return [
      `A ${step} is denied access`,
      `Grant roles/bigquery.dataEditor on ${datasetOf(settings)}, and roles/storage.objectUser on ${settings.stagingBucket}.`,
    ];
  const { status, reason } = error.particulars;
  if (status === 403 || /not found: project|has not enabled/i.test(error.message)) return onJobs(settings);
  if (step === 'load' && error instanceof JobFailure && reason === 'invalid')
    return [
      'A load has more rejected rows than maximumBadRecords allows',
      `Read the job's errors and its objects under gs://${settings.stagingBucket}/${settings.stagingPrefix}. To go on without those rows, raise maximumBadRecords.`,
    ];
  return undefined;
}

function onJobs(settings: Settings): Advice {
  return [
    `The billing project ${billingProjectOf(settings)} cannot create jobs`,
    'Grant roles/bigquery.jobUser on it, and enable billing and the BigQuery API there. A new grant takes some minutes.',
  ];
}
