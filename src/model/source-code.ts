/**
 * Source code is stored only while its definition asks for it. A statement keeps its hash when it loses its
 * source code, so two copies of one statement can differ in just that.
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
