# Checks every root for drift, and opens a merge request for what a drift rule adopts.
# Add this job to .gitlab-ci.yml, let that file's workflow rules admit schedules, make a pipeline schedule for
# the default branch, and set for the project:
#   TRUEUP_SOURCE   a variable: trueup's git URL and a commit, as git+https://HOST/PATH@COMMIT
#   AWS_REGION      a variable
#   DRIFT_ROLE_ARN  a protected variable: a role that may read the objects and CloudTrail, and write beside the state
#   TRUEUP_WEBHOOK  a masked, protected variable: the URL of a chat's incoming webhook
#   DRIFT_TOKEN     a masked, protected variable: a project access token with the api and write_repository
#                   scopes, and the Developer role

drift:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  image: condaforge/miniforge3
  # Two checks at once could post one alert twice.
  resource_group: drift
  id_tokens:
    AWS_ID_TOKEN:
      aud: sts.amazonaws.com
  variables:
    GIT_DEPTH: "0"
    GIT_STRATEGY: clone
    AWS_ROLE_ARN: $DRIFT_ROLE_ARN
    AWS_WEB_IDENTITY_TOKEN_FILE: /tmp/web-identity-token
  before_script:
    - conda install -y -q git glab jq
    - pip install "trueup[s3] @ $TRUEUP_SOURCE"
    - printf %s "$AWS_ID_TOKEN" >"$AWS_WEB_IDENTITY_TOKEN_FILE"
  script:
    - |
      # With them at hand, the check updates each branch, leaves it alone, or deletes it.
      git fetch --prune origin '+refs/heads/trueup/adopt-*:refs/heads/trueup/adopt-*' \
        '+refs/heads/trueup/adopt-*:refs/remotes/origin/trueup/adopt-*'
      descriptions=$(mktemp -d) status=0
      env -u DRIFT_TOKEN trueup stack drift watch -once -who -lock-timeout=5m -html=drift.html \
        -descriptions="$descriptions" || status=$?

      export GITLAB_TOKEN=$DRIFT_TOKEN GITLAB_HOST=$CI_SERVER_URL
      git remote set-url --push origin "$CI_PROJECT_URL.git"
      push() {
        git -c credential.helper= -c 'credential.helper=!echo username=trueup; echo "password=$GITLAB_TOKEN"; :' \
          push --force-with-lease origin "$1"
      }
      shopt -s nullglob
      for branch in $(git for-each-ref --format='%(refname:lstrip=3)' 'refs/remotes/origin/trueup/adopt-*'); do
        git show-ref --quiet --verify "refs/heads/$branch" || push ":$branch"
      done
      # Live values are only in the descriptions, each of which reaches glab as one quoted argument.
      for description in "$descriptions"/*.md; do
        branch=trueup/$(basename "$description" .md)
        push "$branch"
        requests=$(glab mr list --repo "$CI_PROJECT_URL" --all --source-branch "$branch" --output json |
          jq -r '.[] | select(.source_project_id == .target_project_id) | [.state, .iid, .sha] | @tsv')
        number=$(awk '$1 == "opened" { print $2; exit }' <<<"$requests")
        if [ -n "$number" ]; then
          glab mr update "$number" --repo "$CI_PROJECT_URL" --description "$(cat "$description")" --yes
        # One that was closed with this very commit has been declined.
        elif [[ $requests != *"$(git rev-parse "$branch")"* ]]; then
          glab mr create --repo "$CI_PROJECT_URL" --source-branch "$branch" --target-branch "$CI_COMMIT_BRANCH" \
            --title "$(git log -1 --format=%s "$branch")" --description "$(cat "$description")" \
            --remove-source-branch --yes
        fi
      done
      # Drift exits 2 and goes to the webhook. The job fails only if the check or the post did.
      test "$status" = 0 || test "$status" = 2
  artifacts:
    paths: [drift.html]
    when: always
    access: developer
    expire_in: 7 days
