/**
 * The shop's true catalog, written from the code in `shop/` and not from any event.
 *
 * A table of PostgreSQL is named `schema.table`. Spark has no metastore service here, so its tables are named
 * by their folders, as files are. A link is `source > target`, whichever job lies between the two.
 */
const RAW_ORDER = ['id', 'customer_id', 'product_id', 'cents', 'status'];
const ORDER = ['id', 'customer_id', 'product_id', 'cents'];

/** The links of columns that keep their names. */
const copied = (source, target, columns) => columns.map((name) => `${source}:${name} > ${target}:${name}`);

/** What is true after both versions of the pipeline. */
const UNCHANGED = {
  tables: {
    'raw.customers': ['id', 'name', 'country'],
    'raw.orders_eu': RAW_ORDER,
    'raw.orders_us': RAW_ORDER,
    'sales.orders': ORDER,
    'sales.scores': ['customer_id', 'score'],
    'landing/products.csv': ['id', 'title', 'category', 'weight'],
    'landing/returns_*.csv': ['order_id', 'reason', 'comment'],
    'iceberg/shop/orders': ['id', 'product_id', 'cents'],
    // The second version fails to add `grams`.
    'iceberg/shop/products': ['id', 'title', 'category'],
  },
  tableLinks: [
    'raw.orders_eu > sales.orders',
    'raw.orders_us > sales.orders',
    'sales.orders > sales.totals',
    // The second version fails to read `raw.customers` instead.
    'sales.orders > sales.scores',
    'sales.orders > iceberg/shop/orders',
    // A MERGE reads its target.
    'iceberg/shop/orders > iceberg/shop/orders',
    'landing/products.csv > iceberg/shop/products',
    'landing/returns_*.csv > iceberg/shop/returns',
    'iceberg/shop/orders > warehouse/mart.db/revenue',
    'warehouse/mart.db/revenue > exports/revenue',
  ],
  columnLinks: [
    ...copied('raw.orders_eu', 'sales.orders', ORDER),
    ...copied('raw.orders_us', 'sales.orders', ORDER),
    'sales.orders:cents > sales.totals:cents',
    'sales.orders:customer_id > sales.scores:customer_id',
    'sales.orders:cents > sales.scores:score',
    ...copied('sales.orders', 'iceberg/shop/orders', ['id', 'product_id', 'cents']),
    ...copied('landing/products.csv', 'iceberg/shop/products', ['id', 'title', 'category']),
    ...copied('landing/returns_*.csv', 'iceberg/shop/returns', ['order_id', 'reason']),
    'iceberg/shop/orders:cents > warehouse/mart.db/revenue:cents',
    'warehouse/mart.db/revenue:cents > exports/revenue:cents',
  ],
  airflowJobs: [
    'sales',
    'sales.load_orders',
    'sales.build_totals',
    'sales.publish_totals',
    'sales.build_mailing_list',
    'sales.score_customers',
  ],
};

export const FIRST_VERSION = {
  tables: {
    ...UNCHANGED.tables,
    'sales.totals': ['country', 'cents'],
    'sales.mailing_list': ['name'],
    'iceberg/shop/returns': ['order_id', 'reason', 'comment'],
    'iceberg/shop/complaints': ['reason'],
    'warehouse/mart.db/revenue': ['category', 'cents'],
    'warehouse/mart.db/titles': ['title'],
    'exports/revenue': ['category', 'cents'],
  },
  tableLinks: [
    ...UNCHANGED.tableLinks,
    'raw.customers > sales.totals',
    'raw.customers > sales.mailing_list',
    'iceberg/shop/products > warehouse/mart.db/revenue',
    'iceberg/shop/products > warehouse/mart.db/titles',
    'iceberg/shop/returns > iceberg/shop/complaints',
  ],
  columnLinks: [
    ...UNCHANGED.columnLinks,
    'raw.customers:country > sales.totals:country',
    'raw.customers:name > sales.mailing_list:name',
    'landing/returns_*.csv:comment > iceberg/shop/returns:comment',
    'iceberg/shop/products:category > warehouse/mart.db/revenue:category',
    'iceberg/shop/products:title > warehouse/mart.db/titles:title',
    'iceberg/shop/returns:reason > iceberg/shop/complaints:reason',
    'warehouse/mart.db/revenue:category > exports/revenue:category',
  ],
  readForNoOutput: [],
  gone: [],
  failing: [],
  airflowJobs: UNCHANGED.airflowJobs,
};

export const SECOND_VERSION = {
  tables: {
    ...UNCHANGED.tables,
    'sales.totals': ['product_id', 'cents'],
    'iceberg/shop/returns': ['order_id', 'reason'],
    'warehouse/mart.db/revenue': ['reason', 'cents'],
    'exports/revenue': ['reason', 'cents'],
  },
  tableLinks: [...UNCHANGED.tableLinks, 'iceberg/shop/returns > warehouse/mart.db/revenue'],
  // No event says that the jobs which built the dropped tables have been retired. Their reads stay until they are stale.
  readForNoOutput: ['iceberg/shop/products', 'iceberg/shop/returns', 'raw.customers'],
  columnLinks: [
    ...UNCHANGED.columnLinks,
    'sales.orders:product_id > sales.totals:product_id',
    'iceberg/shop/returns:reason > warehouse/mart.db/revenue:reason',
    'warehouse/mart.db/revenue:reason > exports/revenue:reason',
  ],
  gone: [
    'sales.mailing_list',
    'iceberg/shop/complaints',
    'warehouse/mart.db/titles',
    'sales.totals:country',
    'iceberg/shop/returns:comment',
    'warehouse/mart.db/revenue:category',
    'exports/revenue:category',
  ],
  failing: ['lake.overwrite_by_expression.shop_products', 'sales', 'sales.score_customers'],
  // A task that has left its DAG stays until it is stale.
  airflowJobs: [...UNCHANGED.airflowJobs, 'sales.drop_mailing_list'],
};

/**
 * These names last for seconds: two tables until their rename, and a column from the START of a run until its FAIL.
 * Each is marked as gone if it reached the sandbox in that time, and is absent if not.
 */
export const SHORT_LIVED = [
  'sales.totals_new',
  'warehouse/mart.db/revenue_new',
  'iceberg/shop/products:grams',
];

/** Spark's listener chooses the names of its jobs. Most are named after the table that they write. */
export const SPARK_TARGETS = ['products', 'returns', 'orders', 'revenue', 'titles', 'complaints'];

/** The other jobs: the application, its DROP statements and its rename. */
export const OTHER_SPARK_JOBS = ['lake', 'lake.drop_table', 'lake.execute_alter_table_rename_command'];
