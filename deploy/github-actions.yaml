# Promotes a release only if its staging server meets an SLO. It needs the variables
# TTFLEET_PACKAGE_URL and STAGING_URL, and the secret LLM_KEY.
name: latency gate
on: workflow_dispatch

jobs:
  gate:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - name: Install ttfleet
        env:
          PACKAGE_URL: ${{ vars.TTFLEET_PACKAGE_URL }}
        run: |
          apt-get update
          apt-get install -y curl
          curl -fsSL -o /tmp/ttfleet.deb "$PACKAGE_URL"
          apt-get install -y /tmp/ttfleet.deb
      - name: Measure # any exit status but 0 fails the job
        env:
          STAGING_URL: ${{ vars.STAGING_URL }}
          LLM_KEY: ${{ secrets.LLM_KEY }}
        run: >-
          ttfleet run --url "$STAGING_URL" --api-key-env LLM_KEY
          --rate 20 --requests 200 --warmup 1s --output-tokens 64
          --slo 'ttft p95 < 800ms' --slo 'errors < 1%'
      - name: Show the report
        if: ${{ !cancelled() }}
        run: ttfleet report --format md >> "$GITHUB_STEP_SUMMARY"

  promote:
    needs: gate
    runs-on: ubuntu-latest
    steps:
      - run: echo "Deploy to production here."
