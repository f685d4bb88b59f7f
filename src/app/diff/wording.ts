/** A diff as text for people, and as Markdown for a pull request. */
import { groupBy } from '../../model/collections.js';
import { type Change, type Diff, type Effect, type Exposure, labelOf, type Place } from './result.js';

/** GitHub refuses a comment of over 65,536 characters. */
const MARKDOWN_BYTES = 60_000;
/** What each later section is sure to get, however long the earlier ones are. */
const SECTION_BYTES = 5000;
const LONGEST_NAME = 600;

/** How names, and sentences that may hold names, are set. */
interface Style {
  name: (text: string) => string;
  sentence: (text: string) => string;
}

const PLAIN: Style = { name: (text) => text, sentence: (text) => text };
const MARKDOWN: Style = {
  name: codeSpan,
  sentence: (text) => (/^(?:[a-z\d,]+(?: |\.$|: |'s ))+$/i.test(text) ? text : codeSpan(text)),
};

const CONTEXTS: Record<Diff['context'], string> = {
  NONE: 'Only the head was searched for readers. --input or --config adds the rest of the estate.',
  FILES: 'The head and the files of --input were searched for readers.',
  DEPLOYMENT: "The head and the deployment's catalog were searched for readers.",
};

/** Spells out the tables that would otherwise look alike, as those of two projects do. */
function withDistinctNames(diff: Diff): Diff {
  const { changes, breaks, unknown, exposures } = diff;
  const places = [
    ...changes,
    ...breaks,
    ...unknown,
    ...exposures,
    ...changes.flatMap(({ source }) => source ?? []),
  ];
  const shortName = ({ schema, name }: Place): string => `${schema}.${name}`;
  const shared = new Set(
    [...groupBy(places, shortName)]
      .filter(([, alike]) => alike.some(({ fullName }) => fullName !== alike[0].fullName))
      .map(([name]) => name),
  );
  const spelled = <P extends Place>(place: P): P =>
    shared.has(shortName(place)) ? { ...place, schema: '', name: place.fullName } : place;
  return {
    ...diff,
    changes: changes.map((one) => ({ ...spelled(one), source: one.source && spelled(one.source) })),
    breaks: breaks.map(spelled),
    unknown: unknown.map(spelled),
    exposures: exposures.map(spelled),
  };
}

export function textLines(diff: Diff): string[] {
  const byPlace = (effects: Effect[]): string[] =>
    [...groupBy(effects, labelOf)].flatMap(([label, alike]) => [
      label,
      ...alike.map((effect) => `  ${readerOf(effect, PLAIN)}: ${effect.why}`),
    ]);
  const sections = sectionsOf(withDistinctNames(diff), PLAIN, byPlace).reverse();
  return [
    ...sections.flatMap(({ title, lines }) => [`${title}:`, ...lines.map((line) => `  ${line}`), '']),
    verdictOf(diff),
    CONTEXTS[diff.context],
  ];
}

export function markdownLines(diff: Diff): string[] {
  const oneEach = (effects: Effect[]): string[] =>
    effects.map(
      (one) => `${codeSpan(labelOf(one))}, ${readerOf(one, MARKDOWN)}: ${MARKDOWN.sentence(one.why)}`,
    );
  const sections = sectionsOf(withDistinctNames(diff), MARKDOWN, oneEach);
  const output = [`### Tributary: ${verdictOf(diff)}`, ''];
  let room = MARKDOWN_BYTES;
  sections.forEach(({ title, lines }, index) => {
    const reserved = SECTION_BYTES * (sections.length - index - 1);
    const shown: string[] = [];
    for (const line of lines) {
      const size = Buffer.byteLength(`- ${line}\n`);
      if (size > room - reserved) break;
      room -= size;
      shown.push(`- ${line}`);
    }
    const left = lines.length - shown.length;
    if (left > 0)
      shown.push(`- … and ${left} more that do not fit. \`tributary diff --json\` lists them all.`);
    output.push(`#### ${title}`, '', ...shown, '');
  });
  return [...output, CONTEXTS[diff.context].replace(/--\w+/g, '`$&`')];
}

function verdictOf({ changes, breaks, unknown, exposures }: Diff): string {
  const count = (effects: Effect[]): number =>
    groupBy(effects, (one) => `${one.readerNamespace} ${one.reader}`).size;
  const broken = count(breaks);
  const doubted = count([...breaks, ...unknown]) - broken;
  const nothing = changes.length === 0 ? 'No table, column or lineage changes.' : 'No known reader breaks.';
  return [
    broken === 0 ? nothing : broken === 1 ? '1 reader breaks.' : `${broken} readers break.`,
    doubted > 0 && `${doubted} cannot be judged.`,
    exposures.length > 0 && 'Sensitive data reaches new columns.',
  ]
    .filter(Boolean)
    .join(' ');
}

/** The most pressing comes first. */
function sectionsOf(
  { changes, breaks, unknown, exposures }: Diff,
  style: Style,
  effectLines: (effects: Effect[]) => string[],
): { title: string; lines: string[] }[] {
  const ofTables = changes.filter(({ source }) => !source);
  const ofLineage = changes.filter(({ source }) => source);
  return [
    { title: 'Breaks', lines: effectLines(breaks) },
    { title: 'New exposures of sensitive data', lines: exposures.map((one) => exposureLine(one, style)) },
    { title: 'May break', lines: effectLines(unknown) },
    { title: 'Tables and columns', lines: ofTables.map((one) => changeLine(one, style)) },
    { title: 'Lineage', lines: lineageLines(ofLineage, style) },
  ].filter(({ lines }) => lines.length > 0);
}

function readerOf({ reader, readerType, readerNamespace, file }: Effect, { name }: Style): string {
  const where = readerType === 'PROJECT' ? undefined : (file ?? readerNamespace);
  return `${readerType.toLowerCase()} ${name(reader)}${where === undefined ? '' : ` (${name(where)})`}`;
}

function exposureLine(exposure: Exposure, { name }: Style): string {
  const origins = exposure.origins.map((origin) => name(labelOf(origin))).join(', ');
  return `${name(labelOf(exposure))} inherits ${name(exposure.tag)} from ${origins}${exposure.hasMoreOrigins ? ' and more' : ''}`;
}

function changeLine(change: Change, { name }: Style): string {
  const label = name(labelOf(change));
  if (change.from !== undefined && change.to !== undefined)
    return `changed the type of ${label} from ${name(change.from)} to ${name(change.to)}`;
  return `${change.change.endsWith('ADDED') ? 'added' : 'removed'} ${change.field === undefined ? 'table' : 'column'} ${label}`;
}

function lineageLines(changes: Change[], { name }: Style): string[] {
  return changes.flatMap((change) => {
    const { source, field } = change;
    if (!source) return [];
    const when = change.change.endsWith('ADDED') ? 'now' : 'no longer';
    const how =
      field !== undefined ? 'comes from' : source.field === undefined ? 'reads' : 'chooses its rows by';
    return `${name(labelOf(change))} ${when} ${how} ${name(labelOf(source))}`;
  });
}

/** In a code span, no name can be a link, a mention, HTML or a command of GitLab's. */
function codeSpan(text: string): string {
  const line = text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, ' ');
  const cut = line.length > LONGEST_NAME ? `${line.slice(0, LONGEST_NAME).toWellFormed()}…` : line;
  const longestRun = Math.max(0, ...Array.from(cut.matchAll(/`+/g), ([run]) => run.length));
  const fence = '`'.repeat(longestRun + 1);
  return longestRun > 0 || cut === '' ? `${fence} ${cut} ${fence}` : fence + cut + fence;
}
