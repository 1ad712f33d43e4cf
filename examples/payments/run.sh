#!/usr/bin/env bash
: "${DATABASE_URL:?set it to a new, empty PostgreSQL database}"
. "$(dirname "$0")/../setup.sh"
export TRILHA_OUTBOX_URL=$DATABASE_URL

say "The assistant works for a day, and the relay delivers its events"
trilha relay install
./app >statement.csv
with_token "$(trilha token create --name payments-relay --role writer)" trilha relay --once

say "A customer disputes the Pix that their statement calls E2E771"
trilha story E2E771
trilha dossier E2E771 --language pt --reveal --reason 'Dispute 4471'

say "Whoever gets the dossier checks it, with only the public key"
trilha verify trilha-dossier.zip --key trilha-data/trail.pub --selection

say "The bank's statement has a payment that the trail lacks, so this exits 1"
trilha reconcile statement.csv --action pay_pix --id-column 'ID da transação' --amount-column Valor --since 1d || [[ $? == 1 ]]
trilha findings
