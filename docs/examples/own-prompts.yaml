# Your own prompts, behind a real system prompt. prompts-es.txt is the same in plain lines of Spanish.
name: own-prompts
target:
  url: http://localhost:8000
prompt:
  file: prompts-en.jsonl
  system: You are a patient assistant. Answer in the language of the question.
load:
  concurrency: 4
  requests: 64
