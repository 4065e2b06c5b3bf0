# What one user waits for a first token, with no other load. Try it against `ttfleet sim`.
name: first-token
target:
  url: http://localhost:8000
prompt:
  tokens: 1000
output:
  tokens: 32
load:
  concurrency: 1
  requests: 100
  per: region
