name: add-one
island: finance
steps:
  - id: add
    type: transform
    with: { expr: '{"num": num + 1}' }
