package workload

// What sentences are assembled from.
var (
	openers = []string{
		"Nesta análise,", "Além disso,", "Por outro lado,", "Em seguida,", "Pelo histórico,", "Ainda assim,",
		"Desta vez,", "Como de costume,", "Na revisão,", "Por cautela,", "Em resumo,", "Segundo o extrato,",
		"Antes disso,", "No entanto,", "Ontem,", "Hoje cedo,", "Na semana passada,", "Por fim,",
		"Conforme o contrato,", "Diante do alerta,", "Após a conversa,", "De acordo com o cadastro,",
		"Nesse caso,", "Pouco depois,", "Mesmo com o atraso,", "Em dezembro,", "No último ciclo,",
		"Sem outra pendência,", "Feita a conferência,", "Ao que tudo indica,",
	}
	doers = []string{
		"o cliente", "a cliente", "o titular", "a empresa", "o assistente", "a mesa de crédito", "o gerente",
		"a ouvidoria", "o fornecedor", "a loja", "o banco recebedor", "a equipe de fraude", "o motor de regras",
		"a tesouraria", "o contador", "a credenciadora", "o emissor", "a seguradora", "o atendimento",
		"a cobrança", "o sócio", "a corretora", "o favorecido", "a auditoria interna", "o sistema de liquidação",
		"a área jurídica", "o correspondente", "a cooperativa",
	}
	verbs = []string{
		"confirmou", "solicitou", "contestou", "revisou", "aprovou", "recusou", "antecipou", "adiou", "cancelou",
		"registrou", "identificou", "recalculou", "comparou", "autorizou", "suspendeu", "liberou", "renegociou",
		"quitou", "parcelou", "agendou", "questionou", "encaminhou", "validou", "corrigiu", "estornou", "manteve",
		"reduziu", "ampliou", "consultou", "informou", "reconheceu", "apontou", "descartou", "priorizou",
		"bloqueou", "reabriu", "conciliou", "simulou", "não localizou", "não reconheceu", "voltou a pedir",
		"deixou de pagar", "pretende rever", "precisa comprovar", "tentou alterar", "aceitou", "justificou",
		"detalhou", "acompanhou", "sinalizou",
	}
	nouns = []string{
		"o pagamento", "a fatura", "o boleto", "a transferência", "o limite", "a parcela", "o empréstimo",
		"a compra", "o estorno", "a tarifa", "o saldo", "a assinatura", "o contrato", "a garantia", "o resgate",
		"a aplicação", "o financiamento", "a cobrança", "o reembolso", "a proposta", "o acordo", "a dívida",
		"o depósito", "a mensalidade", "o aluguel", "a nota fiscal", "o comprovante", "a renda", "o seguro",
		"a anuidade", "o saque", "a remessa", "o câmbio", "a portabilidade", "o desconto", "a multa", "o imposto",
		"a folha", "o recebível", "a duplicata", "o orçamento", "a reserva", "o adiantamento", "a contestação",
		"o lançamento", "a operação", "o débito", "a liquidação", "o repasse", "a comissão", "o cartão",
		"a carteira", "o consórcio", "a previdência", "o rendimento", "a taxa",
	}
	adjectives = []string{
		"pendente", "recorrente", "mensal", "anual", "anterior", "recente", "habitual", "adicional", "parcial",
		"integral", "emergencial", "internacional", "em aberto", "em atraso", "em duplicidade", "de maior valor",
		"de rotina", "do mês", "do trimestre", "da filial", "sem juros", "com desconto", "fora do padrão",
		"sob análise", "original", "principal", "residual", "disponível", "eventual", "semanal", "de baixo risco",
		"de curto prazo", "do período", "à vista", "a prazo", "irregular", "preferencial", "complementar",
		"inicial", "vigente",
	}
	conjunctions = []string{
		"e depois", "mas também", "e por isso", "porém antes", "e ainda", "quando já", "porque antes",
		"e em seguida", "mas não", "e só então",
	}
	circumstances = []string{
		"pelo aplicativo", "durante o atendimento", "fora do horário comercial", "antes do fechamento",
		"após a biometria", "sem alterar o cadastro", "dentro do limite diário", "em um aparelho conhecido",
		"no primeiro acesso do dia", "por falta de saldo", "com base no histórico", "para evitar encargos",
		"na agência de origem", "conforme a política vigente", "depois de duas tentativas",
		"sem indício de fraude", "no mesmo dia útil", "a pedido do titular", "por divergência de valores",
		"em caráter provisório", "na virada do mês", "com dupla conferência", "pelo canal de suporte",
		"apesar do alerta noturno", "logo após o salário", "em razão do feriado", "para recompor o caixa",
		"mediante nova senha", "segundo a tabela atual", "até a próxima revisão", "sem custo adicional",
		"por orientação do gerente", "durante a viagem", "na segunda tentativa", "em lote com outros títulos",
		"com a documentação completa", "por erro de digitação", "dentro do prazo regulatório", "na conta conjunta",
		"após consulta ao birô", "enquanto durar a análise", "para fins de conciliação", "por suspeita de golpe",
		"na mesma praça", "com aviso prévio", "em condições semelhantes", "sem resposta do lojista",
		"pela central de atendimento",
	}
	asks = []string{
		"Oi, você pode conferir", "Bom dia, dá para cancelar", "Como faço para antecipar",
		"Por favor, consegue agendar", "Boa tarde, pode me explicar", "Tem como parcelar", "Onde eu vejo",
		"Por que não aparece", "Pode pagar", "Ainda consigo contestar",
	}
	trades = []string{
		"Padaria", "Mercado", "Farmácia", "Oficina", "Construtora", "Papelaria", "Transportes", "Distribuidora",
		"Restaurante", "Posto", "Gráfica", "Ótica", "Livraria", "Imobiliária", "Academia", "Lavanderia", "Atacado",
		"Marcenaria", "Floricultura", "Pousada", "Confecções", "Autopeças", "Serralheria", "Empório",
	}
	brands = []string{
		"Horizonte", "Aurora", "Ipê Amarelo", "Três Rios", "Boa Vista", "Serra Azul", "Litoral", "Primavera",
		"Cerrado", "Araucária", "Pantanal", "Estrela do Sul", "Beira-Mar", "Jequitibá", "Alvorada", "Bandeirante",
		"Vale Verde", "Mandacaru", "Guará", "Pôr do Sol", "Jatobá", "Sabiá", "Capibaribe", "Mantiqueira", "Tucano",
		"Carnaúba", "Planalto", "Rio Doce", "Buriti", "Vitória-Régia",
	}
	failures = []string{
		"upstream timed out", "insufficient funds", "daily limit exceeded", "receiver unavailable",
		"rejected by risk engine", "conflicting update",
	}
)

// The values of fields that have few.
var (
	givenNames = []string{
		"ana", "joao", "maria", "pedro", "lucas", "julia", "rafael", "camila", "bruno", "fernanda", "tiago",
		"larissa", "diego", "beatriz", "marcos", "aline", "gustavo", "renata", "felipe", "patricia",
	}
	surnames = []string{
		"silva", "santos", "oliveira", "souza", "lima", "pereira", "costa", "rodrigues", "almeida", "nascimento",
		"araujo", "ribeiro", "carvalho", "gomes", "martins", "rocha", "barbosa", "moura",
	}
	mailDomains = []string{
		"example.com", "example.net", "example.org", "correio.example.com",
	}
	roles = []string{
		"account_holder", "joint_holder", "business_owner",
	}
	segments = []string{
		"retail", "premium", "micro_business", "student", "payroll",
	}
	permissions = []string{
		"pix:create", "pix:schedule", "pix:refund", "card:manage", "loan:request", "statement:read",
		"limit:change", "dispute:open",
	}
	authMethods = []string{
		"biometrics", "passkey", "password+otp", "device_binding",
	}
	agents = []string{
		"mobile-assistant", "web-assistant", "support-copilot",
	}
	sources = []string{
		"app", "web", "api", "support", "mcp",
	}
	models = []string{
		"claude-sonnet-5-5", "risk-ranker-12", "intent-router-3",
	}
	regions = []string{
		"sa-east-1a", "sa-east-1b", "sa-east-1c",
	}
	releases = []string{
		"7d9f6c5b8", "5c84bd97f", "68b7f4d9c",
	}
	bankCodes = []string{
		"00000000", "00360305", "60701190", "60746948", "90400888", "18236120",
	}
	signals = []string{
		"known_merchant", "new_merchant", "trusted_device", "night_time", "amount_above_median", "stable_inflows",
		"recent_late_payment", "high_utilisation", "long_tenure", "velocity_ok", "unusual_city", "many_attempts",
		"recurring_pattern", "thin_file",
	}
	tables = []string{
		"ledger.entries", "ledger.balances", "cards.purchases", "cards.invoices", "pix.transfers", "billing.slips",
		"marts.spending", "marts.categories",
	}
	columns = []string{
		"category", "merchant_id", "channel", "booked_on", "city_code", "instalment", "currency", "entry_type",
		"week", "month",
	}
	manuals = []string{
		"credit", "cards", "pix", "disputes", "collections", "fraud", "fees",
	}
)
