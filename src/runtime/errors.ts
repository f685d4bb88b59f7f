import { redact } from '../model/redact.js';

/** Wrong usage or configuration. The command exits with 2. */
export class UsageError extends Error {}

/** Waiting will not help, and going on would do harm. The command exits with 1. */
export class FatalError extends Error {}

/** An outside system cannot be used for now. */
export class Outage extends Error {}

/** The messages of an error and its causes, redacted. Never log the error itself: clients attach requests and credentials to it. */
export function messageOf(error: unknown): string {
  const messages: string[] = [];
  for (let link = error; link !== undefined && link !== null && messages.length < 5;) {
    if (!(link instanceof Error)) return redact([...messages, JSON.stringify(link)].join(': '));
    const { message } = link;
    if (!messages.some((earlier) => earlier.includes(message))) messages.push(message);
    link = link.cause ?? (link as Partial<AggregateError>).errors?.[0];
  }
  return redact(messages.filter(Boolean).join(': '));
}
