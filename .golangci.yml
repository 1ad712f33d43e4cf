version: "2"
run:
  build-tags: [patroni]
linters:
  default: standard
  enable: [copyloopvar, errorlint, nolintlint, unconvert, usestdlibvars]
  settings:
    errcheck:
      exclude-functions:
        # Closing what was only read cannot lose anything.
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (net.Conn).Close
        - (*github.com/jackc/pgx/v5.Conn).Close
  exclusions:
    rules:
      # The benchmark's own printing and tidying up.
      - path: ^bench/
        linters: [errcheck]
        text: "`(fmt\\.Fprint|os\\.RemoveAll|log\\.Close)"
formatters:
  enable: [gofmt]
