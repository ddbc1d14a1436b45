name: all-customers
island: finance
description: Page through an API until a page is empty. Start `node api.mjs` first.
params:
  port: 4790
steps:
  - id: begin
    type: transform
    with: { expr: '{"page": 1, "customers": []}' }
  - id: pages
    type: loop
    needs: [begin]
    params: { port: "${port}" }
    retry: { count: 2, interval: 1s }
    with: { pipeline: one-page, until: wasEmpty, limit: 100 }
output: customers
