name: one-page
island: finance
params:
  port: null
steps:
  - id: sofar
    type: transform
    with: { expr: $ }
  - id: fetch
    type: http
    needs: [sofar]
    params: { page: { expr: page } }
    with: { url: "http://127.0.0.1:${port}/customers?page=${page}" }
output: |
  {
    "page": $steps.sofar.output.page + 1,
    "customers": $append($steps.sofar.output.customers, body.customers),
    "wasEmpty": $count(body.customers) = 0
  }
