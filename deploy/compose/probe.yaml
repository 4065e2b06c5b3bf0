name: probe
target: {url: "http://simulator:8000"}
regions: [eu-west, us-east]
output: {tokens: 16}
load: {rate: 10, duration: 5s}
slo: ["ttft p95 < 800ms"]
shared: true
schedule: {every: 10s}
