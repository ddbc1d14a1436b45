name: load-orders
island: finance
description: Stage the day's orders, check them, total them by region, mask a copy, and reconcile with the ledger
schedule: "30 2 * * *"
params:
  file: orders.csv
  in: in # on AWS, a folder in a bucket: s3://lake/in
  out: out
steps:
  - id: stage
    type: sync
    with: { from: "${in}/${file}", to: "${out}/staged.parquet", mode: replace }
    retry: { count: 1, interval: 1s }
    timeout: 10m

  - id: check
    name: Order checks
    type: quality
    needs: [stage]
    fork: [OK, WARNING, KO]
    with:
      from: "${out}/staged.parquet"
      checks:
        - { type: rowCount, min: 1 }
        - { type: unique, column: order_id }
        - { type: range, column: amount, min: 0 }
        - { type: notNull, column: email, warnAbove: 0, koAbove: 50% }

  - id: accept
    type: transform
    needs: [check.OK]
    with: { expr: '{ "accepted": rows }' }

  - id: warn
    type: transform
    needs: [check.WARNING]
    with: { expr: '{ "accepted": rows, "despite": [checks[outcome = "WARNING"].name] }' }

  - id: quarantine
    type: sync
    needs: [check.KO]
    with: { from: "${out}/staged.parquet", to: "${out}/held-${file}", mode: replace }

  - id: totals
    type: dataflow
    needs: [accept, warn]
    when: one_success
    with:
      nodes:
        - { id: orders, type: PARQUET_READER, fileURL: "${out}/staged.parquet" }
        - { id: customers, type: FLAT_FILE_READER, fileURL: "${in}/customers.csv" }
        - { id: join, type: JOIN, key: customer_id, kind: left }
        - { id: sum, type: AGGREGATE, by: region, set: { orders: count(*), total: sum(amount) } }
        - { id: details, type: FLAT_FILE_WRITER, fileURL: "${out}/orders.csv" }
        - { id: regions, type: FLAT_FILE_WRITER, fileURL: "${out}/regions.csv", phase: 1 }
      edges:
        - { from: orders, to: "join:0" }
        - { from: customers, to: "join:1" }
        - { from: join, to: details }
        - { from: join, to: sum }
        - { from: sum, to: regions }

  - id: mask
    type: mask
    needs: [totals]
    with:
      from: "${out}/orders.csv"
      to: "${out}/for-analysts.csv"
      rules:
        - { type: redact, column: [email, name] }
        - { type: partial, column: customer_id, keepLast: 1 }
        - { type: generalise, column: amount, band: 100 }
      keep: [order_id, day, region]

  - id: reconcile
    type: matching
    needs: [totals]
    fork: [KO]
    with:
      left: "${out}/regions.csv"
      right: "${in}/ledger.csv"
      key: region
      ignore: orders
      tolerances: { total: { absolute: 0.01 } }
      to: { differing: "${out}/differences.csv" }

  - id: publish
    type: sync
    needs: [mask, reconcile.OK]
    with: { from: "${out}/orders.csv", to: "${out}/history.parquet", key: order_id }
