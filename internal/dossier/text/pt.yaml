language: pt-BR
title: Dossiê de auditoria
about: O que uma trilha de auditoria registra sobre os atos abaixo. Cada afirmação cita o seu registro, e o zip que contém este documento comprova esses registros.
footer: 'Trilha · Dossiê de auditoria de {{.At}}{{if .Revealed}} · CONTÉM DADOS PESSOAIS{{end}}'
page: 'Página {{.Page}} de {{.Pages}}'

fact.trail: Trilha
fact.made: Emitido
fact.reason: Motivo informado
fact.personal: Dados pessoais
fact.act: Ato
fact.checks: Conferências
fact.checkpoint: Checkpoint
fact.key: Chave declarada
made: 'Em {{.At}}, a pedido de {{.Who}}'
personal: '{{if .Revealed}}Incluídos, a pedido. Trate este documento e o zip com o devido cuidado.{{else}}Mascarados onde o Trilha os reconheceu.{{end}}'

section.brief: Em resumo
section.story:
  one: A história
  other: 'A história do ato {{.Number}} de {{.Count}}: {{.ID}}'
section.readers: Quem leu desde então
section.evidence: As evidências
section.verify: Como verificar
section.legend: Como ler este documento

began:
  one: '{{.ID}}, em um evento, de {{.At}}'
  other: '{{.ID}}, em {{.Count}} eventos, a partir de {{.At}}'
consistent:
  one: A única conferência que pôde ser feita não encontrou contradição.
  other: 'As {{.Count}} conferências que puderam ser feitas não encontraram contradição.'
unchecked.label: Não conferido
unchecked.some:
  one: Uma conferência não pôde ser feita. O final da história diz por quê.
  other: '{{.Count}} conferências não puderam ser feitas. O final da história diz por quê.'
missing.label: O que falta
missing.nothing: Nada do que as regras exigem deste ato.
step: 'Registro #{{.Index}} · evento {{.Event}}'
reading: Leitura
change: "antes: {{.Before}}\ndepois: {{.After}}"
absent: ausente
blank: em branco
cut:
  one: cortado aqui; os arquivos deste zip têm mais 1 caractere
  other: 'cortado aqui; os arquivos deste zip têm mais {{.Count}} caracteres'

evidence:
  one: O arquivo records.jsonl contém o registro que a história cita, e nenhum outro. O horário é o da selagem.
  other: 'O arquivo records.jsonl contém os {{.Count}} registros que a história cita, e nenhum outro. Os horários são os da selagem.'
exhibit: 'Linha {{.Line}} · SHA-256 {{.Hash}}'

verify.how: 'Obtenha a chave pública da trilha, trail.pub, de uma fonte que não seja este zip: um contrato, um processo do regulador ou uma auditoria anterior. Depois, sem rede e sem descompactar o zip, execute:'
verify.means: O veredito “genuine” significa que cada registro está, byte a byte, no log que a chave assinou. O arquivo README.md traz a mesma verificação com ferramentas comuns.
verify.limits: A prova abrange os registros, e não este PDF, que é uma leitura deles. Ela não mostra que a aplicação disse a verdade, nem que a trilha não tem outro registro destes atos; uma exportação completa mostra o que a trilha tem. Só uma evidência de terceiros, como um checkpoint guardado antes, revela um log reescrito por quem detém a chave.
verify.witnesses: O zip traz as assinaturas de testemunhas que acompanham esta trilha. Para conferi-las, acrescente --witnesses e um arquivo com as testemunhas em que você confia.
verify.timestamps: O zip traz carimbos do tempo de uma autoridade externa. Para conferi-los, acrescente --timestamp-roots e um arquivo com os certificados raiz dessa autoridade.
checkpoint: '{{.Size}} registros, com a raiz {{.Root}}'

legend.records: '#41 é o registro que ocupa essa posição na trilha. “Não conferido” não é conclusão a favor nem contra.'
legend.masks: '[cpf:k3f9a27qm2xd4t8b] representa um identificador pessoal, e é igual em todo lugar em que esse identificador aparece. [personal] e [vault] representam valores guardados à parte, e [secret], uma credencial que foi descartada.'
legend.letters: 'O que está entre ⟦ e ⟧ foi inserido pelo Trilha. ⟦U+5C71⟧ indica, pelo número Unicode, um caractere invisível ou que este documento não consegue desenhar corretamente. Os arquivos do zip trazem o próprio texto.'
legend.font: Composto em DejaVu Sans (dejavu-fonts.github.io). Copyright 2003 Bitstream, Inc. e 2006 Tavmjong Bah; as alterações do projeto DejaVu são de domínio público.
