# Your own endpoint, with its retrieval and gateways, timed to the first byte of the answer.
name: application
target:
  url: http://localhost:8080/api/ask
  api: raw
  headers: {X-Api-Key: "${APP_KEY}"}
  body: {question: "{{prompt}}", collection: help-centre}
prompt:
  file: prompts-es.txt
load:
  rate: 2
  duration: 1m
