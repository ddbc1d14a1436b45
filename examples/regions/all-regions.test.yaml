- name: each region has its own labelled run
  pipeline: ./all-regions.yaml
  at: 2026-03-01T23:30:00Z
  expect:
    output: { day: 2026-03-01, sales: 6 }
    steps:
      close:
        runs: [{ label: north }, { label: south }, { label: islands }]

- name: a region with no sales fails, after the others have finished
  pipeline: ./all-regions.yaml
  params: { regions: "west,north" }
  expect:
    status: ERROR
    steps:
      close: { status: ERROR, items: [ERROR, OK] }
      sum: BLOCKED
