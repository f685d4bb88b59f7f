/**
 * Blindata's key for a flow is not known, so a name is unique to the flow's scope and ends. Where a scope
 * is shared, as by the actions of a crawl, it also tells whose the flow is: `label @owner #digest`.
 */
import { MAX_NAME_LENGTH } from '../../blindata/objects.js';
import { digest } from '../../model/digest.js';

const OUR_NAME = /(?: @([\w-]{6}\.[\w-]{10}))? #[\w-]{16}$/;

export function flowName(label: string, identity: string[], owner?: string): string {
  const ending = `${owner ? ` @${owner}` : ''} #${digest(identity)}`;
  return label.slice(0, MAX_NAME_LENGTH - 2 - ending.length).toWellFormed() + ending;
}

export function isOurName(name: string): boolean {
  return OUR_NAME.test(name);
}

export function ownerFor(definitionUuid: string, subjectId: string): string {
  return `${digest(definitionUuid).slice(0, 6)}.${subjectId.slice(0, 10)}`;
}

export function ownerOf(name: string): string | undefined {
  return OUR_NAME.exec(name)?.[1];
}

/** Whether the flow is that of any action of the definition. */
export function isOwnedUnder(name: string, definitionUuid: string): boolean {
  return ownerOf(name)?.startsWith(ownerFor(definitionUuid, '')) ?? false;
}
