/**
 * Blindata's key for a flow is not known, so a name is unique to the flow's scope and ends. An upload carries
 * no properties, so the name also tells who made the flow: `label ~holder.checksum @owner #key`.
 */
import { digest } from '../../../model/digest.js';
import { MAX_NAME_LENGTH } from '../client/objects.js';

export interface FlowName {
  label: string;
  /** The deployment and definition that created the flow. Format version 1 wrote none. */
  holder?: string;
  /** The action whose flow it is, since the actions of a crawl share their scopes. */
  owner?: string;
  /** A digest of the scope and the ends. */
  key: string;
}

const OUR_NAME =
  /^(?<label>.*?)(?: ~(?<holder>[\w-]{8}\.[\w-]{6})\.[\w-]{4})?(?: @(?<owner>[\w-]{6}\.[\w-]{10}))? #(?<key>[\w-]{16})(?![\w-])(?!.* #[\w-]{16})/s;
const CHECKSUM_LENGTH = 4;

export function formatFlowName({ label, holder, owner, key }: FlowName): string {
  const ending = `${owner ? ` @${owner}` : ''} #${key}`;
  const room = MAX_NAME_LENGTH - 2 - ending.length - (holder ? holder.length + CHECKSUM_LENGTH + 3 : 0);
  const shown = label.slice(0, room).toWellFormed();
  // The checksum shows whether a person has changed the label since.
  return holder ? `${shown} ~${holder}.${digest(shown).slice(0, CHECKSUM_LENGTH)}${ending}` : shown + ending;
}

/** Gives nothing for a name that Tributary did not make. A person may have added words before or after it. */
export function parseFlowName(name: string): FlowName | undefined {
  const { label = '', holder, owner, key } = OUR_NAME.exec(name)?.groups ?? {};
  return key === undefined ? undefined : { label, holder, owner, key };
}

export function ownerFor(definitionUuid: string, subjectId: string): string {
  return `${crawlerFor(definitionUuid)}.${subjectId.slice(0, 10)}`;
}

export function crawlerFor(definitionUuid: string): string {
  return digest(definitionUuid).slice(0, 6);
}

export function partsOfOwner(owner: string): { crawler: string; action: string } {
  const [crawler = '', action = ''] = owner.split('.');
  return { crawler, action };
}
