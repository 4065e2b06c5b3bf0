# Three providers side by side, with the same prompts in the same minutes.
name: providers
targets:
  - name: openai
    url: https://api.openai.com/v1/responses
    model: your-model
    api_key_env: OPENAI_API_KEY
  - name: anthropic
    url: https://api.anthropic.com
    model: your-model
    api_key_env: ANTHROPIC_API_KEY
  - name: gemini
    url: https://generativelanguage.googleapis.com
    model: your-model
    api_key_env: GEMINI_API_KEY
prompt:
  file: prompts-es.txt
output:
  tokens: 200
load:
  rate: 0.5
  duration: 10m
limits: {tokens: 500k}
