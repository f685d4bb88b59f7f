/** Something that keeps the catalog from being current, as `status`, the doctor and the console name it. */
export interface Problem {
  kind: 'OUTAGE' | 'STUCK' | 'NO_CONSUMER' | 'CRAWL_INCOMPLETE' | 'SET_ASIDE';
  /** The service or the object that fails. */
  subject: string;
  /** How it fails. Safe to show. */
  message: string;
  /** Absent if it is only the asking process that meets it. */
  since?: string;
  /** The stages that it holds up. */
  stages: string[];
  /** The processes that meet it, each by its host and its process id. */
  processes: string[];
  remedy: string;
}

const REMEDIES: Record<Problem['kind'], string> = {
  OUTAGE:
    'Mend what the message names, or the settings of the process that meets it. The work then goes on by itself.',
  STUCK: 'Restart the process, and report its last log lines as a bug.',
  NO_CONSUMER: "Start a process that has the stage's role, or see why the last one ended.",
  CRAWL_INCOMPLETE: 'Mend what the message names. Then wait for the next crawl, or start one.',
  SET_ASIDE:
    'It is tried again by itself, unless it has crashed a process. To see it, run: tributary dead-letters list',
};

interface Particulars extends Pick<Problem, 'subject' | 'message'> {
  /** In milliseconds since 1970. */
  since?: number;
  stages?: string[];
  processes?: string[];
}

export function problem(kind: Problem['kind'], particulars: Particulars): Problem {
  const { subject, message, since, stages = [], processes = [] } = particulars;
  return {
    kind,
    subject,
    message,
    since: since === undefined ? undefined : new Date(since).toISOString(),
    stages,
    processes,
    remedy: REMEDIES[kind],
  };
}

/** All of a problem but its subject and remedy, in one line. */
export function accountOf({ message, since, stages, processes }: Problem): string {
  const circumstances = [
    since && `since ${since}`,
    stages.length > 0 && `in ${stages.join(', ')}`,
    processes.length > 0 && `on ${processes.join(', ')}`,
  ].filter(Boolean);
  return circumstances.length > 0 ? `${message} (${circumstances.join('; ')})` : message;
}
