# It has the same ids as en.yaml.
action.trilha.searched: Busca na trilha
action.trilha.shown: Leitura na trilha
action.trilha.revealed: Dados pessoais revelados
action.trilha.exported: Exportação da trilha
action.trilha.denied: Acesso recusado
action.trilha.person_reported: Relatório do titular
action.trilha.signed_in: Entrada no console
action.trilha.signed_out: Saída do console
action.trilha.verified: Verificação
action.trilha.reconciled: Conciliação

age.24h: "24 horas"
age.7d: "7 dias"
age.30d: "30 dias"
age.90d: "90 dias"

as.event: Evento
as.flow: Fluxo
as.external_id: Id externo
as.job_id: Job
as.trace: Trace
as.subject: Objeto

by.person: Por pessoa
by.agent: Por agente
by.tool: Por ferramenta

cause.no_event: Nenhum evento tem este id
cause.other_action: O evento tem outra ação
cause.no_row: Nenhuma linha tem este id
cause.amount: Os valores diferem
cause.outcome: O ato não foi concluído com sucesso
cause.rows: Aparece em várias linhas
cause.acts: Aparece em vários atos
cause.no_person: O ato não indica uma pessoa

choice.order.desc: Mais recentes primeiro
choice.order.asc: Mais antigos primeiro
choice.system.false: Ocultos
choice.system.true: Incluídos
choice.on_behalf_of.*: qualquer pessoa

done.ended: A sua sessão terminou. Entre de novo.
done.signed-out: Você saiu.
done.held: O bloqueio está em vigor.
done.held-nothing: O bloqueio está em vigor, mas nenhum evento corresponde a ele até agora. Confira o que foi digitado.
done.lifted: O bloqueio foi encerrado.
done.proposed: A remoção foi proposta. Nada sai até que outra pessoa aprove.
done.removed: Os registros foram removidos.
done.revoked: O token foi revogado.
done.resolved: Os apontamentos foram resolvidos.

field.actor: Autor
field.on_behalf_of: Em nome de
field.reviewer: Aprovador
field.seen: Dados lidos
field.mention: Menção
field.agent.name: Agente
field.agent.version: Versão do agente
field.source: Canal
field.ip: Endereço IP
field.subject: Objeto
field.about: Também sobre
field.purpose: Finalidade
field.legal_basis: Base legal
field.grant.role: Papel concedido
field.grant.permissions: Permissões
field.grant.limit: Limite
field.grant.currency: Moeda
field.grant.valid_from: Válida desde
field.grant.valid_until: Válida até
field.input: O que o modelo viu
field.input_ref: Referência da entrada
field.model: Modelo
field.prompt_version: Versão do prompt
field.policy_version: Versão da política
field.versions: Outras versões
field.proposal: Proposta
field.rationale: Justificativa
field.citations: Fontes citadas
field.shown_to_human: Tela de aprovação
field.context: Também visível
field.decision: Decisão
field.reviewer.at: Respondido em
field.execution.status: Situação
field.execution.amount: Valor
field.execution.currency: Moeda
field.execution.external_id: Id externo
field.execution.error: Erro
field.execution.query: Consulta
field.execution.job_id: Job
field.execution.metric_version: Versão da métrica
field.execution.tables: Tabelas
field.execution.rows: Linhas
field.execution.bytes_billed: Bytes cobrados
field.execution.duration_ms: Duração (ms)
field.execution.result_hash: Hash do resultado
field.changes: Alterações
field.personal: Declarado pessoal
field.metadata: Metadados
field.mentions: Pessoas mencionadas
field.event_id: Evento
field.correlation_id: Fluxo
field.request_id: Requisição
field.session_id: Sessão
field.trace_id: Trace
field.corrects: Corrige
field.recorded_by: Enviado por

filter.person: Pessoa ou objeto
filter.by: Feito por
filter.actor: Autor
filter.on_behalf_of: Em nome de
filter.reviewer: Aprovador
filter.subject: Objeto
filter.action: Ação
filter.correlation_id: Fluxo
filter.request_id: Requisição
filter.session_id: Sessão
filter.trace_id: Trace
filter.external_id: Id externo
filter.job_id: Job
filter.table: Tabela
filter.agent: Agente
filter.source: Canal
filter.status: Situação
filter.decision: Decisão
filter.model: Modelo
filter.prompt_version: Versão do prompt
filter.where: Condição
filter.order: Ordem
filter.system: Registros do próprio Trilha
filter.permission: Permissão
filter.over: Limite acima de

finding.without_event: Executado sem evento
finding.without_execution: Ausente do extrato
finding.mismatched: Divergente
finding.duplicated: Duplicado
finding.unaccounted_job: Job sem responsável
finding.integrity: Falha de integridade
finding.incomplete: Faltam evidências
finding.never_ended: Iniciado e nunca concluído
finding.recorded_late: Registrado com atraso
finding.future_dated: Com data no futuro
finding.silent_source: Fonte em silêncio
finding.stopped_relay: Relay parado
finding.check_not_run: Conferência não executada
finding.anchor_late: Âncora atrasada
finding.outbox_refused: Evento recusado no outbox
finding.unaudited_change: Alteração sem evento
finding.trigger_missing: Trigger ausente
anchor.witness: pela testemunha
anchor.timestamp: pela autoridade de carimbo do tempo
anchor.archive: pelo arquivo protegido

group.investigate: Investigar
group.controls: Controles
group.privacy: Privacidade
group.administration: Administração

hold.person: Pessoa
hold.subject: Objeto
hold.flow: Fluxo
hold.action: Ação

mask.cpf: CPF
mask.cnpj: CNPJ
mask.email: e-mail
mask.phone: telefone
mask.pix_key: chave Pix
mask.card: cartão
mask.iban: IBAN
mask.id: identificador
mask.personal: dado pessoal
mask.secret: segredo descartado
mask.vault: no cofre
mask.input: pedido
mask.ip: endereço IP
mask.result_hash: hash de resultado

may.writer: Registra eventos, e nada mais
may.agent-user: Identifica uma pessoa no gateway MCP
may.support: Lê um cliente por vez, mascarado
may.engineer: Lê ids, horários, versões, situação e custo
may.auditor: Lê e exporta tudo, mascarado
may.compliance: Também revela, concilia e cria bloqueios
may.privacy: Emite o relatório do titular e elimina dados
may.admin: Administra tokens, e não lê eventos

menu.overview: Visão geral
menu.search: Busca
menu.story: História
menu.authority: Alçadas
menu.agents: Agentes
menu.findings: Apontamentos
menu.reconcile: Conciliação
menu.person: Dados do titular
menu.holds: Bloqueios
menu.removals: Remoções
menu.tokens: Tokens

month.1: jan
month.2: fev
month.3: mar
month.4: abr
month.5: mai
month.6: jun
month.7: jul
month.8: ago
month.9: set
month.10: out
month.11: nov
month.12: dez

role.writer: Gravador
role.agent-user: Usuário de agente
role.support: Suporte
role.engineer: Engenharia
role.auditor: Auditoria
role.compliance: Compliance
role.privacy: Privacidade
role.admin: Administração

section.who: Quem
section.what: Sobre o quê
section.model: Proposta
section.approval: Aprovação
section.execution: Execução
section.changes: Alterações
section.other: Outros dados
section.references: Referências

state.ok: Executado
state.error: Falhou
state.denied: Negado
state.cancelled: Cancelado
state.started: Iniciado
state.unknown: Desconhecido
state.unstated: Resultado não informado
state.approved: Aprovado
state.rejected: Rejeitado
state.auto: Automático
state.intact: Íntegra
state.altered: Alterada
state.incomplete: Incompleta
state.unreadable: Ilegível
state.open: Em aberto
state.settled: Sanado
state.resolved: Resolvido

statement.action: Ação
statement.id_column: Coluna do id
statement.amount_column: Coluna do valor
statement.date_column: Coluna da data
statement.since: De
statement.until: Até, inclusive
statement.row: Filtros de linha
statement.sheet: Aba
statement.decimal: Formato dos valores
statement.date_order: Formato das datas
statement.expect_rows: Linhas esperadas
statement.label: Rótulo do BigQuery
statement.account: Conta do BigQuery

type.user: pessoa
type.reviewer: revisor
type.agent: agente de IA
type.service: sistema

unit.hour: Eventos por hora
unit.day: Eventos por dia
unit.week: Eventos por semana
unit.month: Eventos por mês
unit.year: Eventos por ano
unit.decade: Eventos por década

page.agents.every_tool_call: Cada chamada de ferramenta, com a pessoa por trás dela e o seu custo.
page.agents.reveal_names: Revelar nomes
page.agents.calls: Chamadas
page.agents.errors: Erros
page.agents.denied: Negadas
page.agents.never_ended: Nunca concluídas
page.agents.with_no_person: Sem pessoa
page.agents.calls_did_not: {one: "{{.N}} chamada não informou o custo, que fica fora das somas.", other: "{{.N}} chamadas não informaram o custo, que fica fora das somas."}
page.agents.calls_came_from: {one: "{{.N}} chamada veio de um trace amostrado, então outras podem faltar.", other: "{{.N}} chamadas vieram de traces amostrados, então outras podem faltar."}
page.agents.not_named: Não identificado
page.agents.unknown: desconhecido
page.agents.and_more_which: "E mais {{.N}}, que o comando trilha agents lista."
page.agents.latest_that_never: As últimas nunca concluídas
page.agents.latest_with_no: As últimas sem pessoa
page.agents.no_calls_in: Nenhuma chamada neste período
page.agents.to_record_every: "Para registrar todas as chamadas a um servidor MCP, ponha o gateway na frente dele:"

page.authority.who_held_permission: Quem tinha uma permissão, até que limite e quando, tendo usado ou não.
page.authority.any: qualquer
page.authority.holder: Detentor
page.authority.answer: Responder
page.authority.holders: {one: "{{.N}} detentor", other: "{{.N}} detentores"}
page.authority.no_limit: Sem limite
page.authority.recorded_after_fact: Registrada depois do fato
page.authority.no_end: sem fim
page.authority.granted_by: Concedida por
page.authority.revoked: revogada
page.authority.nobody_held_it: Ninguém tinha essa alçada
page.authority.try_wider_period: Tente um período maior ou um valor menor. As alçadas só são conhecidas pelos eventos authority.granted e authority.revoked que os seus sistemas registram.

page.event.record: "Registro {{.Index}}"
page.event.reveal_personal_data: Revelar dados pessoais
page.event.reveal: Revelar
page.event.subjects_history: Histórico do objeto
page.event.read_story: Ler a história
page.event.erased_and_so: "Eliminados, e por isso ainda mascarados:"
page.event.your_role_sees: O seu papel vê apenas ids, horários, versões, situação e custo.
page.event.seal: Selo
page.event.recorded: Registrado em
page.event.kept_at_least: Guardado ao menos até
page.event.no_end: Sem fim
page.event.masked_record_as: O registro mascarado, em JSON
page.event.models_own_claim: Alegação do próprio modelo. Não é prova.

page.findings.each_stays_open: Cada um fica em aberto até que um evento tardio o sane, ou alguém o resolva com uma nota.
page.findings.findings: {one: "{{.N}} apontamento", other: "{{.N}} apontamentos"}
page.findings.note_on_ticked: Nota sobre os apontamentos marcados
page.findings.resolve: Resolver
page.findings.no_findings_here: Nenhum apontamento aqui
page.findings.scheduled_checks_and: Eles vêm das conferências agendadas e das conciliações.
page.findings.reconcile_statement: Conciliar um extrato

page.history.history_of_subject: Histórico de um objeto
page.history.everything_that_happened: Tudo o que aconteceu com ele, do mais antigo ao mais recente, com as leituras, exportações e recusas nesta trilha.
page.history.its_events_oldest: Os seus eventos, do mais antigo ao mais recente. O seu papel não vê quem os leu.
page.history.id_of_order: O id de um pedido, pagamento ou outro objeto
page.history.no_event_matches: Nenhum evento encontrado
page.history.no_event_has: Nenhum evento tem este id como objeto. Pode ser outro tipo de id.
page.history.search_for_it: Buscar em todos os campos

page.holds.hold_stops_erasure: Um bloqueio impede a eliminação, a expiração e a remoção do que ele cobre, inclusive de eventos futuros.
page.holds.in_force: Em vigor
page.holds.lifted: Encerrado
page.holds.placed_by_on: "Criado por {{.Who}} em {{.Time}}."
page.holds.lifted_by_on: "Encerrado por {{.Who}} em {{.Time}}."
page.holds.lift: Encerrar
page.holds.erasures_that_were: As eliminações que esperavam por ele acontecem em seguida.
page.holds.lift_hold: Encerrar o bloqueio
page.holds.no_holds: Nenhum bloqueio
page.holds.compliance_places_one: O compliance cria um quando começa uma contestação, um processo ou uma fiscalização.
page.holds.place_hold: Criar um bloqueio
page.holds.only_hold_on: Só o bloqueio de uma ação aceita datas.
page.holds.id_or_action: Id ou ação
page.holds.for_person_one: Para uma pessoa, um identificador por linha.
page.holds.place_hold2: Criar o bloqueio

page.layout.skip_to_content: Ir para o conteúdo
page.layout.pages: Páginas
page.layout.every_role: Todos os papéis
page.layout.trail: "trilha {{.Name}}"
page.layout.sign_out: Sair

page.lists.when: Quando
page.lists.what: O quê
page.lists.who: Quem
page.lists.on: Sobre
page.lists.outcome: Resultado
page.lists.record: Registro
page.lists.for: em nome de
page.lists.events: {one: "{{.N}} evento", other: "{{.N}} eventos"}
page.lists.from: De
page.lists.to_inclusive: Até, inclusive
page.lists.reason: Motivo
page.lists.it_is_recorded: Fica registrado com o seu nome. Cite o número do caso, não uma pessoa.
page.lists.personal_data_is: Os dados pessoais estão visíveis. Esta leitura e o motivo já constam na trilha.
page.lists.mask_it_again: Mascarar de novo
page.lists.first_page: Primeira página
page.lists.next_page: Próxima página

page.overview.any_id_cpf: Qualquer id, CPF ou e-mail
page.overview.search: Buscar
page.overview.activity_in_last: Atividade nos últimos 90 dias
page.overview.no_event_in: "Nenhum evento neste período. Para registrar o primeiro, execute ao lado do servidor:"
page.overview.integrity: Integridade
page.overview.records_under_latest: registros sob o último checkpoint assinado
page.overview.last_verified_in: "Última verificação completa em {{.Time}}, sobre {{.Size}} registros."
page.overview.it_has_not: Ainda não houve verificação completa.
page.overview.attested_by: "Os registros até o {{.Last}} são atestados {{.Who}}."
page.overview.not_yet_attested: "Nada foi ainda atestado {{.Who}}."
page.overview.later_records_rest: Os registros posteriores dependem só da chave do operador.
page.overview.records_rest_on: Os registros dependem só da chave do operador até que outra pessoa guarde um checkpoint.
page.overview.verify_now: Verificar agora
page.overview.download_checkpoint: Baixar o checkpoint
page.overview.open_findings: Apontamentos em aberto
page.overview.see_all_findings: Ver todos os apontamentos
page.overview.nothing_is_open: Nada em aberto. Conciliar um extrato é o jeito de encontrar atos sem evento.
page.overview.auditors_questions: As perguntas do auditor
page.overview.what_did_this: O que este usuário fez nos últimos 90 dias?
page.overview.users_id: Id do usuário
page.overview.what_happened_to: O que aconteceu com este pedido ou pagamento?
page.overview.its_id: Id do objeto
page.overview.who_could_approve: Quem podia aprovar acima deste valor?
page.overview.month: Mês
page.overview.what_did_support: O que o suporte fez em nome de clientes?
page.overview.every_act_that: Todo ato que veio do suporte e diz em nome de quem foi feito.
page.overview.your_role_answers: O seu papel atende aos pedidos de titulares sobre os seus dados.
page.overview.admin_reads_no: Um administrador não lê eventos. Para lê-los, crie um token com um papel de leitura.
page.overview.your_role_only: O seu papel apenas registra eventos, então não há nada para ver aqui. Peça a um administrador um papel de leitura.

page.person.say_what_is: Informe o que é guardado sobre uma pessoa, ou elimine os seus dados. Os registros ficam, mascarados, e toda prova continua valendo.
page.person.persons_identifiers_one: Os identificadores da pessoa, um por linha
page.person.give_all_that: "Informe todos os que tiver: id da conta, CPF, e-mail, telefone. O Trilha não liga um ao outro."
page.person.see_what_is: Ver o que é guardado
page.person.pending_erasures: Eliminações ainda não concluídas
page.person.requested_by_on: "Pedida por {{.Who}} em {{.Time}}."
page.person.erased: Eliminado
page.person.what_would_be: O que seria eliminado
page.person.values: Valores
page.person.events: Eventos
page.person.pseudonyms: Pseudônimos
page.person.deferred_erased_by: "Adiado: é eliminado sozinho quando o obstáculo acabar"
page.person.beyond_erasures_reach: Fora do alcance da eliminação
page.person.erase_for_good: Eliminar definitivamente
page.person.nothing_has_changed: Nada mudou ainda. Isto não pode ser desfeito.
page.person.what_each_identifier: O que cada identificador encontrou
page.person.it_is_only: "Só é mencionado, em eventos destes ids. Se algum for a conta da própria pessoa, acrescente-o:"
page.person.what_is_kept: O que é guardado
page.person.document_for_person: Documento para a pessoa
page.person.personal_data: Dados pessoais
page.person.required_by_law: Por obrigação legal
page.person.nothing_under_these: Nada, com estes identificadores. Peça à pessoa outros que ela possa ter usado.
page.person.automated_decisions: Decisões automatizadas
page.person.who_read_their: Quem leu os dados
page.person.erase_this_person: Eliminar os dados desta pessoa
page.person.no_law_requires: Nenhuma lei exige guardar os eventos que movimentaram dinheiro e não têm regra de retenção.
page.person.see_what_would: Ver o que seria eliminado

page.problem.you_may_not: Você não tem permissão
page.problem.not_found: Não encontrado
page.problem.that_did_not: Não deu certo
page.problem.go_to_overview: Ir para a visão geral

page.reconcile.compare_trail_with: Compare a trilha com o que o banco, o ERP ou o data warehouse diz que foi executado, nos dois sentidos.
page.reconcile.rows: {one: "{{.N}} linha", other: "{{.N}} linhas"}
page.reconcile.left_out_by: "{{.N}} fora pelos filtros de linha"
page.reconcile.matched: Conferem
page.reconcile.no_period_was: Sem período informado, todo ato desse tipo na trilha tinha de estar no extrato.
page.reconcile.acts_that_had: "Atos que tinham de estar no extrato:"
page.reconcile.billed_in_all: "{{.Billed}} cobrados no total, e {{.Unaccounted}} em {{.N}} jobs sem pessoa responsável."
page.reconcile.difference: Diferença
page.reconcile.lines: Linhas
page.reconcile.statement: Extrato
page.reconcile.trail: Trilha
page.reconcile.only_first_1: Só as primeiras 1.000 de cada tipo estão listadas. O comando trilha reconcile lista todas.
page.reconcile.record_of_this: O registro desta conciliação
page.reconcile.that_of_acts: A ação que registra esses atos, como pix.*
page.reconcile.pix_api_and: Arquivos da API Pix e do BigQuery dispensam colunas.
page.reconcile.it_gives_period: Define o período.
page.reconcile.more_options: Mais opções
page.reconcile.statement_csv_xlsx: "O extrato: CSV, xlsx, JSON ou JSON Lines"
page.reconcile.compare: Comparar

page.removals.record_leaves_log: Um registro só sai do log por ordem de duas pessoas. O selo fica, e toda verificação o contabiliza.
page.removals.removed: Removido
page.removals.awaiting_second_person: Aguarda uma segunda pessoa
page.removals.proposed_by_on: "Proposta por {{.Who}} em {{.Time}}."
page.removals.approved_by_on: "Aprovada por {{.Who}} em {{.Time}}."
page.removals.approve: Aprovar
page.removals.read_records_first: Leia os registros antes. Isto não pode ser desfeito.
page.removals.remove_records_for: {one: "Remover {{.N}} registro definitivamente", other: "Remover {{.N}} registros definitivamente"}
page.removals.no_removals: Nenhuma remoção
page.removals.compliance_proposes_one: O compliance propõe uma por ordem judicial, ou quando um dado pessoal foi parar no próprio log. Um pedido comum de eliminação não precisa disso.
page.removals.propose_removal: Propor uma remoção
page.removals.event_ids_one: Ids dos eventos, um por linha
page.removals.propose: Propor

page.search.share: Compartilhar
page.search.link_to_this: Link desta busca
page.search.terms_in_it: Os termos vão cifrados. Quem abrir precisa entrar, e vê apenas o que o seu papel permite.
page.search.export: Exportar
page.search.every_match_with: Todos os resultados, com os dados pessoais mascarados. A exportação fica registrada.
page.search.spreadsheet_csv: Planilha (CSV)
page.search.bundle_that_can: Pacote de provas verificável offline
page.search.any_time: Sempre
page.search.remove_this_filter: Remover este filtro
page.search.filters: Filtros
page.search.apply: Aplicar
page.search.clear_all: Limpar tudo
page.search.event_has_exactly: "Um evento tem exatamente este id:"
page.search.found_as: Encontrado como
page.search.no_match_so: Nenhum resultado até aqui
page.search.there_are_more: Há mais registros para examinar. Vá para a próxima página ou reduza o período.
page.search.ids_must_be: Os ids precisam estar completos, e nomes não são buscados. Tente o id da conta, o CPF ou o e-mail, ou remova um filtro.
page.search.your_role_reads: O seu papel lê um cliente ou objeto por vez. Digite o id, ou o CPF ou e-mail do cliente.

page.sign_in.sign_in: Entrar
page.sign_in.everything_that_you: Tudo o que você ler ou fizer aqui fica registrado em seu nome.
page.sign_in.sign_in_with: Entrar com a conta da empresa
page.sign_in.or: ou
page.sign_in.token: Token
page.sign_in.admin_can_create: Um administrador pode criar um para você. O primeiro está no arquivo owner.token, na pasta de dados.
page.sign_in.sign_in_with_token: Entrar com token

page.story.story_of: A história de
page.story.acts: {one: "{{.N}} ato", other: "{{.N}} atos"}
page.story.dossier: Dossiê
page.story.one_file_to: "Um só arquivo para enviar: o PDF desta história e os registros que a comprovam offline."
page.story.download_masked: Baixar mascarado
page.story.download_with_personal: Baixar com os dados pessoais
page.story.only_this_act: Só este ato
page.story.what_is_missing: O que falta
page.story.same_subject: Sobre o mesmo objeto
page.story.all_its_acts: Todos os atos
page.story.its_history: Histórico
page.story.checks: Conferências
page.story.who_has_read: Quem leu
page.story.who_asked_what: Quem pediu, o que o modelo propôs, o que foi mostrado, quem aprovou e o que foi executado.
page.story.id_of_event: O id de um evento, fluxo, pagamento, job ou trace
page.story.any_one_id: Qualquer id do ato serve. Se você só conhece o cliente, busque por ele e abra um dos seus eventos.
page.story.records_show_contradictions: {one: "Os registros mostram {{.N}} contradição", other: "Os registros mostram {{.N}} contradições"}
page.story.nothing_it_has: Nada do que as regras exigem deste ato.
page.story.not_checked_beyond: Não conferido além dos campos que o seu papel vê.
page.story.kind_of_id: Tipo de id
page.story.any_kind: Qualquer tipo

page.tokens.give_each_program: Dê um a cada programa e pessoa. Revogar um token também encerra as suas sessões.
page.tokens.copy_new_token: Copie o novo token agora. Ele não será mostrado de novo.
page.tokens.revoked: Revogado
page.tokens.expired: Expirado
page.tokens.created_by_on: "Criado por {{.Who}} em {{.Day}}."
page.tokens.revoked_on: "Revogado em {{.Time}}."
page.tokens.it_never_expires: Não expira.
page.tokens.valid_until: "Válido até {{.Time}}."
page.tokens.actions: Ações
page.tokens.revoke: Revogar
page.tokens.you_are_signed: Você entrou com este token.
page.tokens.whatever_uses_it: Tudo o que o usa para na hora, e o nome não pode ser reutilizado.
page.tokens.revoke2: "Revogar {{.Name}}"
page.tokens.create_token: Criar um token
page.tokens.name: Nome
page.tokens.handle_such_as: Um apelido como pagamentos-api, não um e-mail ou CPF.
page.tokens.expires: Expira
page.tokens.never: Nunca
page.tokens.in_days: {one: "Em {{.N}} dia", other: "Em {{.N}} dias"}
page.tokens.only_these_actions: Só estas ações
page.tokens.optional_one_on: Opcional, uma por linha.
page.tokens.roles: Papéis
page.tokens.create: Criar

page.values.open_record: Abrir o registro
page.values.role: Papel
page.values.permissions: Permissões
page.values.authenticated_by: Autenticação
page.values.field: Campo
page.values.before: Antes
page.values.after: Depois
page.values.from: "desde {{.Time}}"
page.values.until_before: "até antes de {{.Time}}"

page.verified.verification: Verificação
page.verified.every_record_search: Todos os registros, o índice de busca e o cofre conferem com o checkpoint assinado.
page.verified.keep_copy_of: Guarde uma cópia dos dados como estão e avise quem responde pela segurança.
page.verified.first_bad_record: Primeiro registro com falha
page.verified.records_checked: Registros conferidos
page.verified.expired: Expirados
page.verified.removed_by_order: Removidos por ordem
page.verified.origin: Origem
page.verified.this_is_server: Aqui o servidor confere a si mesmo. Para uma verificação que não confie nele, exporte um pacote de provas em uma busca e execute trilha verify em outra máquina.
