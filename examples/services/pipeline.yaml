name: lake-nightly
island: finance
description: Load yesterday's orders into the lake, check them, and pass them on
timezone: Europe/Rome
params:
  day: "$[yyyy-MM-dd-1]"
steps:
  - id: land
    type: glue
    retry: { count: 1 }
    with: { job: land-orders, arguments: { day: "${day}" } }
  - id: clean
    type: spark
    needs: [land]
    timeout: 2h
    with:
      application: etl
      file: s3://lake/jobs/clean.jar
      class: com.example.Clean
      args: [--day, "${day}"]
      conf: { spark.executor.memory: 8g }
  - id: totals
    type: hive
    needs: [clean]
    with:
      application: reports
      query: |
        INSERT OVERWRITE TABLE sales.totals PARTITION (day = '${day}')
        SELECT region, sum(amount) FROM sales.orders WHERE day = '${day}' GROUP BY region
  - id: check
    type: sql
    kind: matching
    needs: [clean]
    with:
      connection: lake
      query: SELECT if(count(*) > 0, 'OK', 'KO') AS outcome, count(*) AS orders FROM orders WHERE day = ${day}
  - id: score
    type: batch
    needs: [check.OK]
    with: { job: score, parameters: { day: "${day}" } }
  - id: publish
    type: sql
    needs: [check.OK]
    with:
      connection: warehouse
      query: |
        DELETE FROM orders WHERE day = ${day};
        INSERT INTO orders SELECT * FROM lake.orders WHERE day = ${day}
  - id: summary
    type: python
    needs: [publish]
    with:
      runner: function
      script: |
        import json, os

        with open(os.environ["STEPYARD_INPUT"]) as file:
            published = json.load(file)["rowCount"]
        with open(os.environ["STEPYARD_OUTPUT"], "w") as file:
            json.dump({"text": f"{published} orders for {os.environ['day']}"}, file)
