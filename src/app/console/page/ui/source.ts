/** Where the page gets its answers: from the server, or from the snapshot in its own file. */
import { ANSWERS, type Answers, type Question } from '../../core/answers/all.js';
import { getOrAdd } from '../../../../model/collections.js';
import { knowledgeOf, type Snapshot } from '../../core/knowledge.js';

const TOKEN_KEY = 'tributary-token';
const TIMEOUT_MS = 30_000;

export class NotSignedIn extends Error {}

const snapshot = document.getElementById('snapshot')?.textContent;
const known = snapshot ? knowledgeOf(JSON.parse(snapshot) as Snapshot) : undefined;

export const isLive = known === undefined;

const pending = new Map<string, Promise<unknown>>();

/** Parts of the page that ask the same at the same time share one answer. */
export function ask<Q extends Question>(
  question: Q,
  parameters: URLSearchParams | Record<string, string> = {},
): Promise<Answers[Q]> {
  const asked = new URLSearchParams(parameters);
  const key = `${question}?${asked.toString()}`;
  const start = (): Promise<Answers[Q]> => answer(question, asked).finally(() => pending.delete(key));
  return getOrAdd(pending, key, start) as Promise<Answers[Q]>;
}

async function answer<Q extends Question>(question: Q, asked: URLSearchParams): Promise<Answers[Q]> {
  if (known) return ANSWERS[question](known, asked);

  const token = sessionStorage.getItem(TOKEN_KEY);
  const response = await fetch(`api/${question}?${asked.toString()}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error('The console does not answer. Is tributary serve running?');
  });
  if (response.ok) return (await response.json()) as Answers[Q];
  const { error = `The server answered with ${response.status}` } = (await response
    .json()
    .catch(() => ({}))) as {
    error?: string;
  };
  throw response.status === 401 ? new NotSignedIn(error) : new Error(error);
}

/** The token is kept for this tab only. A cookie would also be sent to every other port of the host. */
export function keepToken(token: string | undefined): void {
  if (token === undefined) sessionStorage.removeItem(TOKEN_KEY);
  else sessionStorage.setItem(TOKEN_KEY, token);
}

export function hasToken(): boolean {
  return isLive && sessionStorage.getItem(TOKEN_KEY) !== null;
}
