- name: an order with no customer is a warning, and the file is loaded
  pipeline: ./pipeline.yaml
  expect:
    status: OK
    verdict: WARNING
    output: { loaded: 6, total: 2025.09 }
    steps: { load: OK, quarantine: SKIPPED }

- name: bad amounts and repeated ids are quarantined
  pipeline: ./pipeline.yaml
  input: { file: bad-orders.csv }
  expect:
    verdict: KO
    steps:
      check: { status: KO, output: { badAmounts: 2, badIds: 1 } }
      load: SKIPPED
      quarantine: OK

- name: a read that hangs is tried twice, and blocks the rest
  pipeline: ./pipeline.yaml
  at: 2026-03-02T01:30:00Z
  mocks:
    read: { seconds: 3600 }
  expect:
    status: ERROR
    steps:
      read: { status: ERROR, attempts: 2, endedAt: 2026-03-02T01:32:01Z }
      report: BLOCKED
