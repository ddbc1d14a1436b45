# What `cdk deploy -c env=NAME` makes. docs/deployment.md explains the keys.
# No one may call the API until `access` names them, like this:
#   access:
#     - { iam: "arn:aws:iam::123456789012:role/DataEngineers", role: editor, islands: ["*"] }
environments:
  dev:
    retentionDays: 14
    islands:
      finance:
        scripts: ./examples/orders
  prod:
    retentionDays: 90
    islands:
      finance:
        scripts: ./examples/orders
