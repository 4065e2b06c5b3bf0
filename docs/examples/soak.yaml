# Hundreds of streams for a working day. It rides out a restart, and stops if the server stays down.
name: soak
target:
  url: http://localhost:8000
prompt:
  tokens: {dist: lognormal, mean: 1200, stddev: 600, max: 8000}
output:
  tokens: {dist: uniform, min: 100, max: 400}
  exact: true
load:
  concurrency: 300
  duration: 8h
  warmup: 1m
slo: ["itl p99 < 200ms", "errors < 0.1%"]
limits: {errors: 50%, errors_for: 5m}
