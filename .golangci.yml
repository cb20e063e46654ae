version: "2"
run:
  build-tags: [integration, heavy]
linters:
  default: standard
  enable: [copyloopvar, errorlint, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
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
