# What turn twenty feels like. Each turn carries the real answers so far.
name: conversation
target:
  url: http://localhost:8000
prompt:
  tokens: 150
  turns: 20
  think_time: 2s
output:
  tokens: 200
load:
  concurrency: 10
  requests: 400
