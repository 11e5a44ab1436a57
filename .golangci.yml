version: "2"
linters:
  enable: [depguard, errorlint, misspell, usestdlibvars]
  settings:
    # %v is used where a cause must not be taken for an absent source.
    errorlint: {errorf: false}
    # The direction of imports. The lower layers list what they may import, the upper ones what they may not.
    depguard:
      rules:
        text:
          files: ["**/internal/text/**", "**/internal/clock/**", "**/internal/guard/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/piezo, desc: &down "imports must point down; see docs/architecture.md"}
          allow:
            - example.com/piezo/internal/text
        source:
          files: ["**/internal/source/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/piezo, desc: *down}
          allow:
            - example.com/piezo/internal/text
            - example.com/piezo/internal/clock
            - example.com/piezo/internal/guard
            - example.com/piezo/internal/source
        inspect:
          files: ["${base-path}/inspect/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/piezo, desc: *down}
          allow:
            - example.com/piezo/internal/text
            - example.com/piezo/internal/clock
            - example.com/piezo/internal/guard
            - example.com/piezo/internal/bootfs
            - example.com/piezo/inspect
        rules:
          files: ["${base-path}/rules/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/piezo, desc: *down}
          allow:
            - example.com/piezo/internal/text
            - example.com/piezo/internal/clock
            - example.com/piezo/internal/guard
            - example.com/piezo/inspect
            - example.com/piezo/rules
        render:
          files: ["${base-path}/render/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/piezo, desc: *down}
          allow:
            - example.com/piezo/internal/text
            - example.com/piezo/internal/clock
            - example.com/piezo/internal/guard
            - example.com/piezo/inspect
            - example.com/piezo/rules
            - example.com/piezo/render
        install:
          files: ["${base-path}/install/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/piezo, desc: *down}
          allow:
            - example.com/piezo/internal/text
            - example.com/piezo/internal/clock
            - example.com/piezo/internal/guard
            - example.com/piezo/internal/bootfs
            - example.com/piezo/internal/host
            - example.com/piezo/internal/source
            - example.com/piezo/inspect
            - example.com/piezo/rules
            - example.com/piezo/render
            - example.com/piezo/install
        images:
          files: ["${base-path}/images/**", "${base-path}/systemd/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: example.com/piezo, desc: *down}
          allow:
            - example.com/piezo/internal/text
            - example.com/piezo/internal/clock
            - example.com/piezo/internal/guard
            - example.com/piezo/internal/source
            - example.com/piezo/inspect
            - example.com/piezo/rules
            - example.com/piezo/render
            - example.com/piezo/install
            - example.com/piezo/images
            - example.com/piezo/systemd
        pipeline:
          files: ["**/internal/pipeline/**", "!$test"]
          deny:
            - {pkg: example.com/piezo/internal/agent, desc: *down}
            - {pkg: example.com/piezo/internal/fleet, desc: *down}
            - {pkg: example.com/piezo/internal/rack, desc: *down}
            - {pkg: example.com/piezo/tests, desc: *down}
        agent:
          files: ["**/internal/agent/**", "!$test"]
          deny:
            - {pkg: example.com/piezo/internal/fleet, desc: *down}
            - {pkg: example.com/piezo/internal/rack, desc: *down}
            - {pkg: example.com/piezo/tests, desc: *down}
        fleet:
          files: ["**/internal/fleet/**", "!$test"]
          deny:
            - {pkg: example.com/piezo/internal/agent, desc: *down}
            - {pkg: example.com/piezo/internal/rack, desc: *down}
            - {pkg: example.com/piezo/tests, desc: *down}
        rack:
          files: ["**/internal/rack/**", "!$test"]
          deny:
            - {pkg: example.com/piezo/internal/agent, desc: *down}
            - {pkg: example.com/piezo/internal/fleet, desc: *down}
            - {pkg: example.com/piezo/tests, desc: *down}
  exclusions:
    # Closing what was only read, and printing to a terminal.
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
