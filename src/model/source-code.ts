/**
 * Source code is stored only while its definition asks for it. A statement keeps its hash when its source code is
 * removed, so two statements with the same hash can differ in whether they hold it.
 */
import type { Content } from './statement.js';

export function holdsSourceCode(content: Content | undefined): boolean {
  return content?.kind === 'description' && Boolean(content.attributes.sourceCode);
}

/** `null` withdraws the source code, so that a destination which has received it is told to delete it. */
export function withoutSourceCode(content: Content): Content {
  return content.kind === 'description' && content.attributes.sourceCode
    ? { ...content, attributes: { ...content.attributes, sourceCode: null } }
    : content;
}
