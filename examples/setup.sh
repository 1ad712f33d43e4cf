# Each run.sh starts with this. It builds the example as ./app in a new folder,
# and serves a new trail there until the script ends.
set -euo pipefail
command -v trilha >/dev/null || { echo 'trilha is not on the PATH; run: go install ./cmd/trilha' >&2; exit 2; }
unset "${!TRILHA_@}" # No invented event may reach a real trail.

example=$(cd "$(dirname "$0")" && pwd)
cd "$(mktemp -d)"
go build -C "$example" -o "$PWD/app" .

trilha serve --listen 127.0.0.1:0 --config "$example/trilha.yaml" --data trilha-data >server.log 2>&1 &
server=$!
trap 'kill $server; wait $server; echo; echo "The files are in $PWD"' EXIT
until [[ -s trilha-data/server.url ]]; do
	kill -0 $server 2>/dev/null || { trap - EXIT; cat server.log >&2; exit 2; }
	sleep 0.1
done

say() { printf '\n== %s\n\n' "$*"; }

# with_token TOKEN COMMAND… runs a command as the token's holder. Other commands run as the owner.
with_token() { TRILHA_URL=$(<trilha-data/server.url) TRILHA_TOKEN=$1 "${@:2}"; }
