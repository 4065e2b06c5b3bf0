# A light probe at every hour, for `ttfleet schedule add` or `ttfleet serve`.
name: hourly
target:
  url: http://localhost:8000
  price: {input: 3, output: 15}
output: {tokens: 16}
slo: ["ttft p95 < 800ms"]
shared: true # it goes on during a soak
schedule:
  cron: "@hourly"
  jitter: 10m
  until: 30d
  budget: {cost: 50}
