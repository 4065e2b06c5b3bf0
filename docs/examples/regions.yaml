# A hosted API from where the users are, within a budget:
#   ttfleet run regions.yaml --listen :7400 --fleet fleet
name: regions
target:
  url: https://llm.example.com/v1
  model: llama-3-8b
  api_key_env: LLM_KEY
  price: {input: 0.2, cached: 0.05, output: 0.6}
regions: {eu-west: 2, us-east: 1}
output:
  tokens: 64
load:
  rate: 3
  duration: 5m
slo: ["ttft p95 < 800ms", "errors < 1%"]
limits: {cost: 1}
