# What `cdk deploy -c env=NAME` makes. docs/deployment.md explains the keys.
environments:
  dev:
    islands:
      finance:
        scripts: ./examples/orders
