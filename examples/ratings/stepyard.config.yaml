environments:
  local:
    islands:
      films:
        buckets: { lake: ./lake, reports: ./out }
