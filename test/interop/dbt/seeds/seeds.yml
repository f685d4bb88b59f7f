version: 2
seeds:
  - name: customers
    description: Everyone who has an account
    columns:
      - name: id
        description: The customer's number
        data_tests: [unique]
      - name: country
        description: An ISO 3166 code, where known
