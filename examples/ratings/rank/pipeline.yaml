name: rank-films
island: films
description: Average the ratings of each film, and rank the films
code: [ranking]
params:
  least: 1
steps:
  - id: average
    type: sql
    with:
      file: sql/average.sql
      tables: { ratings: s3://lake/ratings.csv }
      to: s3://reports/averages.csv
  - id: rank
    type: python
    needs: average
    with:
      file: rank.py
      requirements: requirements.txt
      runner: function
      inputs: { averages.csv: s3://reports/averages.csv }
      outputs: { top.txt: s3://reports/top.txt }
