"""How people say something that should last, and how they say something that should not."""

from soneca.knowledge.compiler.cues.table import Table
from soneca.model.item import Kind

#: Words that open a sentence and add nothing to it.
FILLER = Table(
    en="""^ ok|so|well|oh|ah|hmm|hey|hi|also|and|but|btw|fyi|anyway|alright|yeah|yes|yep|please|actually|ps
    ^ great|perfect|cool|nice|thanks|good|look|right|sure|sorry|note|important , / ^ note|important :
    ^ by the way / ^ one more thing / ^ for the record / ^ just so you know / ^ heads up / ^ i mean""",
    pt="""^ entao|bom|olha|ah|ei|oi|e|mas|alias|enfim|beleza|sim|obs|opa|cara|po
    ^ perfeito|legal|show|otimo|valeu|certo|boa|importante ,|: / ^ por favor / ^ outra coisa
    ^ na verdade / ^ na real / ^ so para constar|avisar / ^ so para voce saber / ^ alem disso""",
)
ASKS_TO_KEEP = Table(
    en="""^ remember that|this|:|, / ^ remember i|we|my|our|the / ^ keep|bear in mind [that] / ^ note that
    ^ do not forget that|: / ^ for future reference / ^ make a note [that] / ^ write this down""",
    pt="""^ lembre|lembra|lembre-se [de] que|disso|: / ^ anota|anote|guarda|guarde|grava|registra [ai] que|:|,
    ^ anota|anote|guarda|guarde|grava|memoriza isso|ai / ^ nao [se] esqueca|esquece [de] que|:""",
)
QUESTION = Table(
    en="""^ what|why|how|which|who|where is|are|was|were|do|does|did|should|can|would|will|if|about|exactly
    ^ is|are|does|did|should|can|could|would|shall i|we|you|it|this|that|there|the|my|our
    ^ do|have|will i|we|you / ^ remind|tell|show me what|which|why|how|where|when|who|if|whether
    ^ any idea|ideas|chance / i wonder / wondering / ^ how many|much|long _ do|does|is|are""",
    pt="""^ qual|quais|cade|quanto|quantos|quantas / ^ sera que / ^ o que e|voce|eu|significa|acha|esse|isso
    ^ como [que] eu|voce|faco|faz|funciona|resolve|posso|fica / ^ por que / ^ onde [que] fica|esta|eu
    ^ voce sabe|acha|consegue|pode|lembra|sempre|ja / ^ tem como / queria|quero|gostaria [de] saber""",
)
UNSURE = Table(
    en="""maybe|perhaps|might|probably|possibly|hypothetically|suppose|supposing|imagine|pretend|hunch|torn
    what if / not sure / i wish|guess|suspect|heard|read / let us say|assume / do not know / we could
    have not [yet] decided|checked|chosen / thinking about|of / considering / if we|i were|had|went|used
    would be / could be / seems|seem / lol|lmao|haha|jk / just kidding / what could go wrong / i swear
    leaning towards|toward / not decided / someone said / they say / in theory / tempted""",
    pt="""talvez|suponha|supondo|imagina|imagine|hipoteticamente|chute|fosse|seria|poderia|poderiamos|parece
    ^ e se / quem sabe / nao sei / nao tenho certeza / pode ser que|o|a / pensando em / na duvida / em duvida
    nao decidi|decidimos / li|ouvi|dizem|disseram [dizer] que / digamos / quem dera / vou pensar
    kkk|kkkk|kkkkk|kkkkkk|rs|rsrs|brincadeira|zoeira|genial / em tese / cogitando""",
)
OPINION = Table(en="i think|feel|believe / imo", pt="acho|acredito|creio que")
PASSING = Table(
    en="""for now / this once|time / right now / just for / for a second|moment|minute|sec / hang on
    in this file|function|reply|answer|message|slide|case|one / at the moment / for today / temporarily""",
    pt="""por enquanto|ora / so dessa|desta|essa|esta vez / dessa|desta vez / so hoje|agora / agora nao
    nesse|neste|nessa|nesta arquivo|funcao|resposta|slide|caso|momento / rapidinho|pera|peraí / ja volto""",
)
#: What follows is someone else's text.
HANDS_OVER = Table(
    en="""^ translate|summarise|summarize|proofread|rewrite|rephrase|paraphrase|classify|roleplay
    ^ write|draft a|an|me|the / ^ sample|example / ^ explain|review|read|check|edit|fix this|these
    this|following email|message|article|text|log|output|error|page|post|comment|letter|snippet|review
    ^ getting|got this / is this legit|spam|real / says|said|wrote|reads : / ^ from|subject : / ^ dear""",
    pt="""^ traduz|traduza|traduzir|resume|resuma|revisa|revise|reescreve|reescreva|classifique|exemplo
    ^ escreva|escreve|redija um|uma / ^ olha|veja|leia|le|corrija|corrige [so] o|esse|este|isso|essa|esta
    esse|este|essa|esta|seguinte email|e-mail|mensagem|artigo|texto|log|erro|trecho|pagina|comentario
    diz|disse|escreveu|mandou : / ^ assunto : / ^ prezado|prezada|prezados""",
)
AUTOMATED = Table(
    en="^ heartbeat|heartbeat_ok|cron|system-reminder / ^ automated|automatic|system _ : / ^ you are a|an",
    pt="^ lembrete|mensagem|aviso automatico|automatica / ^ voce e um|uma",
)
#: The sentence makes no sense away from its conversation.
LEANS_BACK = Table(
    en="""^ it|this|that|these|those|they|he|she|there|here|which|same|both|otherwise|then|either|its
    do|did|does|change|fix|use|keep|revert|like|want|with|prefer|add|try it|that|this|them|those ,|.|!
    the|option|number|step first|second|third|former|latter|1|2|3|above one|two|,|.|! / option 1|2|3|4|5|a|b""",
    pt="""^ isso|isto|esse|essa|este|esta|esses|essas|ele|ela|eles|elas|ai|dai|ambos|aquele|aquela|la
    faz|faca|fazer|muda|usa|usar|quero|com|prefiro isso|assim|esse|essa ,|.|! / opcao 1|2|3|4|5|a|b""",
)
TROUBLE = Table(
    en="""error|errors|bug|broken|broke|fails|failing|failed|crash|crashes|crashed|crashing|warning|exception
    not work|working / hangs|flaky|regression|leak|oom|stuck|slow / does not show|appear|run|load|start""",
    pt="""erro|erros|quebrou|quebrado|quebrando|falha|falhou|falhando|travou|travando|trava|problema|lento
    nao [esta] funciona|funcionou|funcionando|aparece|roda|vai|abre|carrega / bugado|caiu|caindo""",
)
ORDER = Table(
    en="""^ add|fix|run|rerun|make|create|write|show|open|check|remove|delete|rename|update|change|move|try
    ^ give|tell|find|look|read|commit|push|merge|install|implement|put|set|send|help|list|go|continue|take
    ^ use|explain|review|start|stop|revert|undo|generate|build|book|see|get|let|do|please|consider / can|could you
    i want|need you to / i would like you to""",
    pt="""^ adiciona|adicione|corrige|corrija|roda|rode|faz|faca|cria|crie|escreve|escreva|mostra|mostre|abre
    ^ remove|remova|apaga|apague|renomeia|atualiza|atualize|muda|mude|tenta|tente|veja|ve|olhe|instala|me
    ^ coloca|coloque|manda|mande|usa|use|explica|explique|implementa|implemente|verifica|verifique|pode|troca
    quero|preciso|gostaria|queria que voce / voce pode|consegue|poderia""",
)
ABOUT_THE_PERSON = Table(
    en="""my name|birthday|wife|husband|partner|son|daughter|kid|kids|mother|mom|mum|father|dad|sister|brother
    my dog|cat|girlfriend|boyfriend|timezone|pronouns|doctor|hometown|family|children|favourite|favorite
    i [now|still|currently] live / i [just|have|recently] moved|relocated to / i work as|at|for|nights
    am|been [a] vegetarian|vegan|allergic|diabetic|married|pregnant|retired|left-handed|celiac|coeliac
    i am ... colourblind|colorblind|intolerant|dyslexic|deaf|blind / i am _ years old / i was born / call me
    i am [originally] from / i am based|living in / i speak / i do not eat|drink|drive / i grew up
    i have _ kids|children|dogs|cats|son|daughter|dog|cat / i have asthma|diabetes|adhd / i study""",
    pt="""meu nome|aniversario|marido|filho|pai|irmao|cachorro|gato|namorado|fuso|medico|noivo
    minha esposa|mulher|filha|mae|irma|cachorra|gata|namorada|familia|sogra|noiva / meus filhos|pais
    moro|morando|resido|nasci|cresci em|no|na / me mudei|chamo|formei|casei|aposentei / mudei para ... cidade
    ^ [eu|agora|hoje] trabalho como|na|no|em|de / me chama|chame de / me chamar de / tenho _ anos|filhos|filhas
    sou|virei vegetariano|vegetariana|vegano|vegana|alergico|alergica|diabetico|diabetica|celiaco|celiaca
    sou casado|casada|daltonico|daltonica|intolerante|canhoto|canhota|de / tenho alergia|intolerancia|diabetes
    ^ [eu] nao como|bebo|dirijo / estou gravida / tenho um|uma filho|filha|cachorro|gato|gata|cachorra""",
)

_TASK = Table(
    en="""^ todo|to-do|pending|reminder|follow-up : / remind me to / i|we still need|have to / owes me|us
    need|have|must|got to ... by|before|tomorrow|later|next|until / do not forget to / ^ remember to
    add ... to the|my backlog|todo|list : / ^ action item / still pending|outstanding / is due / ^ still to do
    promised|agreed to send|deliver|review|call / leave|park ... for later|next / we need to ... eventually""",
    pt="""^ pendencia|pendente|lembrete|tarefa : / como pendencia / me lembra|lembre de / ficou|fiquei de
    ainda falta|preciso|precisamos|temos|tenho / ficou|esta faltando|pendente / ^ falta / fica para depois
    preciso|precisamos|tenho|temos ... ate|amanha|depois|semana|antes / nao [posso] esquece|esqueca|esquecer de
    fica para a|o proxima|proximo / vence dia|em|amanha""",
)
_DEFINITION = Table(
    en="""stands for / is short for / when i|we say ... mean / by ... we|i mean / we call|define|refer
    is our|the [internal] name|term|word|codename|nickname for|of / is what we call / is defined as
    ^ _ [*] [*] means|refers a|an|the|any|to / , for us , / , in our _ , is|means / counts as""",
    pt="""chamamos|chamo de|isso / gente chama de|isso / ^ _ [*] [*] significa / quer dizer / e a sigla|abreviacao
    e o apelido|codinome / e o nome do|da|que|interno / quando [eu] falo|digo|falamos|falar / e como chamamos
    para nos|gente [,] e|significa / entendemos|definimos por|como / conta como""",
)
_DECISION = Table(
    en="""we|i|team [have|has|just|finally|all] decided|chose|picked|settled|opted|agreed|voted|standardized
    ^ decided|decision|settled / we|i [are|am|will] going|go|went|sticking|stick|staying with / final answer
    ^ going|sticking with / let us [just] go|stick with / let us use|adopt|switch|keep|drop|standardize|migrate
    we [have|are|just] switched|migrated|moved|switching|migrating|moving|dropped|dropping|adopted|replaced
    we will [not] use|keep|drop|support|switch|store|host|deploy / we are going to use|switch|drop / is decided
    we now use|run|deploy|store / no longer use|using|support / we do|are not use|using|support ... anymore
    we stopped using / the decision is|was / we are using ... now|instead""",
    pt="""decidi|decidimos|decidiu|decidido|optei|optamos|escolhi|escolhemos|escolheu|adotamos|definimos
    ^ decisao / fechamos|fechei|fechou|ficamos|ficar em|com|que / bati|batemos o martelo / combinamos|combinado que
    ^ vamos|vou|bora de / , vamos|bora de / vamos|vou|bora usar|adotar|manter|migrar|padronizar|abandonar / vamos seguir|ficar com / ficou definido
    migramos|trocamos|mudamos|passamos|abandonamos|largamos / nao vamos|usamos|usa|uso|usaremos mais / usaremos
    agora [a] [gente] usamos|usa / paramos|parou|deixamos de usar / passa|passou a ser|usar""",
)
_STANDING = Table(
    en="""from now on / going forward / ^ always|never / ^ you should|must always|never / ^ do not ever
    please always|never / ^ whenever|anytime / ^ every|each time / in the future , / ^ make sure to|you always
    i [really|much|strongly|generally|usually] prefer / my preference|rule|principle / ^ prefer / ^ rule :
    i|we do not like|want ... ever|any|anymore / not a fan of / ^ stop ... every|all|always / , always|never
    i always|never want|use|like|take|fly|book|work / ^ as a rule / ^ stop using|adding|saying|asking|putting
    ^ keep your|my|answers|replies|responses / ^ answer|reply|respond [me] in|briefly / for me should / ^ call me""",
    pt="""de agora|hoje em diante / daqui para frente / daqui em diante / a partir de agora|hoje / ^ sempre|nunca
    ^ jamais / ^ toda vez / ^ voce deve sempre|nunca / prefiro|preferimos / minha preferencia|regra / ^ regra
    meu principio / quero|queremos ... sempre|nunca / nao gosto|curto|suporto de|que|quando / nao curto
    ^ para|pare de / me chama|chame de / eu sempre|nunca uso|quero|vou|peco|viajo / , sempre|nunca / em dia nenhum / ^ evite|evita
    ^ responda|responde|fale|fala [comigo] sempre|em / ^ use|usa|escreva|faca|rode|roda sempre / nunca mais""",
)
_PATTERN = Table(
    en="""^ convention|pattern|style|standard : / our|the|house|team convention|rule|policy|standard is|:
    we follow / we always|never / in this|our repo|project|codebase|team|company|code [,] we|all|every|always
    ^ our ... always|never / ^ our ... they always|never / ^ every|all|each ... must|should|has|have be|to|have|go|use|include|live
    by convention / must|should always|never / are always|never / are named|prefixed""",
    pt="""^ convencao|padrao : / nosso|nossa|o|a padrao|convencao|regra|politica ... e / seguimos o|a
    gente|nos sempre|nunca / no|neste|nesse [nosso] codigo|projeto|repo|time ... sempre|nunca|todo|usamos
    ^ todo|toda|todos|todas ... deve|devem|precisa|precisam|tem|levam|leva / por convencao / ^ aqui as|os|a|o
    deve|devem|e|sao|ficam sempre / nunca deve|devem|pode|podem""",
)
_MILESTONE = Table(
    en="""we|i [have|just|finally] shipped|launched|released|published|signed|graduated|hit|reached|won|raised
    ^ shipped|launched|released|passed|signed / went live / is [now] live / finished|completed my|our
    got promoted|married|hired|accepted|certified / we|i passed the|my|our / is [now] in production""",
    pt="""lancamos|lancei|publicamos|entregamos|assinamos|batemos|atingimos|inauguramos|defendi|concluimos
    entrou|subiu|foi em|para|ao producao|ar / fui aprovado|aprovada|promovido|promovida / contrato ... assinado
    passei no|na / terminei|conclui meu|minha / foi lancado|lancada|publicado|publicada""",
)
_FACT = Table(
    en="""^ we [only|also|currently] use|run|host|deploy|store|have|support|bill|sell|pay|release / ^ i use
    ^ our _ [*] [*] is|are|has|have|runs|uses|lives|ends|starts / ^ i am a|an / ^ i am on a|an|windows|linux
    ^ my _ [*] is|are|has|runs|uses / ^ i own|drive|teach|manage|lead""",
    pt="""^ [nos] usamos|rodamos|hospedamos|vendemos / ^ a gente usa|roda|hospeda|vende / ^ [eu] uso|sou
    ^ [o|a] nosso|nossa|nossos|nossas|meu|minha _ [*] [*] e|sao|esta|fica|tem|roda|usa / ^ quem cuida|aprova""",
)
#: The first that matches gives the kind.
KINDS = (
    (Kind.DEFINITION, _DEFINITION),
    (Kind.DECISION, _DECISION),
    (Kind.PREFERENCE, _STANDING),
    (Kind.TASK, _TASK),
    (Kind.PATTERN, _PATTERN),
    (Kind.MILESTONE, _MILESTONE),
    (Kind.FACT, ABOUT_THE_PERSON),
    (Kind.FACT, _FACT),
)
#: They hold a cue, and are not what it signals.
IDIOMS = Table(
    en="""never mind|seen|heard|thought|knew|know / as always / ^ always happy|good|nice / ^ i am a bit|little
    ^ we have a|an|some problem|issue|bug / ^ my question|guess|point|bad|mistake|concern|idea
    call me back|later|when|crazy / let us keep going / this|that|it|which means|counts""",
    pt="""nunca vi|ouvi|pensei|imaginei|entendi|sei / como sempre / sempre da|acontece|foi / do que nunca
    ^ [a] minha pergunta|duvida|ideia / isso|que significa|quer / vamos de novo / se chama""",
)
#: Enough in a short message, or when that kind of statement is awaited.
HINTS = (
    (
        Kind.PREFERENCE,
        Table(
            en="""i [really] like|love|hate|dislike _ _ / i|we do not like|want / i would rather / ^ avoid
            by default / work|works better for me / ^ do not use|add|put|include|write|mention|commit""",
            pt="""[eu] gosto|adoro|detesto de|quando|que / nao quero|queremos / por padrao / sem voce como
            ^ nao use|usa|coloque|coloca|adicione|inclua|escreva|marque""",
        ),
    ),
    (
        Kind.DECISION,
        Table(
            en="^ use|switch ... instead|not / ^ use ... for all|every",
            pt="^ use|usa ... vez|inves|nao / ^ use|usa ... para todo|toda|todos|todas|tudo",
        ),
    ),
)
#: What is merely ordered or wished counts only when that kind of statement is awaited.
AWAITED = {
    Kind.DECISION: Table(
        en="let us / we should|will / ^ use|keep / go with", pt="vamos|bora / ^ usa|use|fica"
    ),
    Kind.PREFERENCE: Table(en="i want|like / should / ^ do not", pt="quero|gosto|deve|devem / ^ nao"),
    Kind.TASK: Table(en="need|have to / later|tomorrow", pt="preciso|precisamos|falta|depois|amanha"),
}
#: The verb of a plain statement of fact, such as "staging lives in eu-west-2".
STATES = Table(
    en="""is|are|lives|live|runs|run|uses|listens|owns|handles|accepts|allows|expires|requires|costs|holds
    supports|maintains|leads|manages|belongs|closes|opens|starts|ends|points|moved|has|goes""",
    pt="""e|sao|fica|ficam|roda|rodam|usa|usam|escuta|cuida|aceita|permite|expira|exige|custa|guarda|mora
    suporta|mantem|lidera|pertence|fecha|abre|comeca|termina|aponta|mudou|tem|esta""",
)
HOW_TO = Table(
    en="""^ to _ [*] [*] [*] [*] ,|: / ^ [the] way we / how we / goes|works like this / ^ when you need to
    process|procedure|steps|routine|checklist|flow|workflow is|are|for|to|: / ^ we deploy|release|publish by|with
    get|gets|is|are updated|deployed|released|built|generated|done with|by|via / ^ before|after every|each""",
    pt="""^ para _ [*] [*] [*] [*] [*] ,|:|voce|roda|rode|basta|primeiro / assim : / passo a passo
    processo|procedimento|fluxo|rotina|passos de|do|da|para|e|: / e feito|feita com|por|via|assim
    deploy|rollback|release|backup e com|via|assim / gente publica|sobe|faz|gera ... rodando|com""",
)
IN_STEPS = Table(
    en="then|first|finally|afterwards / followed by / after that / run|running",
    pt="depois|primeiro|entao|rode|roda|rodar|rodando / em seguida / por ultimo|fim",
)
DONE = Table(
    en="""i|we [have] [just|already|finally] finished|did|sent|renewed|paid|fixed|completed|merged|wrote|removed
    i|we [have] already / is|are [now|all] done|finished|complete|merged|sorted|paid|sent / ^ done with|:
    ^ finished|renewed|sent|paid|merged / mark ... as done / took care of""",
    pt="""ja fiz|fizemos|mandei|enviei|paguei|renovei|terminei|resolvi|removi|subi|escrevi|mandou|enviou|foi
    terminei|terminamos|conclui|finalizei|finalizamos|renovei|paguei|enviei|resolvi / acabei de
    esta|estao|foi|ficou feito|feita|pronto|pronta|concluido|concluida|resolvido|resolvida|pago / ^ feito :""",
)
