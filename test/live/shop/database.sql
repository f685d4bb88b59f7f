-- What the shop's database holds before any pipeline runs.
CREATE SCHEMA raw;
CREATE SCHEMA sales;

CREATE TABLE raw.customers (id int, name text, country text);
CREATE TABLE raw.orders_eu (id int, customer_id int, product_id int, cents int, status text);
CREATE TABLE raw.orders_us (LIKE raw.orders_eu);
CREATE TABLE sales.orders (id int PRIMARY KEY, customer_id int, product_id int, cents int);
CREATE TABLE sales.scores (customer_id int, score int);

INSERT INTO raw.customers VALUES (1, 'Ada', 'UK'), (2, 'Grace', 'US');
INSERT INTO raw.orders_eu VALUES (1, 1, 1, 1200, 'paid'), (2, 1, 2, 300, 'open');
INSERT INTO raw.orders_us VALUES (3, 2, 2, 450, 'paid');
