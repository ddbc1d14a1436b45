name: count
island: finance
description: Count from 1 to 3, by running add-one until its output says stop
steps:
  - id: begin
    type: transform
    with: { expr: '{"num": 1}' }
  - id: count
    type: loop
    needs: [begin]
    with: { pipeline: add-one, until: num >= 3, limit: 10, debug: true }
