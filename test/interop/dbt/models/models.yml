version: 2
models:
  - name: paid_orders
    description: Orders that were paid for
    columns:
      - name: order_id
        description: The order's number
        data_tests: [unique, not_null]
      - name: amount
        description: In euros
  - name: revenue
    description: Revenue by country
    columns:
      - name: country
        description: Where the customers live
        # This one fails: a customer has no country.
        data_tests: [not_null]
      - name: total
        description: The sum of paid orders
        data_tests: [not_null]
