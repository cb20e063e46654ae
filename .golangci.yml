version: "2"
run:
  build-tags: [integration, heavy]
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    # These rules hold the picture under "Imports" in docs/architecture.md. A "$" marks a package without its subpackages.
    depguard:
      rules:
        # Package core wraps the parts of a task, and does not know the engine that runs them.
        core:
          list-mode: lax
          files: ["${base-path}/core/*.go", "!$test"]
          deny: [{pkg: github.com/gust-stream/gust/, desc: &imports "see Imports in docs/architecture.md"}]
          allow:
            - github.com/gust-stream/gust/core/internal/graph
            - github.com/gust-stream/gust/core/internal/state
            - github.com/gust-stream/gust/core/internal/task
            - github.com/gust-stream/gust/core/internal/tuple
            - github.com/gust-stream/gust/internal/settings
        # The engine does not import core. The proxies of Java tasks are components, so they do.
        engine:
          list-mode: lax
          files: ["${base-path}/core/internal/**", "!${base-path}/core/internal/guest/**", "!$test"]
          deny: [{pkg: github.com/gust-stream/gust/, desc: *imports}]
          allow:
            - github.com/gust-stream/gust/core/figures
            - github.com/gust-stream/gust/core/internal/
            - github.com/gust-stream/gust/core/security
            - github.com/gust-stream/gust/internal/deadletter
            - github.com/gust-stream/gust/internal/disk
            - github.com/gust-stream/gust/internal/nearest
            - github.com/gust-stream/gust/internal/settings
            - github.com/gust-stream/gust/storage/
        # Operators and connectors use the public API and the helpers, as anyone's could.
        connectors:
          list-mode: lax
          files: ["${base-path}/core/{connectors,dedupe,join,lookup,window}/**", "!$test"]
          deny: [{pkg: github.com/gust-stream/gust/, desc: *imports}]
          allow:
            - github.com/gust-stream/gust/core$
            - github.com/gust-stream/gust/core/config
            - github.com/gust-stream/gust/core/connectors/
            - github.com/gust-stream/gust/core/figures
            - github.com/gust-stream/gust/core/lookup
            - github.com/gust-stream/gust/core/window
            - github.com/gust-stream/gust/internal/async
            - github.com/gust-stream/gust/internal/eventtime
            - github.com/gust-stream/gust/internal/fieldname
            - github.com/gust-stream/gust/internal/jsonvalue
            - github.com/gust-stream/gust/internal/nearest
            - github.com/gust-stream/gust/internal/retry
            - github.com/gust-stream/gust/internal/walltime
        # So do the applications.
        apps:
          list-mode: lax
          files: ["${base-path}/apps/**", "!$test"]
          deny: [{pkg: github.com/gust-stream/gust/, desc: *imports}]
          allow:
            - github.com/gust-stream/gust/apps/
            - github.com/gust-stream/gust/core$
            - github.com/gust-stream/gust/core/config
            - github.com/gust-stream/gust/core/connectors/
            - github.com/gust-stream/gust/core/dedupe
            - github.com/gust-stream/gust/core/join
            - github.com/gust-stream/gust/core/lookup
            - github.com/gust-stream/gust/core/registry
            - github.com/gust-stream/gust/core/spec
            - github.com/gust-stream/gust/core/web
            - github.com/gust-stream/gust/core/window
            - github.com/gust-stream/gust/drpc$
            - github.com/gust-stream/gust/internal/eventtime
            - github.com/gust-stream/gust/internal/feed
            - github.com/gust-stream/gust/internal/fieldname
            - github.com/gust-stream/gust/internal/hyperloglog
            - github.com/gust-stream/gust/internal/jsonvalue
            - github.com/gust-stream/gust/internal/nearest
            - github.com/gust-stream/gust/internal/retry
            - github.com/gust-stream/gust/internal/walltime
        # A helper has no more access to the engine than an author has.
        helpers:
          list-mode: lax
          files: ["${base-path}/internal/{async,bundle,disk,eventtime,feed,fieldname,httpconns,hub,hyperloglog,jsonlog,jsonvalue,nearest,retry,settings,walltime}/**", "!$test"]
          deny: [{pkg: github.com/gust-stream/gust/, desc: *imports}]
          allow:
            - github.com/gust-stream/gust/core$
            - github.com/gust-stream/gust/internal/retry
        # DRPC is built on the public API, and has servers of its own.
        drpc:
          list-mode: lax
          files: ["${base-path}/drpc/**", "!$test"]
          deny: [{pkg: github.com/gust-stream/gust/, desc: *imports}]
          allow:
            - github.com/gust-stream/gust/core$
            - github.com/gust-stream/gust/core/config
            - github.com/gust-stream/gust/core/figures
            - github.com/gust-stream/gust/core/security
            - github.com/gust-stream/gust/core/web
            - github.com/gust-stream/gust/drpc/
            - github.com/gust-stream/gust/internal/httpconns
            - github.com/gust-stream/gust/internal/hub
            - github.com/gust-stream/gust/internal/monitor
            - github.com/gust-stream/gust/thrift
        # Storage knows nothing of tuples.
        storage:
          list-mode: lax
          files: ["${base-path}/storage/**", "!$test"]
          deny: [{pkg: github.com/gust-stream/gust/, desc: *imports}]
          allow:
            - github.com/gust-stream/gust/internal/disk
            - github.com/gust-stream/gust/storage/
        # The Thrift server and client know nothing of topologies.
        thrift:
          list-mode: lax
          files: ["${base-path}/thrift/**", "!$test"]
          deny: [{pkg: github.com/gust-stream/gust/, desc: *imports}]
          allow:
            - github.com/gust-stream/gust/core/security
            - github.com/gust-stream/gust/thrift/
        # The console talks to the daemons only over the network.
        console:
          list-mode: lax
          files: ["${base-path}/core/console/**", "${base-path}/internal/{inspect,monitor,site,stormui}/**", "!$test"]
          deny:
            - {pkg: github.com/gust-stream/gust/core/nimbus$, desc: *imports}
            - {pkg: github.com/gust-stream/gust/core/supervisor, desc: *imports}
        # Only the console of a local run is given a worker, and it is given its DRPC caller too.
        console-of-a-cluster:
          list-mode: lax
          files: ["${base-path}/core/console/**", "!${base-path}/core/console/local.go", "!$test"]
          deny:
            - {pkg: github.com/gust-stream/gust/core/worker, desc: *imports}
            - {pkg: github.com/gust-stream/gust/drpc, desc: *imports}
        # Nimbus and the Supervisor run no tasks, and do not import each other.
        daemons:
          list-mode: lax
          files: ["${base-path}/core/{nimbus,scheduler,supervisor}/**", "!$test"]
          deny:
            - {pkg: github.com/gust-stream/gust/core/console, desc: *imports}
            - {pkg: github.com/gust-stream/gust/core/internal/engine, desc: *imports}
            - {pkg: github.com/gust-stream/gust/core/nimbus$, desc: *imports}
            - {pkg: github.com/gust-stream/gust/core/supervisor, desc: *imports}
            - {pkg: github.com/gust-stream/gust/core/worker, desc: *imports}
            - {pkg: github.com/gust-stream/gust/drpc, desc: *imports}
        # Generated types stay at the border.
        generated-thrift:
          list-mode: lax
          files: ["$all", "!${base-path}/{bench,drpc,thrift}/**", "!${base-path}/cmd/internal/jar/**", "!${base-path}/core/{flux,nimbus}/*.go", "!${base-path}/core/nimbus/client/**", "!${base-path}/internal/{testing,wire}/**", "!$test"]
          deny:
            - {pkg: github.com/gust-stream/gust/thrift/gen/, desc: *imports}
        # Only commands import the applications.
        libraries:
          list-mode: lax
          files: ["${base-path}/{core,drpc,internal,storage,thrift}/**", "!${base-path}/internal/testing/**", "!$test"]
          deny:
            - {pkg: github.com/gust-stream/gust/apps/, desc: *imports}
            - {pkg: github.com/gust-stream/gust/cmd/, desc: *imports}
        # No test rig ships in the binary.
        product:
          list-mode: lax
          files: ["$all", "!${base-path}/bench/**", "!${base-path}/internal/testing/**", "!$test"]
          deny:
            - {pkg: github.com/gust-stream/gust/internal/testing/, desc: *imports}
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: var-naming
        - name: error-return
        - name: indent-error-flow
        - name: receiver-naming
  exclusions:
    generated: strict
    rules:
      # Checkpoints and Nimbus's records are stored in S2, so it stays although its library has a successor.
      - {path: ^storage/, linters: [staticcheck], text: "SA1019: s2\\."}
formatters:
  enable: [gofmt]
