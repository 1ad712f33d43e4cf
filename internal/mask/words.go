package mask

import "strings"

// A sense is a set of things that words mean to masking.
type sense uint64

const (
	unknown sense = 1 << iota
	filler
	cpfWord
	cnpjWord
	documentWord
	phoneWord
	cardWord
	pixWord
	pixKeyWord
	chaveWord
	keyWord
	destination
	// endWord is one end of a message.
	endWord
	// idWord names an opaque id, and serialWord a number that is not a person's.
	idWord
	serialWord
	// A key that ends with metaLast or starts with metaFirst is about a value,
	// and is not the value: password_length, tipo_documento.
	metaLast
	metaFirst
	nameWord
	nomeWord
	namePart
	personWord
	thingWord
	machineWord
	personalWord
	birthWord
	addressWord
	secretWord
	authorizationWord
	headerWord
	tokenWord
	// A signature is evidence, except that of a cloud's signed URL.
	signatureWord
	cloudWord
	// keyQualifier makes a key a credential, and tokenQualifier a token.
	keyQualifier
	tokenQualifier
	// A generic key says nothing itself, and a labelWord beside it says it instead.
	generic
	labelWord
	columns
	rows

	meta = metaLast | metaFirst
)

// vocabulary has words in the singular, in lower case and without accents.
var vocabulary = []struct {
	sense sense
	words string
}{
	{filler, `o a de da do e ou eh is and or the of my meu minha seu sua n no nr nro num numero number x
		display preferred legal`},
	{cpfWord, "cpf"},
	{cnpjWord, "cnpj cgc"},
	{documentWord, "documento document doc taxid tax taxpayer tin contribuinte inscricao"},
	{phoneWord, `phone telephone cellphone phonenumber mobile cell msisdn telefone telefonico fone tel celular cel fixo
		whatsapp whats wpp zap wa sms fax contato contact ligar ligue liga ligou ligacao call caller`},
	{cardWord, "card cartao pan cardnumber creditcard cc visa mastercard amex elo hipercard"},
	{pixWord, "pix dict"},
	{pixKeyWord, "pixkey chavepix evp"},
	{chaveWord, "chave"},
	{keyWord, "key"},
	{destination, "dest destino destination origem aleatoria random"},
	{endWord, "to from para wa jid recipient destinatario sender remetente"},

	{idWord, "id uuid guid identificador identifier ref reference referencia code codigo cod conta account"},
	{serialWord, `pedido order nsu protocolo protocol txid tid e2e transacao transaction request requisicao trace span
		correlation idempotency idempotencia job lote batch ticket chamado fatura invoice nota nf nfe danfe boleto barcode
		barra ean gtin sku imei iccid serial serie rastreio tracking contrato contract apolice processo matricula
		hash sha md checksum digest commit nonce seed sequence seq offset cursor build`},
	{serialWord | meta, `amount total centavo cent saldo balance preco price count qtd quantidade byte timestamp ts epoch
		ms ns version versao`},
	{meta, `id type tipo kind status situacao length tamanho attempt tentativa policy politica reason motivo validade
		expiracao method metodo score`},
	{metaLast, `at em on date time day dia second ttl expire expired expiry expiration expirada in reset changed
		alterada updated verified verificado valid valido valida required enabled strength forca ref arn url uri endpoint path
		file prefix scope error erro provider source format result resultado match code last rotation`},
	{metaFirst, "data dt has tem"},

	{nameWord, "name"},
	{nomeWord, "nome nm"},
	{namePart, "full first last middle given family maiden completo social primeiro ultimo civil"},
	{personWord, `customer client cliente titular holder cardholder pagador payer payee favorecido beneficiario
		beneficiary recebedor receiver recipient destinatario sender remetente devedor debtor credor creditor sacado
		candidato candidate applicant solicitante proponente tomador borrower avalista fiador guarantor comprador buyer
		person people pessoa user usuario employee funcionario colaborador paciente patient segurado insured dependente
		dependent conjuge spouse mae mother pai father portador correntista socio owner responsavel contato contact
		aluno student passageiro passenger motorista guest hospede consumidor consumer member membro procurador`},
	{thingWord, `tool ferramenta function funcao product produto item plan plano file arquivo model modelo agent app
		bank banco company empresa fantasia merchant loja store table tabela column coluna field campo event evento
		campaign campanha template group grupo role segment segmento category categoria policy rule regra queue fila
		project projeto job bucket device brand bandeira service servico branch agencia action param`},
	{thingWord | machineWord, "server servidor host peer bind listen mac wallet memory"},
	{personalWord, `rg cnh cep zipcode postcode sobrenome surname fullname firstname lastname nomecompleto nomemae
		passaporte passport`},
	{birthWord, "nascimento nasc birth birthdate birthday dateofbirth datanascimento dob"},
	{addressWord, "endereco address addr logradouro street"},

	{secretWord, `senha password passwd pwd passphrase secret segredo apikey accesstoken refreshtoken clientsecret
		privatekey secretkey cvv cvc cookie`},
	{authorizationWord, "authorization"},
	{headerWord, "header http proxy request"},
	{tokenWord, "token"},
	{signatureWord, "signature"},
	{cloudWord | tokenQualifier, "amz goog"},
	{keyQualifier | tokenQualifier, "api access private privada secreta auth"},
	{keyQualifier, "signing encryption"},
	{tokenQualifier, "refresh bearer session sessao acesso oauth"},

	{generic, "value valor val numero number num id key chave old new antigo novo before after antes depois from to q"},
	{labelWord, "type tipo kind field campo label rotulo name key column coluna attribute atributo"},
	{columns, "column coluna field campo header"},
	{rows, "row linha data dado value record registro"},
}

var senses = func() map[string]sense {
	senses := map[string]sense{}
	for _, entry := range vocabulary {
		for word := range strings.FieldsSeq(entry.words) {
			senses[word] |= entry.sense
			for _, plural := range plurals(word) {
				senses[plural] |= entry.sense
			}
		}
	}
	// Tokens are counted: max_tokens.
	delete(senses, "tokens")
	return senses
}()

func plurals(word string) []string {
	stem, last := word[:len(word)-1], word[len(word)-1]
	switch {
	case len(word) == 1 || word == "in" || word == "on" || word == "no":
		return nil
	case strings.HasSuffix(word, "ao"):
		return []string{word[:len(word)-2] + "oes"}
	case last == 'y':
		return []string{word + "s", stem + "ies"}
	case last == 'r' || last == 's' || last == 'h':
		return []string{word + "s", word + "es"}
	case last == 'l':
		return []string{word + "s", stem + "is"}
	case last == 'm':
		return []string{word + "s", stem + "ns"}
	}
	return []string{word + "s"}
}

// A key is what the words of a key, a column or a word of prose mean.
type key struct {
	// any is every sense of its words, with meta only where its place counts.
	any sense
	// words leaves out fillers.
	words int
}

func (k key) is(s sense) bool { return k.any&s != 0 }

const (
	maxKeyBytes  = 96
	maxWordBytes = 24
)

// unaccented has the letters U+00C0 to U+00DF, which U+00E0 on repeat in lower case.
const unaccented = "aaaaaaaceeeeiiiidnooooo ouuuuyty"

// readKey splits text into words at punctuation, digits and changes of case.
// Longer text than a key is prose, and means nothing as a whole.
func readKey(text string) (k key) {
	if len(text) > maxKeyBytes {
		return key{unknown, 1}
	}
	var last sense
	everyGeneric := true
	for i := 0; i < len(text); {
		var buffer [maxKeyBytes]byte
		var word []byte
		if word, i = nextWord(buffer[:0], text, i); len(word) == 0 {
			continue
		}
		s := senseOf(word)
		if s&filler != 0 && s&generic == 0 {
			continue
		}
		if k.any == 0 {
			k.any = s & metaFirst
		}
		if s&filler == 0 {
			k.words++
		}
		k.any, last = k.any|s&^meta, s
		everyGeneric = everyGeneric && s&generic != 0
	}
	// A generic word at the end is enough: old_value, stringValue, but not order_id.
	if !everyGeneric && (last&generic == 0 || k.is(idWord|serialWord|keyWord|chaveWord)) {
		k.any &^= generic
	}
	k.any |= last & metaLast
	return k
}

// nextWord appends the folded word at i, and returns where to go on from.
func nextWord(word []byte, text string, i int) ([]byte, int) {
	for ; i < len(text); i++ {
		switch b := text[i]; {
		case classes[b]&lower != 0:
			word = append(word, b)
		case classes[b]&upper != 0:
			// customerCpf and CPFTitular have two words, but CPFs has one.
			startsWord := is(text, i-1, lower) || is(text, i+1, lower) && (text[i+1] != 's' || is(text, i+2, lower))
			if len(word) > 0 && startsWord {
				return word, i
			}
			word = append(word, b|0x20)
		case b == 0xC3 && i+1 < len(text):
			i++
			word = append(word, unaccented[text[i]&0x1F])
		case b == 0xCC: // a combining accent
			i++
		case b == '2' && len(word) == 1 && at(text, i+1)|0x20 == 'e': // e2e
			word = append(word, b)
		default:
			return word, i + 1
		}
	}
	return word, i
}

// stems give a word away even when it is run together with another: nrcpf.
var stems = []struct {
	text  string
	sense sense
}{{"cpf", cpfWord}, {"cnpj", cnpjWord}, {"password", secretWord}}

func senseOf(word []byte) sense {
	if len(word) > maxWordBytes {
		return unknown
	}
	s := senses[string(word)]
	if s != 0 {
		return s
	}
	for _, stem := range stems {
		if rest := len(word) - len(stem.text); rest > 0 &&
			(string(word[rest:]) == stem.text || stem.sense != secretWord && string(word[:len(stem.text)]) == stem.text) {
			s |= stem.sense
		}
	}
	if s == 0 {
		return unknown
	}
	return s
}
