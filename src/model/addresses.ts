/** E-mail addresses. A service account's names a program and may be shown. A person's is never stored. */
import { MASK } from './redact.js';

const ADDRESS = /(?<![\p{L}\p{N}_.%+-])[\p{L}\p{N}_.%+-]+(?:@|%40)[\p{L}\p{N}-]+(?:\.[\p{L}\p{N}-]+)+/gu;

export function isServiceAccount(address: string): boolean {
  return /^[\w.+-]+@[\w.-]+\.gserviceaccount\.com$/.test(address);
}

export function withoutPeople(text: string, mask = MASK): string {
  if (!text.includes('@') && !text.includes('%40')) return text;
  return text.replace(ADDRESS, (address) => (isServiceAccount(address) ? address : mask));
}
