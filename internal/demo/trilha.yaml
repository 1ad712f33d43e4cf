time_zone: America/Sao_Paulo
confidential_actions: [aml.*]
actions:
  pix.*:
    permission: pix:confirm
    proposed_amount: proposal.amount_brl
    shown_amount: shown_to_human.valor
    self_approval: true
  payment.*:
    permission: payment:approve
    proposed_amount: proposal.amount_brl
    shown_amount: shown_to_human.valor
    self_approval: false
