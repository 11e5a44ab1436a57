# Checks the fleet, and shows what a pull request would do to each machine.
# Set the repository variable PIEZO_IMAGE to the image that the boot media
# pulls, so that this runs the same piezo as the machines.
name: fleet
on: [push, pull_request]
permissions:
  contents: read
jobs:
  piezo:
    runs-on: ubuntu-latest
    env:
      PIEZO_IMAGE: ${{ vars.PIEZO_IMAGE }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # diff reads the base commit
      - name: Get piezo
        run: |
          container=$(docker create "${PIEZO_IMAGE:?set this repository variable}")
          docker cp "$container:/usr/bin/piezo" "$RUNNER_TEMP/piezo"
          echo "$RUNNER_TEMP" >> "$GITHUB_PATH"
      - name: Check
        run: piezo check -o github
      - name: Diff
        if: github.event_name == 'pull_request'
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: piezo diff "$BASE" -o markdown >> "$GITHUB_STEP_SUMMARY"
