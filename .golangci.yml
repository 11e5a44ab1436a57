version: "2"
linters:
  enable: [errorlint, misspell, usestdlibvars]
  settings:
    # %v is used where a cause must not be taken for an absent source.
    errorlint: {errorf: false}
  exclusions:
    # Closing what was only read, and printing to a terminal.
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
