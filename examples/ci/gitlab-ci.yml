# Add this to .gitlab-ci.yml in the repository of a Dataform project, and set two CI/CD variables:
#   TRIBUTARY_SOURCE  where npm finds Tributary, such as git+https://HOST/PATH
#   GITLAB_TOKEN      optional: a project access token with the scope api, to comment with
tributary:
  image: node:22
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # The folder that has workflow_settings.yaml.
    PROJECT: .
    GIT_DEPTH: '0'
  before_script:
    - npm install --global "$(npm pack --silent "$TRIBUTARY_SOURCE")" @dataform/cli
  script:
    # The first variable is set only where the pipeline runs on the result of the merge.
    - BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - tributary diff --base "$BASE:$PROJECT" --head "HEAD:$PROJECT" --markdown > diff.md
  after_script:
    - cat diff.md
    - |
      if [ -s diff.md ] && [ -n "$GITLAB_TOKEN" ]; then
        curl --fail --silent --show-error --output /dev/null --header "PRIVATE-TOKEN: $GITLAB_TOKEN" \
          --data-urlencode body@diff.md \
          "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
