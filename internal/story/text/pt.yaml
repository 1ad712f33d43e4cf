topic.request: Quem pediu
topic.action: Quem agiu
topic.about: Também envolve
topic.purpose: Finalidade
topic.authority: Alçada declarada
topic.input: Entrada
topic.personal: Dados pessoais
topic.model: Modelo e versões
topic.proposal: Proposta
topic.rationale: Alegação do modelo
topic.reason: Justificativa
topic.citations: Fontes citadas
topic.shown: O que foi exibido
topic.context: Contexto
topic.decision: Decisão
topic.execution: O que foi executado
topic.changes: Alterações
topic.grant: Concessão
topic.correction: Correção
topic.metadata: Outros detalhes
topic.record: Registro
topic.reading: Quem leu
topic.note: Observação

party.user: pessoa
party.agent: agente de IA
party.service: sistema
party.reviewer: revisor

kind.event: um evento
kind.flow: um fluxo
kind.external_id: uma execução
kind.job_id: um job
kind.trace: um trace
kind.subject: um objeto

summary.act: 'O ato {{if .Began}}que começou com {{end}}“{{.Action}}”'
summary.executions: 'Essa é a última de suas {{.Executions}} execuções.'
summary.despite: A última decisão sobre ele é uma rejeição.
summary.corrected:
  one: Seus registros foram corrigidos uma vez.
  other: 'Seus registros foram corrigidos {{.Count}} vezes.'
summary.ok: '{{.Act}} foi executado{{with .Amount}}, no valor de {{.}}{{end}}.'
summary.unstated: '{{.Act}} tem uma execução{{with .Amount}} de {{.}}{{end}}, sem situação informada.'
summary.started: '{{.Act}} foi iniciado, e nenhum registro diz que terminou.'
summary.error: '{{.Act}} falhou.'
summary.denied: '{{.Act}} foi recusado.'
summary.cancelled: '{{.Act}} foi cancelado.'
summary.unknown: '{{.Act}} foi tentado, e o resultado é desconhecido.'
summary.rejected: '{{.Act}} foi rejeitado.'
summary.approved: '{{.Act}} foi aprovado, e não há execução registrada.'
summary.auto: '{{.Act}} foi decidido automaticamente, e não há execução registrada.'
summary.proposed: '{{.Act}} foi proposto, e não há decisão nem execução registrada.'
summary.recorded: '{{.Act}} foi registrado, sem decisão nem execução.'

request: '{{.Actor}} fez o pedido “{{.Action}}”{{with .Subject}} sobre {{.}}{{end}}{{with .For}}, em nome de {{.}}{{end}}{{with .Agent}}, por meio de {{.}}{{end}}{{with .Source}}, a partir da origem “{{.}}”{{end}}.'
action: '{{.Actor}} realizou “{{.Action}}”{{with .Subject}} sobre {{.}}{{end}}{{with .For}}, em nome de {{.}}{{end}}{{with .Agent}}, por meio de {{.}}{{end}}{{with .Source}}, a partir da origem “{{.}}”{{end}}.'
about: 'O ato também envolveu:'
purpose: '{{with .Purpose}}A finalidade declarada foi “{{.}}”.{{else}}Nenhuma finalidade foi declarada.{{end}}{{with .Basis}} A base legal foi “{{.}}”.{{end}}'
authority.claimed: 'Segundo a aplicação, {{.Who}} {{.Claims}}.'
authority.role: 'tinha o papel {{.Role}}'
authority.permissions:
  one: 'tinha a permissão {{.Permissions}}'
  other: 'tinha as permissões {{.Permissions}}'
authority.auth: 'autenticou-se por {{.Auth}}'
input: 'O modelo ou sistema recebeu isto:'
input_ref: 'A aplicação guarda a entrada sob a referência {{.Ref}}.'
personal: 'A aplicação declarou isto como pessoal:'
unshown:
  one: O que foi lido, ou está no cofre, tem um identificador pessoal. Uma busca por essa pessoa encontra este registro.
  other: 'O que foi lido, ou está no cofre, tem {{.Count}} identificadores pessoais. Uma busca por pessoa encontra este registro por qualquer um deles.'
vaulted: Conteúdo registrado, mas guardado no cofre. Revelá-lo exige um motivo.
erased: Conteúdo registrado e depois eliminado.
model: '{{with .Model}}O modelo foi {{.}}.{{end}}{{with .Prompt}} O prompt foi {{.}}.{{end}}{{with .Policy}} A política foi {{.}}.{{end}}{{if .Others}} Outras versões:{{end}}'
proposal: '{{if .Model}}O modelo propôs:{{else}}Foi proposto:{{end}}'
rationale: 'O modelo deu esta justificativa. É uma alegação do próprio modelo, e não prova por que ele agiu:'
reason: 'O registro declara esta justificativa, que é uma alegação e não uma prova:'
citations: 'Estas fontes foram citadas. O Trilha não as conferiu:'
shown: 'A tela de aprovação exibiu:'
context: 'Isto também estava visível no momento da decisão:'
decision.approved: '{{with .Who}}{{.}} aprovou{{else}}Alguém que o registro não identifica aprovou{{end}}{{with .At}} em {{.}}{{end}}{{with .Auth}}, com autenticação por {{.}}{{end}}.'
decision.rejected: '{{with .Who}}{{.}} rejeitou{{else}}Alguém que o registro não identifica rejeitou{{end}}{{with .At}} em {{.}}{{end}}{{with .Auth}}, com autenticação por {{.}}{{end}}.'
decision.auto: 'A decisão foi automática.{{with .Who}} O registro indica {{.}} como revisor.{{end}}'
decision.none: 'O registro indica {{with .Who}}{{.}} como{{else}}um{{end}} revisor{{with .At}}, em {{.}}{{end}}, e não informa a decisão.'
execution.ok: 'O ato foi executado{{with .Amount}}, no valor de {{.}}{{end}}.'
execution.started: 'A execução foi iniciada{{with .Amount}}, no valor de {{.}}{{end}}.'
execution.error: 'A execução falhou.{{with .Amount}} O valor era de {{.}}.{{end}}'
execution.denied: 'A execução foi recusada.{{with .Amount}} O valor era de {{.}}.{{end}}'
execution.cancelled: 'A execução foi cancelada.{{with .Amount}} O valor era de {{.}}.{{end}}'
execution.unknown: 'A execução foi tentada, e o resultado é desconhecido.{{with .Amount}} O valor era de {{.}}.{{end}}'
execution.unstated: 'Há uma execução registrada{{with .Amount}}, no valor de {{.}}{{end}}, sem situação informada.'
changes: '{{if .Changes}}Estes valores mudaram:{{else}}Os valores de antes e de depois constam como iguais.{{end}}'
grant: 'A alçada em questão:'
metadata: 'A aplicação acrescentou:'
correction.of: 'Este evento corrige o evento {{.Event}}{{if .Changes}}:{{else}}, sem alterar nenhum dos valores que uma correção pode alterar.{{end}}'
correction.by: 'O evento {{.Event}} corrigiu este, em {{.At}}. As conferências usam os valores corrigidos.'
correction.absent: 'O evento diz corrigir {{.Event}}, que não está entre os eventos disponíveis.'
record: 'Selado em {{.At}}, conforme enviado por {{.Token}}.{{if .Undated}} O evento não diz quando ocorreu, por isso é ordenado por este horário.{{end}}{{with .Erased}} Estes originais foram eliminados: {{.}}.{{end}}'

missing.decision: Nenhum registro diz que o ato foi aprovado, ou decidido automaticamente.
missing.reviewer: Nenhum registro diz quem aprovou.
missing.shown_to_human: Nenhum registro diz o que foi exibido à pessoa.
missing.prompt_version: Nenhum registro diz qual versão do prompt foi usada.
missing.external_id: Nenhum registro traz o identificador da execução no sistema que a realizou.
missing.required: 'Nenhum registro traz {{.Field}}, que esta ação exige.'

result.passed: Coerente
result.contradicted: Contradição
result.not_checked: Não conferido
result.missing: Falta

check.limited: 'Este acesso abrange só algumas ações, e outro evento poderia mudar isto: {{.Text}}'

check.rejection.respected: O ato foi rejeitado, e nenhum registro diz que foi executado.
check.rejection.ignored: 'O ato foi rejeitado em {{.Rejected}} e, mesmo assim, executado em {{.Ran}}.'
check.rejection.started: 'O ato foi rejeitado em {{.Rejected}} e, mesmo assim, iniciado em {{.Ran}}.'
check.rejection.later: 'A execução de {{.Ran}} foi anterior à rejeição de {{.Rejected}}.'
check.rejection.overruled: 'O ato foi rejeitado em {{.Rejected}}, mas depois foi aprovado, antes de ser executado.'
check.rejection.meanwhile: 'O ato já estava em execução quando foi rejeitado, em {{.Rejected}}. Os registros não dizem se a parte rejeitada foi realizada.'

check.approval.first: 'A aprovação não foi posterior à execução de {{.Ran}}.'
check.approval.late: 'O ato foi executado em {{.Ran}} e só foi aprovado em {{.Approved}}, {{.Gap}} depois.'
check.approval.together: Se a aprovação veio antes da execução. Um só registro traz as duas, sem um horário para cada.
check.approval.undated: Se a aprovação veio antes da execução. Um dos dois registros não diz quando ocorreu.
check.approval.meanwhile: 'Se a aprovação veio antes de o ato ter efeito. Ela veio {{.Gap}} depois do início, quando o ato ainda podia estar à espera.'

amount.proposed: proposto
amount.shown: exibido
check.amount.same: 'O valor executado, {{.Executed}}{{if gt .Executions 1}} em {{.Executions}} execuções{{end}}, é o mesmo que foi {{.What}}.'
check.amount.other: 'O valor executado foi {{.Executed}}{{if gt .Executions 1}}, somadas {{.Executions}} execuções{{end}}, mas o valor {{.What}} foi {{.Stated}}.'
check.amount.misshown: 'O valor proposto foi {{.Proposed}}, mas quem aprovou viu {{.Shown}}.'
check.amount.hidden: 'Se o valor executado é o valor {{.What}}. Este acesso não abrange valores.'
check.amount.unconfigured: 'Se o valor executado é o valor {{.What}}. A configuração não define {{.Key}} para esta ação.'
check.amount.unexecuted: 'Se o valor executado é o valor {{.What}}. Nenhum registro traz um valor executado utilizável.'
check.amount.absent: 'Se o valor executado é o valor {{.What}}. Nenhum registro até a execução traz {{.Path}}.'
check.amount.ambiguous: 'Se o valor executado é o valor {{.What}}. O separador em {{.Path}} pode indicar milhares ou decimais.'
check.amount.unreadable: 'Se o valor executado é o valor {{.What}}. {{.Path}} não contém um valor.'

check.authority.held: '{{.Who}} tinha {{.Permission}} em {{.At}}, {{with .Limit}}até {{.}}{{else}}sem limite{{end}}, por concessão de {{.Grantor}}.{{if .Late}} Mas essa concessão foi registrada retroativamente, depois desta aprovação.{{end}}'
check.authority.lacking: '{{.Who}} aprovou, mas não tinha concessão de {{.Permission}} em {{.At}}.'
check.authority.exceeded: 'O ato foi de {{.Amount}}, mas em {{.At}} {{.Who}}, que o aprovou, tinha {{.Permission}} só até {{.Limit}}.'
check.authority.incomparable: 'Se o ato estava dentro do limite de {{.Who}}, que tinha {{.Permission}} até {{.Limit}}. {{with .Amount}}O valor, {{.}}, está em outra moeda.{{else}}Nenhum registro traz o valor.{{end}}'
check.authority.role: 'Se {{.Who}} tinha {{.Permission}}. Sua concessão indica um papel, mas não as permissões dele.'
check.authority.unapproved: 'Se alguém com {{.Permission}} autorizou o ato. Não há aprovação de uma pessoa registrada.'
check.authority.unconfigured: Se quem aprovou tinha alçada. A configuração não define permission para esta ação.
check.authority.hidden: Se quem aprovou tinha alçada. Este acesso não abrange as concessões.
check.authority.unnamed: Se quem aprovou tinha alçada. O registro não identifica essa pessoa.
check.authority.unrecorded: 'Se {{.Who}} tinha {{.Permission}}. A trilha não registra concessão a ninguém.'

check.self.forbidden: '{{.Who}} aprovou o próprio pedido, o que a regra desta ação proíbe.'
check.self.allowed: '{{.Who}} aprovou o próprio pedido, o que a regra desta ação permite.'
check.self.another: '{{.Who}}, que aprovou, não é quem pediu.'
check.self.unconfigured: 'Se {{.Who}} podia aprovar o próprio pedido, como fez. A configuração não define self_approval para esta ação.'
check.self.unclear: 'Se {{.Who}} aprovou o próprio pedido. Essa pessoa agiu antes neste fluxo, e nenhum registro traz uma proposta que diga quem pediu.'
check.self.unnamed: Se quem pediu também aprovou. Os registros não identificam os dois.

read.by:
  one: '{{.Who}} {{.How}}, em {{.First}}.{{with .Reason}} Motivo informado: “{{.}}”.{{end}}'
  other: '{{.Who}} {{.How}}, {{.Count}} vezes, de {{.First}} a {{.Last}}.{{with .Reason}} Motivo informado: “{{.}}”.{{end}}'
read.earlier:
  one: Uma leitura anterior não está listada aqui. O histórico do objeto traz todas.
  other: '{{.Count}} leituras anteriores não estão listadas aqui. O histórico do objeto traz todas.'
read.nobody: A trilha não registra leitura anterior destes eventos.
how.trilha.searched: encontrou o ato em uma busca
how.trilha.searched.history: leu o histórico do objeto
how.trilha.searched.check: conferiu as evidências
how.trilha.shown: abriu um registro
how.trilha.shown.story: leu a história
how.trilha.exported: exportou registros
how.trilha.exported.dossier: exportou um dossiê
how.trilha.revealed: revelou os dados pessoais
how.trilha.revealed.dossier: exportou um dossiê com os dados pessoais
how.trilha.person_reported: emitiu o relatório de uma pessoa envolvida
how.unknown: 'leu registros ({{.Action}})'

note.also: 'O identificador foi tomado como o de {{.Taken}}. Ele também é o de {{.Also}} em eventos que não são contados aqui; para vê-los, peça com as={{.As}}.'
note.removed: Alguns registros desta época expiraram ou foram removidos. Os que pertenciam a esta história não são contados, e podem explicar o que parece faltar ou ser contraditório.
note.fields: Este acesso abrange só identificadores, horários, versões, situação e custo. Não foi conferido se faltam outras evidências.
note.limited: Este acesso abrange só algumas ações. Eventos de outras ações ficam de fora, e podem explicar o que parece faltar ou ser contraditório.
note.readers: Este acesso não abrange quem leu estes eventos.
note.confidential: Esta história inclui uma ação sigilosa. Não a repasse às pessoas envolvidas.
