const KEY_NAME = String.raw`(?:api|access|account|private|secret|aws)[_.-]?key(?:[_.-]?id)?|azure\.account\.key\.[\w.-]{1,128}`;
const SECRET_NAME = `(?:password|passwd|passphrase|pwd|secret|token|signature|credentials?|${KEY_NAME})`;
const QUOTE = String.raw`\\?['"]`;
/** What follows a quote that closes a literal, as in `'token=' || x`. */
const AFTER_LITERAL = String.raw`(?:, | ?\|\|| \+ )`;
/** Shorter literals, as in `is_secret = 'Y'`, are data. */
const QUOTED = String.raw`(?=(${QUOTE})(?!${AFTER_LITERAL}))(?:"""[^"]{4,4096}"""|\\?'[^'\n]{4,4096}'|\\?"[^"\n]{4,4096}")`;
const BARE = String.raw`(?:\{[^{}\n]{1,256}\}|[^\s&;'"]*[^\s&;'"\\,)])`;
/** A call, a flag or another table's column, as in `password=hash(x)` and `a.token=b.token`. */
const EXPRESSION = String.raw`(?:\w{1,64}\([^\n)]{0,256}\)|(?:true|false|null|\w{1,32}\.\w{0,32}${SECRET_NAME})(?![^\s,;)]))`;

const rule = (pattern: string, mask = '$1***'): [RegExp, string] => [new RegExp(pattern, 'gi'), mask];

/** Every repetition that can be retried is bounded, so the time taken is linear in the text. */
const RULES: [RegExp, string][] = [
  // user:password@ in a URL. The password may hold any sign, so the last @ of the word ends it.
  rule(String.raw`(://)[^\s/:@'"]{0,256}:(?!\d{1,5}[/?;])[^\s'"]{0,1024}@`, '$1***@'),
  // A token in the place of the user. In Azure's schemes that place names a container.
  rule(String.raw`(?<!abfss?|wasbs?)(://)[^\s/@'"]{1,1024}@`, '$1***@'),
  rule(String.raw`(jdbc:oracle:\w{1,8}:)[^\s@'"]{1,1024}@`, '$1***@'),
  // A parameter of a URL or a connection string.
  rule(String.raw`([?&;](?:[\w.-]{0,64}${SECRET_NAME}|sig)=)${BARE}`),
  // A setting, a variable or an option.
  rule(`(${SECRET_NAME}=|--[\\w-]{0,32}${SECRET_NAME} )(?!${EXPRESSION})${BARE}`),
  rule(
    String.raw`(${SECRET_NAME}: ?)(?!${EXPRESSION})[^\s'"]{0,256}[^\s'"\\](?=${QUOTE}|\r?\n|$| \w{1,32}: )`,
  ),
  rule(String.raw`((?:^|\n)[\w.-]{0,64}${SECRET_NAME} = )(?!${EXPRESSION})[^\s'"]{1,256}(?=\r?\n|$)`),
  rule(String.raw`(authorization(?:${QUOTE})?: ?(?:${QUOTE})?(?:bearer|basic) )[\w.~+/=-]+`),
  // A literal in SQL, JSON or source code.
  rule(String.raw`(${SECRET_NAME}(?:${QUOTE})? {0,8}(?:=>|[=:]) {0,8})${QUOTED}`, '$1$2***$2'),
  rule(
    String.raw`(${SECRET_NAME} {1,8}(?=')|identified by {1,8}|\((?<!\bin ?\()${QUOTE}[\w.-]{0,64}${SECRET_NAME}${QUOTE}, ?)${QUOTED}`,
    '$1$2***$2',
  ),
  rule(
    String.raw`-----BEGIN [A-Z ]{0,32}PRIVATE KEY-----[^]*?(?:-----END [A-Z ]{0,32}PRIVATE KEY-----|$)`,
    '***',
  ),
];

/** Masks the passwords, keys and tokens that can be told by their place in the text. */
export function redact(text: string): string {
  if (!/[@=:'"-]/.test(text)) return text;
  return RULES.reduce((masked, [pattern, mask]) => masked.replace(pattern, mask), text);
}
