# What the prefix cache is worth. Run it again with --cache none, and compare.
name: prefix-cache
target:
  url: http://localhost:8000
prompt:
  tokens: 200
  prefix: {tokens: 1500, groups: 4}
output:
  tokens: 32
load:
  concurrency: 4
  requests: 200
