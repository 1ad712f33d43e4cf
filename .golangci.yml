version: "2"
run:
  build-tags: [patroni, soak]
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, nolintlint, unconvert, usestdlibvars]
  settings:
    # Imports point one way: doors, capabilities, the trail, then proof and the event.
    depguard:
      rules:
        client:
          files: ["${config-path}/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/trilha-audit/trilha/internal/eventid
            - github.com/trilha-audit/trilha/internal/keychain
            - github.com/trilha-audit/trilha/internal/loopback
            - golang.org/x/mod/sumdb
        public:
          files: ["${config-path}/{outbox,mcpaudit}/*.go", "!$test"]
          deny:
            - {pkg: github.com/trilha-audit/trilha/internal/trail, desc: an application links no storage}
            - {pkg: github.com/trilha-audit/trilha/internal/store, desc: an application links no storage}
        proof:
          files: ["${config-path}/proof/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/trilha-audit/trilha/internal/keychain]
          deny:
            - {pkg: github.com/trilha-audit/trilha/internal, desc: a verifier needs no server or network}
            - {pkg: net/http, desc: a verifier needs no server or network}
        trail:
          files: ["${config-path}/internal/{trail,index,vault,record,event,mask,jsontree}/*.go", "${config-path}/internal/store/*/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/trilha-audit/trilha/internal/event
            - github.com/trilha-audit/trilha/internal/index
            - github.com/trilha-audit/trilha/internal/jsontree
            - github.com/trilha-audit/trilha/internal/keychain
            - github.com/trilha-audit/trilha/internal/mask
            - github.com/trilha-audit/trilha/internal/pgurl
            - github.com/trilha-audit/trilha/internal/record
            - github.com/trilha-audit/trilha/internal/refusal
            - github.com/trilha-audit/trilha/internal/trail
            - github.com/trilha-audit/trilha/internal/vault
          deny:
            - {pkg: github.com/trilha-audit/trilha/internal, desc: the trail and its stores know nothing that is built on them}
        capabilities:
          files: ["${config-path}/internal/*/*.go", "!**/internal/{cli,server,console,demo}/*.go", "!$test"]
          deny:
            - {pkg: github.com/trilha-audit/trilha/internal/api, desc: a capability knows no door}
            - {pkg: github.com/trilha-audit/trilha/internal/cli, desc: a capability knows no door}
            - {pkg: github.com/trilha-audit/trilha/internal/console, desc: a capability knows no door}
            - {pkg: github.com/trilha-audit/trilha/internal/server, desc: a capability knows no door}
            - {pkg: github.com/trilha-audit/trilha/internal/store/embedded, desc: only the server chooses an engine}
            - {pkg: github.com/trilha-audit/trilha/internal/store/postgres, desc: only the server chooses an engine}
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
