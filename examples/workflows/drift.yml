# Checks every root for drift each hour, and opens a pull request for what a drift rule adopts.
# Copy it to .github/workflows/, and set for the repository:
#   TRUEUP_SOURCE   a variable: trueup's git URL and a commit, as git+https://HOST/PATH@COMMIT
#   AWS_ROLE        a variable: a role that may read the objects and CloudTrail, and write beside the state
#   AWS_REGION      a variable
#   TRUEUP_WEBHOOK  a secret: the URL of a chat's incoming webhook
# Also allow GitHub Actions to create pull requests, in the settings. One that is opened with the job's own
# token starts no other workflow by itself, so use an app's token for the checkout and GH_TOKEN if it must.
name: Drift

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

# Two checks at once could post one alert twice, and a revert must not be cut short.
concurrency:
  group: drift
  cancel-in-progress: false

permissions:
  contents: write # to push the branches that adopt rules make
  id-token: write # to assume the role
  pull-requests: write

defaults:
  run:
    shell: bash

jobs:
  watch:
    runs-on: ubuntu-latest
    timeout-minutes: 50
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install trueup
        env:
          TRUEUP_SOURCE: ${{ vars.TRUEUP_SOURCE }}
        run: pip install "trueup[s3] @ $TRUEUP_SOURCE"
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      # With them at hand, the check updates each branch, leaves it alone, or deletes it.
      - name: Fetch the branches of earlier checks
        run: git fetch --prune origin '+refs/heads/trueup/adopt-*:refs/heads/trueup/adopt-*'
      # Drift exits 2 and goes to the webhook. The job fails only if the check or the post did.
      - name: Check
        id: check
        env:
          TRUEUP_WEBHOOK: ${{ secrets.TRUEUP_WEBHOOK }}
        run: |
          trueup stack drift watch -once -who -lock-timeout=5m -html="$RUNNER_TEMP/drift.html" \
            -descriptions="$RUNNER_TEMP/descriptions" || test $? = 2
      # Live values are only in the descriptions, which reach gh as files.
      - name: Open the pull requests
        if: ${{ !cancelled() && steps.check.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          shopt -s nullglob
          for branch in $(git for-each-ref --format='%(refname:lstrip=3)' 'refs/remotes/origin/trueup/adopt-*'); do
            git show-ref --quiet --verify "refs/heads/$branch" || git push --force-with-lease origin ":$branch"
          done
          for description in "$RUNNER_TEMP"/descriptions/*.md; do
            branch=trueup/$(basename "$description" .md)
            git push --force-with-lease origin "$branch"
            requests=$(gh pr list --head "$branch" --state all --json number,state,headRefOid,isCrossRepository \
              --jq '.[] | select(.isCrossRepository | not) | [.state, .number, .headRefOid] | @tsv')
            number=$(awk '$1 == "OPEN" { print $2; exit }' <<<"$requests")
            if [ -n "$number" ]; then
              gh pr edit "$number" --body-file "$description"
            # One that was closed with this very commit has been declined.
            elif [[ $requests != *"$(git rev-parse "$branch")"* ]]; then
              gh pr create --head "$branch" --base "$GITHUB_REF_NAME" --body-file "$description" \
                --title "$(git log -1 --format=%s "$branch")"
            fi
          done
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: drift-report
          path: ${{ runner.temp }}/drift.html
          retention-days: 7
