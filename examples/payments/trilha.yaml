time_zone: America/Sao_Paulo
actions:
  pay_pix:
    proposed_amount: proposal.amount_brl
    shown_amount: shown_to_human.amount
    self_approval: true # A customer approves their own payment.
    requires: [proposal.dest_key]
