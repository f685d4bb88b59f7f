"""The shop's Spark application. SHOP_VERSION is 1 at first, and 2 once the pipeline has changed.

The catalog `lake` holds Iceberg tables. The database `mart` holds Parquet tables, in Spark's own catalog.
"""

import os

from pyspark.sql import SparkSession

CHANGED = os.environ["SHOP_VERSION"] == "2"

spark = SparkSession.builder.appName("lake").enableHiveSupport().getOrCreate()


def csv(name):
    return spark.read.csv(f"landing/{name}.csv", header=True)


def load_products():
    columns = ["id", "title", "category"]
    if CHANGED:
        # This fails, as one weight is not a number.
        columns.append("CAST(weight AS INT) AS grams")
    csv("products").selectExpr(*columns).writeTo("lake.shop.products").createOrReplace()


def load_returns():
    if CHANGED:
        returns = csv("returns_2026-03-02").select("order_id", "reason")
    else:
        returns = csv("returns_2026-03-01").select("order_id", "reason", "comment")
    returns.writeTo("lake.shop.returns").createOrReplace()


def merge_orders():
    postgres = spark.read.option("driver", "org.postgresql.Driver")
    postgres.jdbc(os.environ["SHOP_JDBC_URL"], "sales.orders").createTempView("paid")
    spark.sql("CREATE TABLE IF NOT EXISTS lake.shop.orders (id INT, product_id INT, cents INT) USING iceberg")
    spark.sql("""
        MERGE INTO lake.shop.orders o USING paid p ON o.id = p.id
        WHEN MATCHED THEN UPDATE SET cents = p.cents
        WHEN NOT MATCHED THEN INSERT (id, product_id, cents) VALUES (p.id, p.product_id, p.cents)
    """)


def publish_revenue():
    if CHANGED:
        # The revenue reads the returns in place of the products, and loses the column `category`.
        query = """SELECT r.reason, sum(o.cents) AS cents
                   FROM lake.shop.orders o LEFT JOIN lake.shop.returns r ON r.order_id = o.id GROUP BY r.reason"""
    else:
        query = """SELECT p.category, sum(o.cents) AS cents
                   FROM lake.shop.orders o JOIN lake.shop.products p ON p.id = o.product_id GROUP BY p.category"""
    spark.sql("CREATE DATABASE IF NOT EXISTS mart")
    spark.sql(f"CREATE TABLE mart.revenue_new USING parquet AS {query}")
    spark.sql("DROP TABLE IF EXISTS mart.revenue")
    spark.sql("ALTER TABLE mart.revenue_new RENAME TO mart.revenue")
    spark.table("mart.revenue").write.csv("exports/revenue", header=True, mode="overwrite")


def keep_side_tables():
    if CHANGED:
        spark.sql("DROP TABLE mart.titles")
        spark.sql("DROP TABLE lake.shop.complaints")
    else:
        spark.sql("CREATE TABLE mart.titles USING parquet AS SELECT title FROM lake.shop.products")
        spark.sql("CREATE TABLE lake.shop.complaints USING iceberg AS SELECT reason FROM lake.shop.returns")


try:
    load_returns()
    merge_orders()
    if not CHANGED:
        load_products()
    publish_revenue()
    keep_side_tables()
    # The step that fails comes last, so that the others run.
    if CHANGED:
        load_products()
finally:
    spark.stop()
