name: load-orders
island: finance
description: Load a file of orders if it passes the checks, and quarantine it if not
steps:
  - id: read
    type: lambda
    with: { function: read-orders } # on a laptop: functions/read-orders.mjs
    retry: { count: 1, interval: 1s }
    timeout: 1m

  - id: check
    name: Order checks
    type: transform
    kind: quality
    needs: [read]
    fork: [KO]
    with:
      expr: |
        (
          $badAmounts := $count(orders[$not($contains(amount, /^\d+(\.\d+)?$/))]);
          $badIds := $count(orders) - $count($distinct(orders.order_id[$contains($, /^\d+$/)]));
          $noCustomer := $count(orders[customer = ""]);
          {
            "outcome": $count(orders) = 0 or $badAmounts + $badIds > 0 ? "KO" : $noCustomer > 0 ? "WARNING" : "OK",
            "badAmounts": $badAmounts,
            "badIds": $badIds,
            "noCustomer": $noCustomer
          }
        )

  - id: load
    type: transform
    needs: [check.OK|WARNING]
    with:
      expr: |
        (
          $orders := $steps.read.output.orders;
          { "loaded": $count($orders), "total": $round($sum([$orders.$number(amount)]), 2) }
        )

  - id: quarantine
    type: shell
    needs: [check.KO]
    with:
      script: |
        echo "Holding the file back: $(cat "$STEPYARD_INPUT")"
        echo '{"loaded": 0, "quarantined": true}' > "$STEPYARD_OUTPUT"

  - id: report
    type: transform
    needs: [load, quarantine]
    when: one_success
    with:
      expr: '$merge([{"file": $steps.read.output.file, "verdict": $steps.check.status}, load, quarantine])'
