"""The shop's Airflow DAG, on PostgreSQL. SHOP_VERSION is 1 at first, and 2 once the pipeline has changed."""

import os

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator as Sql
from airflow.sdk import DAG, chain

CHANGED = os.environ["SHOP_VERSION"] == "2"

LOAD_ORDERS = """
INSERT INTO sales.orders (id, customer_id, product_id, cents)
SELECT id, customer_id, product_id, cents FROM raw.orders_{region}
WHERE status = 'paid' ON CONFLICT DO NOTHING
"""

if CHANGED:
    # The totals no longer read the customers, and lose the column `country`.
    BUILD_TOTALS = """
    CREATE TABLE sales.totals_new AS
    SELECT product_id, sum(cents) AS cents FROM sales.orders GROUP BY product_id
    """
    MAILING_LIST = "DROP TABLE sales.mailing_list"
    # This fails, as it divides by zero.
    SCORE = "INSERT INTO sales.scores (customer_id, score) SELECT id AS customer_id, id / 0 AS score FROM raw.customers"
else:
    BUILD_TOTALS = """
    CREATE TABLE sales.totals_new AS
    SELECT c.country, sum(o.cents) AS cents
    FROM sales.orders o JOIN raw.customers c ON c.id = o.customer_id GROUP BY c.country
    """
    MAILING_LIST = "CREATE TABLE sales.mailing_list AS SELECT name FROM raw.customers"
    SCORE = "INSERT INTO sales.scores (customer_id, score) SELECT customer_id, cents / 100 AS score FROM sales.orders"

with DAG("sales", default_args={"conn_id": "shop"}):
    chain(
        Sql.partial(task_id="load_orders").expand(sql=[LOAD_ORDERS.format(region=r) for r in ("eu", "us")]),
        Sql(task_id="build_totals", sql=BUILD_TOTALS),
        Sql(
            task_id="publish_totals",
            sql=["DROP TABLE IF EXISTS sales.totals", "ALTER TABLE sales.totals_new RENAME TO totals"],
        ),
        Sql(task_id="drop_mailing_list" if CHANGED else "build_mailing_list", sql=MAILING_LIST),
        Sql(task_id="score_customers", sql=SCORE),
    )
