name: all-regions
island: finance
description: Close yesterday's sales in each region, and add them up
timezone: Europe/Rome
params:
  day: "$[yyyy-MM-dd-1]"
  regions: north,south,islands
steps:
  - id: close
    type: pipeline
    forEach: { items: '$split($params.regions, ",")', concurrency: 2 }
    params:
      day: "${day}"
      region: { expr: $ }
    with: { pipeline: close-region, label: $ }
  - id: sum
    type: transform
    needs: [close]
    with: { expr: '{"day": $params.day, "sales": $sum(sales)}' }
