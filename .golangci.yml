version: "2"
linters:
  enable: [errorlint, misspell, nilerr, unconvert, usestdlibvars]
  exclusions:
    # Closing what was only read, and printing to a terminal.
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
