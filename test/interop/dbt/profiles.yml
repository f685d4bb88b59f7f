shop:
  target: local
  outputs:
    local:
      type: duckdb
      path: shop.duckdb
      schema: main
      settings:
        autoinstall_known_extensions: false
