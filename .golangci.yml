version: "2"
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
formatters:
  enable: [gofmt]
