- name: it counts to 3 in two turns
  pipeline: ./count.yaml
  expect:
    output: { num: 3 }
    steps:
      count: { iterations: 2, stoppedBy: until }
