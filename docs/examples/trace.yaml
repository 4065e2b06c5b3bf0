# Replays recorded arrivals and lengths, twice as fast. trace.csv is made up, in Azure's format.
name: trace
target:
  url: http://localhost:8000
output:
  exact: true
load:
  trace: trace.csv
  speed: 2
