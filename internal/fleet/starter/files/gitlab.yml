# Checks the fleet, and posts on each merge request what it would do to each machine.
# Set these CI/CD variables:
#   PIEZO_IMAGE          the container image that the boot media use, so that CI
#                        runs the same version of piezo as the machines
#   PIEZO_COMMENT_TOKEN  a project access token with the scope "api"; without it,
#                        the diff is only in the job's log
".[[ .Job ]]":
  image: alpine:3
  variables:
    GIT_DEPTH: "0" # diff reads the base commit
    FLEET: [[ printf "%q" .Folder ]]
  before_script:
    - apk add --no-cache crane curl git
    - crane export "${PIEZO_IMAGE:?set this CI/CD variable}" /tmp/piezo.tar
    - tar -xf /tmp/piezo.tar -C / usr/bin/piezo

"[[ .Job ]]-check":
  extends: ".[[ .Job ]]"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - piezo check --fleet "$FLEET"

"[[ .Job ]]-diff":
  extends: ".[[ .Job ]]"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      report=$(mktemp) status=0
      piezo diff "$CI_MERGE_REQUEST_DIFF_BASE_SHA" -o markdown --fleet "$FLEET" > "$report" || status=$?
      cat "$report"
      if [ -s "$report" ] && [ -n "$PIEZO_COMMENT_TOKEN" ]; then
        curl --fail --silent --show-error --output /dev/null \
          --header "PRIVATE-TOKEN: $PIEZO_COMMENT_TOKEN" --data-urlencode "body@$report" \
          "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
      exit "$status"
