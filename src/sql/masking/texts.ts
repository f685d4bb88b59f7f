/** Prepares text for a fact: makes it storable, masks its secrets, and limits its length. */
import { maskSql } from './event-sql.js';
import { maskRepositorySql } from './repository-sql.js';
import { shorten } from '../../model/digest.js';
import { endsAsSecretName, looksRandom, MASK, redact, redactName } from '../../model/redact.js';
import { storable } from '../../model/ref.js';

/** In characters, for SQL and source code. */
export const MAX_SCRIPT_LENGTH = 250_000;
/** In characters, for any other text. BigQuery allows a description of 16,384. */
export const MAX_TEXT_LENGTH = 20_000;
/** This many characters beyond the cut are masked too, so that a secret which straddles the cut is still recognized. */
const OVERLAP = 8192;
/** Masking the shortened text again can make its end a little longer. */
const ROOM_FOR_MASK = 100;

/** Is called with the reason when a text has been shortened. */
export type OnShortened = (problem: string) => void;

/** Masks and shortens a name in such a way that different names stay different. */
export function cleanName(name: string): string {
  return shorten(redactName(storable(name)), MAX_TEXT_LENGTH);
}

export function cleanText(text: string, onShortened?: OnShortened): string {
  return clean(text, redact, MAX_TEXT_LENGTH, onShortened);
}

export function cleanSql(sql: string, onShortened?: OnShortened): string {
  return clean(sql, maskSql, MAX_SCRIPT_LENGTH, onShortened);
}

export function cleanRepositorySql(sql: string, onShortened?: OnShortened): string {
  return clean(sql, maskRepositorySql, MAX_SCRIPT_LENGTH, onShortened);
}

export function cleanSourceCode(code: string, language: string, onShortened?: OnShortened): string {
  return clean(code, /sql/i.test(language) ? maskSql : maskCode, MAX_SCRIPT_LENGTH, onShortened);
}

/** Code often passes a key by position, so a string that looks like one is masked wherever it stands. */
function maskCode(code: string): string {
  return redact(code).replace(
    /(['"])([\w+/=!@#$%^&*-]{8,512})\1/g,
    (literal, quote: string, content: string) => (looksRandom(content) ? quote + MASK + quote : literal),
  );
}

function clean(
  text: string,
  mask: (text: string) => string,
  maxLength: number,
  onShortened: OnShortened | undefined,
): string {
  const masked = mask(storable(text.slice(0, maxLength + OVERLAP)));
  if (Math.max(text.length, masked.length) <= maxLength) return masked;
  onShortened?.(`it has ${Math.max(text.length, masked.length)} characters; the limit is ${maxLength}`);
  return mask(`${masked.slice(0, maxLength - ROOM_FOR_MASK).toWellFormed()}…`).slice(0, maxLength);
}

/** A tag whose key ends like the name of a secret holds one, unless it is only a flag. */
export function cleanTag(key: string, value: string, onShortened?: OnShortened): string {
  const isSecret = endsAsSecretName(key) && !/^(?:true|false|)$/i.test(value);
  return isSecret ? MASK : cleanText(value, onShortened);
}
