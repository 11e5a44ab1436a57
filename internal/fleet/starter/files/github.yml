# Checks the fleet, and posts on each pull request what it would do to each machine.
# Set the repository variable PIEZO_IMAGE to the container image that the boot
# media use, so that CI runs the same version of piezo as the machines.
name: "[[ .Job ]]"
on: [push, pull_request]
permissions:
  contents: read
  pull-requests: write # for the comment
jobs:
  piezo:
    runs-on: ubuntu-latest
    env:
      PIEZO_IMAGE: ${{ vars.PIEZO_IMAGE }}
      FLEET: [[ printf "%q" .Folder ]]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # diff reads the base commit
      - name: Get piezo
        id: get
        run: |
          container=$(docker create "${PIEZO_IMAGE:?set this repository variable}")
          docker cp "$container:/usr/bin/piezo" "$RUNNER_TEMP/piezo"
          echo "$RUNNER_TEMP" >> "$GITHUB_PATH"
      - name: Check
        run: piezo check -o github --fleet "$FLEET"
      - name: Diff
        # The diff is also useful when the check has failed.
        if: ${{ !cancelled() && steps.get.outcome == 'success' && github.event_name == 'pull_request' }}
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
          # A pull request from a fork cannot comment. Its diff is in the job summary.
          FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          report="$RUNNER_TEMP/diff.md" status=0
          piezo diff "$BASE" -o markdown --fleet "$FLEET" > "$report" || status=$?
          cat "$report" >> "$GITHUB_STEP_SUMMARY"
          if [ -s "$report" ] && [ "$FORK" != true ]; then
            gh pr comment "$PULL_REQUEST" --body-file "$report"
          fi
          exit "$status"
