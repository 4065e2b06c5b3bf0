# Keeps 8 coding agents at work. agent-sessions.jsonl is made up, in WEKA's format.
name: coding-agents
target:
  url: http://localhost:8000
output:
  exact: true
load:
  trace:
    file: agent-sessions.jsonl
    max_idle: 30s
    start: middle
  concurrency: 8
  duration: 5m
