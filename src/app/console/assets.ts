import { readFile } from 'node:fs/promises';
import { FatalError } from '../../runtime/errors.js';

/** Reads a file that the build has bundled from `page/`. */
export async function readAsset(name: 'page.js' | 'page.css'): Promise<string> {
  try {
    return await readFile(new URL(`assets/${name}`, import.meta.url), 'utf8');
  } catch (cause) {
    throw new FatalError("The console's page is not built: run npm run build", { cause });
  }
}

/** Allows the script and the style, and nothing else: the page cannot even turn text into markup. */
export function contentPolicy(script: string, style: string, connect: string): string {
  return [
    "default-src 'none'",
    `script-src ${script}`,
    `style-src ${style}`,
    `connect-src ${connect}`,
    'img-src data:',
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
}

const ICON = encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="#0d8c9c" stroke-width="2.6" stroke-linecap="round"><path d="M3 5c7 0 5 7 12 7M3 19c7 0 5-7 12-7M3 12h18"/></svg>',
);

export function htmlPage(head: string, body: string): string {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tributary</title>
${head}
<link rel="icon" href="data:image/svg+xml,${ICON}">
</head>
<body>
<noscript>The console needs JavaScript.</noscript>
${body}
</body>
</html>
`;
}
