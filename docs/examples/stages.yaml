# A morning ramp and a spike, with rare long prompts and some users who do not wait for the end.
name: stages
target:
  url: http://localhost:8000
prompt:
  tokens:
    dist: mix
    parts:
      - {name: chat, weight: 95, tokens: {dist: lognormal, mean: 400, stddev: 200}}
      - {name: document, weight: 5, tokens: 12000}
output:
  tokens: 150
  hang_up: {share: 10%, after: 20}
load:
  stages:
    - {duration: 2m, rate: 10, ramp: true}
    - {duration: 5m, rate: 10}
    - {duration: 30s, rate: 40}
    - {duration: 2m, rate: 10}
