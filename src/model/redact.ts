const SECRET_NAME = String.raw`(?:password|passwd|pwd|secret|token|signature|credentials?|(?:api|access|account|private|secret|aws)[_.-]?key(?:[_.-]?id)?)`;
const QUOTED = String.raw`(?:'[^'\n]{1,4096}'|"[^"\n]{1,4096}")`;
const BARE = String.raw`[^\s&;'"]+`;

/** Every repetition that can be retried is bounded, so the time taken is linear in the text. */
const RULES: [RegExp, string][] = [
  // user:password@ in a URL. The password may hold any sign, so the last @ of the word ends it.
  [/(:\/\/)[^\s/:@'"]{0,256}:(?!\d{1,5}[/?;])[^\s'"]{0,1024}@/g, '$1***@'],
  // A token in the place of the user. In Azure's schemes that place names a container.
  [/(?<!abfss?|wasbs?)(:\/\/)[^\s/@'"]{1,1024}@/gi, '$1***@'],
  [/(jdbc:oracle:\w{1,8}:)[^\s@'"]{1,1024}@/gi, '$1***@'],
  // A parameter of a URL, of a connection string or of a command line.
  [new RegExp(String.raw`((?:[?&;'"]|--)(?:[\w.-]{0,64}${SECRET_NAME}|sig)=)${BARE}`, 'gi'), '$1***'],
  [new RegExp(String.raw`((?<![\w.])(?:password|pwd)=|--password )(?!\w+\.\w)${BARE}`, 'gi'), '$1***'],
  [new RegExp(String.raw`((?:PASSWORD|PWD|SECRET|TOKEN|(?:API|ACCESS|SECRET)_KEY)=)${BARE}`, 'g'), '$1***'],
  // A literal in SQL, JSON or source code.
  [
    new RegExp(String.raw`(${SECRET_NAME}['"]? {0,8}(?:=>|[=:]) {0,8})(?=(['"]))${QUOTED}`, 'gi'),
    '$1$2***$2',
  ],
  [
    new RegExp(
      String.raw`((?:${SECRET_NAME}|identified by) {1,8}|\(['"]password['"], ?)(?=(['"]))${QUOTED}`,
      'gi',
    ),
    '$1$2***$2',
  ],
  [/(authorization['"]?: ?['"]?(?:bearer|basic) )[\w.~+/=-]+/gi, '$1***'],
  [/-----BEGIN [A-Z ]{0,32}PRIVATE KEY-----[^-]*(?:-----END [A-Z ]{0,32}PRIVATE KEY-----)?/g, '***'],
];

/** Masks the passwords, keys and tokens that can be told by their place in the text. */
export function redact(text: string): string {
  if (!/[@=:'"-]/.test(text)) return text;
  return RULES.reduce((masked, [pattern, mask]) => masked.replace(pattern, mask), text);
}
