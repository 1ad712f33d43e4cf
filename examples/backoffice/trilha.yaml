time_zone: America/Sao_Paulo
actions:
  approve_refund:
    permission: refund:approve
    shown_amount: shown_to_human.amount
    self_approval: false
