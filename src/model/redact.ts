/**
 * Masks secrets in free text, where they can be recognized only by their position or their form. Every repetition that
 * can backtrack is bounded, so the time taken is linear in the length of the text.
 */
import { digest } from './digest.js';

export const MASK = '***';

const KEY_NAME = String.raw`(?:api|access|private|secret|aws)[_.-]?key(?:[_.-]?id)?|azure\.account\.key\.[\w.-]{1,128}`;
/** The end of a name that stands for a credential wherever it is found. */
const PASSWORD_NAME = `(?:password|passwd|passphrase|pwd|${KEY_NAME}|(?:access|api|auth|bearer|refresh|sas|session)[_.-]?token|(?:api|app|client)[_.-]?secret)`;
/** The end of a name that may stand for a credential. `token`, for example, can also mean a coin or a word. */
const SECRET_NAME = `(?:${PASSWORD_NAME}|secret|token|signature|credentials?|account[_.-]?key)`;
/** `SECRET_NAME`, and the short forms that scripts use. */
const SETTING_NAME = String.raw`(?:${SECRET_NAME}|(?<=\w[_.-])(?:pass|pw|auth)|(?:encryption|license|master|signing|symmetric)[_.-]?key)`;

const QUOTE = String.raw`\\?['"]`;
/** What follows a quote that closes a literal, as in `'token=' || x`. */
const AFTER_LITERAL = String.raw`(?:, | ?\|\|| \+ )`;
/** A quoted value of at least four characters. Shorter literals, as in `is_secret = 'Y'`, are data. */
const QUOTED = String.raw`(?=(${QUOTE})(?!${AFTER_LITERAL}))(?:"""[^"]{4,4096}"""|\\?'[^'\n]{4,4096}'|\\?"[^"\n]{4,4096}")`;
const BARE = String.raw`(?:\{[^{}\n]{1,256}\}|[^\s&;'"]*[^\s&;'"\\,)\]])`;
/** Not secrets: a call as in `password=hash(x)`, a flag, or the other side of a join as in `a.token=b.id`. */
const EXPRESSION = String.raw`(?:\w{1,64}\([^\n)]{0,256}\)|(?:true|false|null|\w{1,32}\.\w{0,32}${SECRET_NAME}|(?<=(?<![\w.])\w{1,32}\.\w{1,64}=)[a-z]\w{0,31}\.[a-z_]{1,64})(?![^\s,;)]))`;
/** A short parameter of a job or a folder of a path, as in `load[token=BTC]`. */
const LABEL = String.raw`(?<=[[/,](?:token|secret)=)[a-z]{1,12}(?:[\]/]|,\w{1,32}=)`;

/** The first group is what stands before the secret. A second one is the secret's quote. */
type Rule = RegExp;
const rule = (pattern: string, flags = 'gi'): Rule => new RegExp(pattern, flags);

const LOGINS = [
  // user:password@ in a URL. The password may hold any sign, so the last @ of the word ends it.
  rule(String.raw`(://)[^\s/:@'"]{0,256}:(?!\d{1,5}[/?;])[^\s'"]{0,1024}(?=@)`),
  // A token in the place of the user. In Azure's schemes that place names a container.
  rule(String.raw`(?<!abfss?|wasbs?)(://)[^\s/@'"]{1,1024}(?=@)`),
  rule(String.raw`(jdbc:oracle:\w{1,8}:)[^\s@'"]{1,1024}(?=@)`),
];
const PARAMETER_NAME = String.raw`(?:[\w.-]{0,64}${SECRET_NAME}|sig)=`;
const AUTHORIZATION = rule(
  String.raw`(authorization(?:${QUOTE})?[:,] ?(?:${QUOTE})?(?:bearer|basic|token) )[\w.~+/=-]+`,
);
const PRIVATE_KEY = rule(
  String.raw`()-----BEGIN [A-Z ]{0,32}PRIVATE KEY-----[^]*?(?:-----END [A-Z ]{0,32}PRIVATE KEY-----|$)`,
);
/** The keys and tokens of AWS, GitHub, GitLab, Slack, Stripe, Google and Databricks, and JSON Web Tokens. */
const KNOWN_FORM = rule(
  String.raw`()(?<![\w-])(?:A[KS]IA[A-Z\d]{16}|(?:gh[opsu]_|github_pat_|glpat-|xox[abps]-|sk_live_|AIza|ya29\.)[\w-]{20}[\w-]*|dapi[a-f\d]{32}|eyJ[\w-]{10,1024}\.eyJ[\w.-]+)`,
  'g',
);

/** The rules that are certain enough to apply to names, and to the literals of a repository's SQL. */
const CREDENTIALS = [
  rule(String.raw`(\?(?:[^\s?]{0,2048}&)?${PARAMETER_NAME})${BARE}`),
  rule(
    String.raw`(;account_?key=|;sharedaccesssignature=|[&;]${PARAMETER_NAME}(?<=(?:://|jdbc:)[^\s?]{1,512}))${BARE}`,
  ),
  rule(`(${PASSWORD_NAME}=|--[\\w-]{0,32}${SECRET_NAME}[ =])(?!${EXPRESSION})${BARE}`),
  rule(String.raw`(${PASSWORD_NAME}(?:${QUOTE})? {0,8}(?:=>|[=:]) {0,8})${QUOTED}`),
  // A long value that mixes letters and digits cannot be the name of a coin or a word.
  rule(String.raw`(${SECRET_NAME}=)(?!0x)(?=[\w+.-]{7})(?=[a-z_+.-]{0,64}\d)(?=[\d_+.-]{0,64}[a-z])${BARE}`),
  AUTHORIZATION,
];

const SETTINGS = [
  // A parameter of a URL or a connection string.
  rule(`([?&;]${PARAMETER_NAME})${BARE}`),
  // A setting, a variable or an option.
  rule(`(${SETTING_NAME}=|--[\\w-]{0,32}${SETTING_NAME} )(?!${EXPRESSION}|${LABEL})${BARE}`),
  rule(
    String.raw`(${SECRET_NAME}: ?)(?!${EXPRESSION})[^\s'"]{0,256}[^\s'"\\](?=${QUOTE}|\r?\n|$| \w{1,32}: )`,
  ),
  rule(
    String.raw`((?:^|\n|\bset )[\w.-]{0,64}${SETTING_NAME} = )(?!${EXPRESSION})[^\s'";]{1,256}(?=;|\r?\n|$)`,
  ),
  // A literal in SQL, JSON or source code.
  rule(String.raw`(${SETTING_NAME}(?:${QUOTE}\]?)?(?:: ?str)? {0,8}(?:=>|:=|[=:]) {0,8}[bfnr]?)${QUOTED}`),
  rule(
    String.raw`(${SETTING_NAME}\s{1,8}(?=')|${PASSWORD_NAME}'?\s{1,8}(?=['"]\S)|--[\w-]{0,32}${SETTING_NAME} |identified by {1,8}|\((?<!\bin ?\()${QUOTE}[\w.-]{0,64}${SETTING_NAME}${QUOTE}, ?)${QUOTED}`,
  ),
  rule(String.raw`(\b(?:user \S{1,128}|connect to \S{1,128}) identified by )[^\s'";]+`),
  // A pair of a user and a password.
  rule(String.raw`((?:auth ?= ?|BasicAuth|\.login)\([^,()\n]{1,128}, ?)${QUOTED}`),
  // The flags of command-line clients.
  rule(String.raw`(\b(?:mysql\w{0,8}|mariadb)\b[^\n]{0,512}? -p)(?:'[^'\n]+'|"[^"\n]+"|[^\s'"]+)`, 'g'),
  rule(
    String.raw`(\b(?:(?:sshpass|beeline|mongo\w{0,8}|(?:docker|az) login)\b[^\n]{0,512}? -p|(?:sqlcmd|bcp)\b[^\n]{0,512}? -P|redis-cli\b[^\n]{0,512}? -a) ?)(?:'[^'\n]+'|"[^"\n]+"|[^\s'"]+)`,
    'g',
  ),
  rule(String.raw`((?<=\s)(?:-u ?|--user[ =])['"]?[^\s:'"]{1,128}:)[^\s'"]+`, 'g'),
  rule(String.raw`(\b(?:sqlplus|sqlldr|expdp|impdp) (?:-\w{1,8} )?(?:userid=)?\w{1,128}/)[^\s@]+`),
];

const IN_TEXT = [...LOGINS, ...SETTINGS, AUTHORIZATION, PRIVATE_KEY, KNOWN_FORM];
const IN_LITERALS = [...LOGINS, ...CREDENTIALS, PRIVATE_KEY, KNOWN_FORM];
/** Text that matches none of these cannot match any rule. Most text is such, and skips the rules. */
const HINT = /[@=:'"/_-]|identified by|AKIA|ASIA|AIza|ya29|dapi|eyJ/i;
const IS_MASKED = /^\\?['"]?\*\*\*(?:~[\w-]{6})?\\?['"]?$/;

/** For namespaces, descriptions, source code, messages and logs. */
export function redact(text: string): string {
  return HINT.test(text) ? applying(IN_TEXT, text) : text;
}

/** Masks only what is certainly a credential, such as the password of a connection string. */
export function redactCredentials(text: string): string {
  return HINT.test(text)
    ? applying(IN_LITERALS, text, (secret) => MASK + secret.replace(/[^\n]+/g, ''))
    : text;
}

/**
 * Masks credentials in a name. Each mask ends in a short digest, so that different names stay different. For a login,
 * the digest covers only the user, so that a new password does not change the name.
 */
export function redactName(name: string): string {
  if (!/[@=:]|--/.test(name)) return name;
  const distinctMask = (secret: string): string => `${MASK}~${digest(secret).slice(0, 6)}`;
  const withoutLogins = applying(LOGINS, name, (login) => distinctMask(login.replace(/[:/].*/s, '')));
  return applying(CREDENTIALS, withoutLogins, distinctMask);
}

function applying(
  rules: readonly Rule[],
  text: string,
  maskOf: (secret: string) => string = () => MASK,
): string {
  const replace = (match: string, before: string, second: unknown): string => {
    const secret = match.slice(before.length);
    const quote = typeof second === 'string' ? second : '';
    return IS_MASKED.test(secret) ? match : before + quote + maskOf(secret) + quote;
  };
  return rules.reduce((masked, pattern) => masked.replace(pattern, replace), text);
}

const ENDS_AS_PASSWORD = new RegExp(`${PASSWORD_NAME}$`, 'i');
const ENDS_AS_SECRET = new RegExp(`${SETTING_NAME}$`, 'i');
const SECRET_PART =
  /passw|passphrase|passcode|pwd|secret(?!ar)|token(?!iz)|credential|signature|(?:en|de)crypt|hmac|conn(?:ection)?_?str|(?:api|access|account|aws|license|master|private|signing|symmetric)[_.-]?key/i;
/** These are found inside harmless words too, so each counts only as a word of its own. */
const SECRET_WORD =
  /(?<![a-z])(?:auth|authorization|creds?|crypt|dsn|jwt|otp|pass|pin|pw|salt|sas)(?![a-z])/i;
/** `token_type` and `is_secret` say something about a secret, and do not hold one. */
const ABOUT_SECRET = /^\W?(?:is|has)_|_(?:at|count|date|name|rate|status|symbol|type)\W?$/i;

export function isPasswordName(name: string): boolean {
  return ENDS_AS_PASSWORD.test(name);
}

export function endsAsSecretName(name: string): boolean {
  return ENDS_AS_SECRET.test(name);
}

/** Whether the value of a column or an argument of this name may be a secret. */
export function isSecretName(name: string): boolean {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])/g, '_');
  return (SECRET_PART.test(name) || SECRET_WORD.test(words)) && !ABOUT_SECRET.test(words);
}

/** Whether some word of the text mixes letters and digits as generated keys and passwords do. */
export function looksRandom(text: string): boolean {
  return (text.match(/[a-z\d]{8,}/gi) ?? []).some(
    (word) =>
      /\d/.test(word) && (word.length >= 20 ? /[a-z]/i.test(word) : /[a-z]/.test(word) && /[A-Z]/.test(word)),
  );
}
