#!/usr/bin/env bash
: "${DATABASE_URL:?set it to a new, empty PostgreSQL database}"
. "$(dirname "$0")/../setup.sh"

say "Ana asks her agent who is late"
with_token "$(trilha token create --name warehouse --role writer)" ./app | tee answer.txt

say "From that answer to the person, the query and the rows"
trilha story "$(sed -n 's/^Source: //p' answer.txt)"

say "Did an agent read this customer's data?"
trilha search --person 529.982.247-25 --source mcp

say "And this one's, whom the query left out?"
trilha search --person 111.444.777-35 --source mcp

say "What have agents done, for whom?"
trilha agents --group-by person,tool
