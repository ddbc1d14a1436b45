- name: it stops at the first empty page, and retries one that fails
  pipeline: ./all-customers.yaml
  mocks:
    one-page/fetch:
      - output: { body: { customers: [a, b] } }
      - outcome: ERROR
      - output: { body: { customers: [c] } }
      - output: { body: { customers: [] } }
  expect:
    output: [a, b, c]
    steps:
      pages: { iterations: 3, runs: [OK, ERROR, OK, OK] }
