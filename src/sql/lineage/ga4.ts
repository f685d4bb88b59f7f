/** The tables that Google Analytics 4 exports to BigQuery: https://support.google.com/analytics/answer/7029846 */
import type { Field } from '../common/types.js';
import type { Shown } from './evidence.js';

const typed =
  (type: string) =>
  (names: string): Field[] =>
    names.split(/\s+/).map((name) => ({ name, type }));
const strings = typed('STRING');
const integers = typed('INTEGER');
const floats = typed('FLOAT');
const record = (name: string, ...fields: Field[][]): Field[] => [
  { name, type: 'RECORD', fields: fields.flat() },
];
const records = (name: string, ...fields: Field[][]): Field[] => [
  { name, type: 'RECORD', mode: 'REPEATED', fields: fields.flat() },
];

const parameters = (name: string, more: Field[] = []): Field[] =>
  records(
    name,
    strings('key'),
    record('value', strings('string_value'), integers('int_value'), floats('float_value double_value'), more),
  );
const EVENT_PARAMS = parameters('event_params');
const USER_PROPERTIES = parameters('user_properties', integers('set_timestamp_micros'));

/** The columns that the export has had since 2020. */
const FIRST_COLUMNS = [
  strings('event_date'),
  integers('event_timestamp'),
  strings('event_name'),
  EVENT_PARAMS,
  integers('event_previous_timestamp'),
  floats('event_value_in_usd'),
  integers('event_bundle_sequence_id event_server_timestamp_offset'),
  strings('user_id user_pseudo_id'),
  record('privacy_info', strings('analytics_storage ads_storage uses_transient_token')),
  USER_PROPERTIES,
  integers('user_first_touch_timestamp'),
  record('user_ltv', floats('revenue'), strings('currency')),
  record(
    'device',
    strings(`category mobile_brand_name mobile_model_name mobile_marketing_name mobile_os_hardware_model
      operating_system operating_system_version vendor_id advertising_id language is_limited_ad_tracking`),
    integers('time_zone_offset_seconds'),
    strings('browser browser_version'),
    record('web_info', strings('browser browser_version hostname')),
  ),
  record('geo', strings('city country continent region sub_continent metro')),
  record('app_info', strings('id version install_store firebase_app_id install_source')),
  record('traffic_source', strings('name medium source')),
  strings('stream_id platform'),
  record('event_dimensions', strings('hostname')),
  record(
    'ecommerce',
    integers('total_item_quantity'),
    floats(`purchase_revenue_in_usd purchase_revenue refund_value_in_usd refund_value shipping_value_in_usd
      shipping_value tax_value_in_usd tax_value`),
    integers('unique_items'),
    strings('transaction_id'),
  ),
  records(
    'items',
    strings(`item_id item_name item_brand item_variant item_category item_category2 item_category3 item_category4
      item_category5`),
    floats('price_in_usd price'),
    integers('quantity'),
    floats('item_revenue_in_usd item_revenue item_refund_in_usd item_refund'),
    strings(`coupon affiliation location_id item_list_id item_list_name item_list_index promotion_id promotion_name
      creative_name creative_slot`),
    parameters('item_params'),
  ),
].flat();

const campaign = (name: string, more: string): Field[] =>
  record(name, strings('campaign_id campaign_name source medium'), strings(more));

const COLUMNS = [
  FIRST_COLUMNS,
  record(
    'collected_traffic_source',
    strings(`manual_campaign_id manual_campaign_name manual_source manual_medium manual_term manual_content
      manual_source_platform manual_creative_format manual_marketing_tactic gclid dclid srsltid`),
  ),
  typed('BOOLEAN')('is_active_user'),
  integers('batch_event_index batch_page_id batch_ordering_id'),
  record(
    'session_traffic_source_last_click',
    campaign('manual_campaign', 'term content source_platform creative_format marketing_tactic'),
    record(
      'google_ads_campaign',
      strings('customer_id account_name campaign_id campaign_name ad_group_id ad_group_name'),
    ),
    campaign('cross_channel_campaign', 'source_platform default_channel_group primary_channel_group'),
    campaign(
      'sa360_campaign',
      'ad_group_id ad_group_name creative_format engine_account_name engine_account_type manager_account_name',
    ),
    campaign(
      'cm360_campaign',
      `account_id account_name advertiser_id advertiser_name creative_id creative_format creative_name creative_type
      creative_type_id creative_version placement_id placement_cost_structure placement_name rendering_id site_id
      site_name`,
    ),
    campaign(
      'dv360_campaign',
      `advertiser_id advertiser_name creative_id creative_format creative_name exchange_id exchange_name
      insertion_order_id insertion_order_name line_item_id line_item_name partner_id partner_name`,
    ),
  ),
  record('publisher', floats('ad_revenue_in_usd'), strings('ad_format ad_source_name ad_unit_id')),
  integers('event_original_occurrence_timestamp'),
].flat();

/** The columns that both exports of users have. */
const USER_COLUMNS =
  `user_info device geo audiences user_properties user_ltv predictions privacy_info occurrence_date
  last_updated_date`.split(/\s+/);

const PSEUDONYMOUS_USERS = /\.pseudonymous_users_(?:\d{0,8}\*|\d{8})$/;
const USERS = /\.analytics_\d+\.users_(?:\d{0,8}\*|\d{8})$/;
const EVENTS = /\.events_(?:intraday_|fresh_)?(?:\d{0,8}\*|\d{8})$/;
/** Google names the dataset of an export after the number of the property. */
const EXPORT_DATASET = /\.analytics_\d+\.[^.]+$/;
const PUBLIC_SAMPLE = 'bigquery-public-data.ga4_obfuscated_sample_ecommerce.';

/** The columns of a table that has the name of an export. */
export function ga4Schema(table: string): readonly Field[] | undefined {
  return EVENTS.test(table) && EXPORT_DATASET.test(table) ? COLUMNS : undefined;
}

/**
 * Notes what is known of the tables that `ga4Schema` does not give whole, such as the exports of users.
 *
 * Event tables in another dataset may be copies of an export, or something else. If they have the export's arrays of
 * parameters at all, these have the export's fields. Google's public sample is an export with the first columns.
 */
export function showGa4Layout(table: string, row: Shown): void {
  const show = (names: readonly string[]): void => names.forEach((name) => row.field(name).setPresent());
  if (PSEUDONYMOUS_USERS.test(table)) show(['pseudo_user_id', 'stream_id', ...USER_COLUMNS]);
  if (USERS.test(table)) show(['user_id', ...USER_COLUMNS]);
  if (!EVENTS.test(table)) return;
  for (const column of [...EVENT_PARAMS, ...USER_PROPERTIES]) showFields(column, row.field(column.name));
  if (table.startsWith(PUBLIC_SAMPLE)) show(FIRST_COLUMNS.map(({ name }) => name));
}

function showFields({ fields }: Field, shown: Shown): void {
  if (!fields) return;
  shown.setFieldCount(fields.length);
  for (const field of fields) {
    shown.field(field.name).setPresent();
    shown.field(field.name).setOutsideJson();
    showFields(field, shown.field(field.name));
  }
}
