name: close-region
island: finance
params:
  day: null
  region: null
code: sales.txt
steps:
  - id: count
    type: shell
    with:
      runner: function
      script: |
        echo "Closing ${day} in ${region}"
        sales=$(grep -cxF -- "${region}" sales.txt)
        echo "{\"sales\": ${sales}}" > "$STEPYARD_OUTPUT"
