import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const filesIn = (folder, ending) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => ending.test(name))
    .map((name) => join(folder, name));
const found = (text, pattern) => Array.from(text.matchAll(pattern), ([, match]) => match);
const proseOf = (page) => read(page).replace(/^```[^]*?^```/gm, '');

/** The anchors that GitHub gives to the headings of a page. */
const anchorsOf = (page) =>
  found(proseOf(page), /^#+ (.*)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function exists(file, anchor) {
  return existsSync(join(ROOT, file)) && (anchor === undefined || anchorsOf(file).includes(anchor));
}

test('every relative link in the Markdown files leads to a file, and to a heading of it', () => {
  const pages = [...readdirSync(ROOT).filter((name) => name.endsWith('.md')), ...filesIn('docs', /\.md$/)];
  const links = pages.flatMap((page) =>
    found(proseOf(page), /\]\((?!https?:)([^)]+)\)/g).map((link) => ({ page, link })),
  );
  const broken = links.filter(({ page, link }) => {
    const [path, anchor] = link.split('#');
    return !exists(path ? join(dirname(page), path) : page, anchor);
  });
  expect(links).not.toEqual([]);
  expect(broken).toEqual([]);
});

test('every page that the source or the chart names exists', () => {
  const files = [...filesIn('src', /\.ts$/), ...filesIn('helm', /\.(yaml|tpl|txt)$/)];
  const mentions = files.flatMap((file) =>
    found(read(file), /\b(docs\/[\w/-]+\.md(?:#[\w-]+)?)/g).map((page) => ({ file, page })),
  );
  expect(mentions).not.toEqual([]);
  expect(mentions.filter(({ page }) => !exists(...page.split('#')))).toEqual([]);
});
