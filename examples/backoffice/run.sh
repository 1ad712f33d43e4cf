#!/usr/bin/env bash
. "$(dirname "$0")/../setup.sh"

say "The back office records a month. Its token must name authority.* to record grants"
with_token "$(trilha token create --name backoffice --role writer --action '*' --action 'authority.*')" ./app
auditor=$(trilha token create --name auditor --role auditor)
officer=$(trilha token create --name privacy-officer --role privacy)

say "What did Ana do in the last 90 days?"
with_token "$auditor" trilha search --by ana --since 90d --order asc

say "What happened to order 1042?"
with_token "$auditor" trilha history 1042 --subject-type order

say "Who could approve more than 10,000 two weeks ago?"
with_token "$auditor" trilha authority --permission refund:approve --over 10000 --since 14d --until 13d

say "What did support do on a customer's behalf?"
with_token "$auditor" trilha search --source support --on-behalf-of '*'

say "Was this refund within its approver's limit?"
with_token "$auditor" trilha story refund-1043

say "A customer asks what is kept about them"
customer=(cli_8821 529.982.247-25 cliente@example.com)
with_token "$officer" trilha person report "${customer[@]}" --language pt --document resposta.html

say "Then they ask for its erasure"
with_token "$officer" trilha person erase "${customer[@]}" --reason 'Request 417' --yes

say "Their CPF now finds nothing, and the trail still verifies"
with_token "$auditor" trilha search --person 529.982.247-25
with_token "$auditor" trilha verify
