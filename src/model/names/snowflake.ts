/** The spellings of one Snowflake account. `organization-account` and a locator cannot be derived from each other. */

const ENDPOINT_SUFFIX = /(?:\.privatelink)?(?:\.snowflakecomputing\.com)?$/;
/** The locator of an account in Snowflake's first region names no region. OpenLineage's Python code adds `us-west-1`. */
const FIRST_REGION = /\.us-west-[12](?:\.aws)?$/;
const FIRST_REGION_SPELLINGS = ['us-west-1', 'us-west-1.aws', 'us-west-2', 'us-west-2.aws'];

/** Each cloud names its regions in its own way. The first pattern that fits gives the cloud. */
const CLOUDS = [
  { cloud: 'aws', region: /^[a-z]{2}(?:-gov)?-[a-z]+-\d$/ },
  { cloud: 'gcp', region: /^[a-z]+-[a-z]+\d+$/ },
  { cloud: 'azure', region: /^[a-z]+(?:-[a-z]+)+(?:-\d)?$/ },
  {
    cloud: 'azure',
    region: /^(?:(?:north|south|east|west|central)[a-z]+|[a-z]+(?:north|south|east|west|central))\d?$/,
  },
];

/** The account of a host in lower case. A locator with a region gets its cloud, as OpenLineage's naming rules ask. */
export function snowflakeAccount(host: string): string {
  // Snowflake also answers at the account's name with hyphens for underscores, which some clients need.
  const account = host.replace(ENDPOINT_SUFFIX, '').replace(FIRST_REGION, '').replaceAll('_', '-');
  const region = /^[^.]+\.([^.]+)$/.exec(account)?.[1] ?? '';
  const found = CLOUDS.find((one) => one.region.test(region));
  return found ? `${account}.${found.cloud}` : account;
}

/** The other spellings that `snowflakeAccount` turns into this account, apart from its endpoints. */
export function otherSpellingsOfAccount(account: string): string[] {
  if (account.includes('.')) return [account.replace(/\.(?:aws|gcp|azure)$/, '')];
  const [organization, ...words] = account.split('-');
  // `organization-account` has no region.
  if (words.length > 0) return [`${organization}-${words.join('_')}`, account.replaceAll('-', '_')];
  return FIRST_REGION_SPELLINGS.map((region) => `${account}.${region}`);
}
