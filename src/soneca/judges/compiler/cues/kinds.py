"""How people say each kind of thing that should last."""

from soneca.judges.compiler.cues.table import Table
from soneca.model.item import Kind

ABOUT_THE_PERSON = Table(
    en="""
        my name|birthday|timezone|pronouns|doctor|hometown|surname|age is|are
        ^ my favourite|favorite ... is|are / ^ my wife|husband|partner|son|daughter|mother|mom|mum
        ^ my father|dad|sister|brother|girlfriend|boyfriend|dog|cat / i [now|still|currently] live
        i [do] not|no [longer] live|eat|drink|drive|smoke / i work as|at|for|nights
        i [have] [just|recently] moved|relocated to / i am _ years old / i was born / ^ call me / i grew up
        am|been [no|not] [longer] [a] vegetarian|vegan|allergic|diabetic
        am|been [no|not] [longer] [a] married|pregnant|retired|celiac|coeliac
        i am ... colourblind|colorblind|intolerant|dyslexic|deaf|left-handed / i am [originally] from
        i speak / i am based|living in / i have _ kids|children|dogs|cats|son|daughter|dog|cat
        i have asthma|diabetes|adhd / i am learning|studying|training / i study
        i [just] got|started a new job / i [just] started working at|as / i [just|recently] adopted a|an|two
        i quit|left my job
    """,
    pt="""
        meu nome|aniversario|fuso|medico|sobrenome e
        ^ [o|a] meu|minha _ favorito|favorita|preferido|preferida e
        ^ [o] meu marido|filho|pai|irmao|cachorro|gato|namorado|noivo
        moro|morando|resido|nasci|cresci [mais] em|no|na
        ^ [a] minha esposa|mulher|filha|mae|irma|cachorra|gata|namorada|sogra|noiva
        me mudei|chamo|formei|casei / ^ [eu|agora|hoje] [nao] trabalho [mais] como|na|no|em|de
        me chama|chame|chamar de / me aposentei
        sou|virei [mais] vegetariano|vegetariana|vegano|vegana|alergico
        sou|virei [mais] alergica|diabetico|diabetica|celiaco|celiaca
        sou casado|casada|daltonico|daltonica|intolerante|canhoto|canhota|de
        tenho alergia|intolerancia|diabetes / ^ [eu] nao como|bebo|dirijo|fumo / estou gravida
        tenho um|uma filho|filha|cachorro|gato|gata|cachorra / tenho _ anos|filhos|filhas|gatos|cachorros
        estou|to aprendendo|estudando|treinando / comecei a trabalhar / adotei um|uma / sai do emprego
        voltei a comer|morar
    """,
)
EVERYWHERE = Table(
    en="in|for|across|on all [of] my projects|repos / in|for|on every|any project|repo / across projects",
    pt="em|para todos [os] [meus] projetos|repos / em|para qualquer|todo projeto|repo",
)
_TASK = Table(
    en="""
        ^ todo|to-do|reminder ... : / ^ todo|to-do|pending|reminder|follow-up : / remind me to
        i|we still need|have to / owes me|us
        i|we need|have|must|got to ... by|before|tomorrow|later|next|until / ^ do not forget to
        ^ remember to / add ... to the|my backlog|todo|list : / ^ action item / still pending|outstanding
        is due / ^ still to do / promised|agreed to send|deliver|review|call / leave|park ... for later|next
        we need to ... eventually
        i have a|an ... appointment|meeting|interview|exam|flight on|tomorrow|next|at
    """,
    pt="""
        ^ pendencia|lembrete ... : / ^ pendencia|pendente|lembrete|tarefa : / como pendencia
        me lembra|lembre de / ficou|fiquei de mandar|enviar|fazer|ver|revisar|entregar|ligar|pagar|trazer
        ainda falta|preciso|precisamos / ainda temos|tenho que / ficou|esta faltando|pendente / ^ falta
        preciso|precisamos|tenho|temos ... ate|amanha|depois|semana|antes
        nao [posso] esquece|esqueca|esquecer de / fica para depois / fica para a|o proxima|proximo
        vence dia|em|amanha
    """,
)
_DEFINITION = Table(
    en="""
        stands for / is short for / when i|we say ... mean / by ... we|i mean / ^ we call|define|refer
        is our|the [internal] name|term|word|codename|nickname for|of / is what we call / is defined as
        ^ _ [*] [*] means|refers a|an|the|any|to / , for us , / , in our _ , is|means / counts as
        here means|refers / ^ a|an|the _ [*] means one|every|someone|something
    """,
    pt="""
        quando [eu] falar|disser ... falando|dizer|refiro / chamamos|chamo de|isso / gente chama de|isso
        ^ _ [*] [*] significa / ^ _ [*] [*] quer dizer / e o apelido|codinome / e o nome do|da|que|interno
        quando [eu] falo|digo|falamos / e como chamamos / para nos|gente [,] e|significa
        entendemos|definimos por|como / conta como / e a sigla|abreviacao
    """,
)
_DECISION = Table(
    en="""
        we are not going to / ^ ditching|dropping|switching|migrating / ^ _ [*] it is for|,|.
        ^ go with _ for
        we|i|team [have|has] [just|finally|all] decided|chose|chosen|picked|settled|opted|agreed|voted
        ^ decided|decision|settled / we|i [are|am|will] going|go|went|sticking|stick|staying with
        final answer / ^ going|sticking with / let us [just] go|stick with
        let us use|adopt|switch|drop|standardize|migrate
        we|i [have|are|just] switched|migrated|switching|migrating|standardized
        we [have|are] moved|moving to|from|off
        we [have|are] dropped|dropping|adopted|replaced|abandoned|ditched / we are going to use|switch|drop
        we will [not] use|keep|drop|support|switch|store|host|deploy / is decided
        we now use|run|deploy|store / no longer use|using|support
        we do|are not use|using|support ... anymore / we stopped using / the decision is|was
        we are using ... now|instead / we are done with / we should ... any|all|every
    """,
    pt="""
        ficou combinado|decidido|acertado|resolvido / ^ fica _ [*] mesmo
        decidi|decidimos|decidiu|decidido|optei|optamos|escolhi|escolhemos|escolheu|adotamos|definimos
        ^ decisao / fechamos|fechei|fechou|ficamos em|com|que / bati|batemos o martelo
        combinamos|combinado que / ^ [entao] vamos|vou|bora de / , vamos|bora de
        vamos|bora usar|adotar|manter|migrar|padronizar|abandonar / vamos seguir|ficar com / ficou definido
        migramos|migrei|trocamos|mudamos|abandonamos|largamos / usaremos / troquei ... por|pelo|pela
        passamos|passei a|para / nao vamos|usamos|usa|uso|usaremos mais / agora [a] [gente] usamos|usa
        paramos|parou|deixamos de usar / passa|passou a ser|usar
    """,
)
STANDING = Table(
    en="""
        my rule of thumb / ^ when in doubt / as a general rule / i am [more] a fan of / from now on
        going forward / ^ always|never / ^ you should|must always|never / ^ do not ever / please always|never
        in the future , / ^ make sure to|you always / ^ as a rule / , always|never
        i [really|much|strongly|generally|usually] prefer / my preference|rule|principle is|: / ^ prefer
        ^ rule : / i|we do not like|want ... ever|any|anymore / not a fan of / ^ stop ... every|all|always
        ^ call me / i always|never want|use|like|take|fly|book|work
        ^ stop using|adding|saying|asking|putting / for me should / ^ keep your|my|answers|replies|responses
        ^ answer|reply|respond [me] in|briefly / ^ do not ... without
    """,
    pt="""
        ^ quando [estiver] em duvida / ^ na duvida , / sou [muito] [mais] fa de / de agora|hoje em diante
        daqui para frente / daqui em diante / a partir de agora|hoje / ^ jamais|nunca / ^ sempre
        ^ voce deve sempre|nunca / prefiro|preferimos / minha preferencia|regra / ^ regra / meu principio
        quero|queremos ... sempre|nunca / nao gosto|curto|suporto de|que|quando / nao curto / ^ pare|para de
        eu sempre|nunca uso|quero|vou|peco|viajo / , sempre|nunca / em dia nenhum / ^ evite|evita / nunca mais
        ^ responda|responde|fale|fala [comigo] sempre|em / ^ use|usa|escreva|faca|rode|roda sempre
        me chama|chame de / ^ nao faca|faz|de|suba|mexa|altere|apague|rode ... sem
    """,
)
#: Opens a standing instruction, or the tale of a symptom.
WHENEVER = Table(en="^ whenever|anytime / ^ every|each time", pt="^ sempre que / ^ toda vez")
_PATTERN = Table(
    en="""
        that is our rule|convention|policy
        is the|our convention / ^ convention|pattern|style|standard :
        our|the|house|team convention|rule|policy|standard is|: / we follow / we always|never
        in this|our repo|project|codebase|team|company|code [,] we|all|every|always / ^ our ... always|never
        ^ every|all|each ... must|should|has|have be|to|have|go|use|include|live / by convention
        must|should always|never / are named|prefixed / ^ our ... they always|never
    """,
    pt="""
        e a|nossa convencao / sao nomeados|nomeadas / ^ convencao|padrao :
        ^ [o|a] nosso|nossa|o|a padrao|convencao|politica ... e / seguimos o|a / gente|nos sempre|nunca
        no|neste|nesse [nosso] codigo|projeto|repo|time ... sempre|nunca|todo|usamos
        ^ todo|toda|todos|todas ... deve|devem|precisa|precisam|levam|leva / por convencao / ^ aqui as|os
        deve|devem|ficam sempre / nunca deve|devem|pode|podem
    """,
)
_MILESTONE = Table(
    en="""
        we [have] [just|finally] finished|completed|closed the|our
        we|i [have] [just|finally] shipped|launched|released|published|signed|graduated|hit|reached|won
        ^ shipped|launched|released|passed|signed / went live / is [now] live / finished|completed my|our
        got promoted|married|hired|accepted|certified / we|i passed the|my|our / is [now] in production
        we [have] [just|finally] deployed ... to production|prod
    """,
    pt="""
        terminamos|concluimos|finalizamos a|o
        lancamos|lancei|publicamos|entregamos|assinamos|batemos|atingimos|inauguramos|defendi
        subimos|colocamos|botamos ... em|para|no producao|prod|ar
        entrou|subiu|foi em|para|ao producao|ar / fui aprovado|aprovada|promovido|promovida
        contrato ... assinado / passei no|na / terminei|conclui meu|minha / foi lancado|lancada
        fizemos o deploy|release|lancamento da versao / fizemos o deploy ... em|para producao|prod
    """,
)
_FACT = Table(
    en="""
        ^ we [only|also|currently] use|run|host|deploy|store|support|bill|sell|pay|release / ^ i use
        ^ our _ [*] [*] is|are|has|have|runs|uses|lives|ends|starts / ^ i am a|an
        ^ i am on a|an|windows|linux / ^ we are using|running|on / ^ we do not use
        ^ i own|drive|teach|manage|lead
    """,
    pt="""
        ^ [nos] usamos|rodamos|hospedamos|vendemos / ^ a gente usa|roda|hospeda|vende / ^ [eu] uso|sou
        ^ [o|a] nosso|nossa|nossos|nossas _ [*] [*] e|sao|esta|fica|tem|roda|usa / ^ quem cuida|aprova
        ^ estamos usando|rodando / ^ [a] [gente] nao usamos|usa
    """,
)
#: The first that matches gives the kind.
KINDS = (
    (Kind.DEFINITION, _DEFINITION),
    (Kind.DECISION, _DECISION),
    (Kind.PREFERENCE, STANDING),
    (Kind.TASK, _TASK),
    (Kind.PATTERN, _PATTERN),
    (Kind.MILESTONE, _MILESTONE),
    (Kind.FACT, ABOUT_THE_PERSON),
    (Kind.FACT, _FACT),
)
#: They hold a cue, and are not what it signals.
IDIOMS = Table(
    en="""
        love|like it when / must be a|an|so|nice|great / never know / never mind|seen|heard|thought|knew|know
        never say never / as always / ^ i am a bit|little|huge|big / call me back|later|when|crazy
        this|that|it|which means|counts / ^ never been|had|tried
        love|like how|that|when|your|all|to|the|seeing / picked|signed up / chose|picked it|them|this
        ^ shipped|launched|released [this|last] today|yesterday|morning|night|week .|!
        keep going|up / look forward / ^ never|always worked|works|happened|happens|failed|fails
    """,
    pt="""
        nunca se sabe / nunca vi|ouvi|pensei|imaginei|entendi|sei / como sempre / sempre acontece|foi
        do que nunca / isso|que significa|quer / vamos de novo
    """,
)
#: Enough in a short turn, or when that kind of statement is awaited.
HINTS = (
    (
        Kind.PREFERENCE,
        Table(
            en="""
                ^ i [really] like|love|hate|dislike _ _ / ^ i|we do not like|want / i would rather / ^ avoid
                should ... by default / work|works better for me
                ^ do not use|add|put|include|write|mention|commit / ^ no _ [*] in|on / ^ no more / ^ only use
            """,
            pt="""
                ^ [eu] gosto|adoro|detesto|odeio de|quando|que / ^ [eu] nao quero|queremos / ^ nada de
                ^ nao use|usa|coloque|coloca|adicione|inclua|escreva|marque / ^ sem _ [*] em|no|na|nos|nas
            """,
        ),
    ),
    (
        Kind.DECISION,
        Table(
            en="^ use|switch ... instead|not / ^ use ... for all|every / ^ let us keep using|the|our",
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
    en="""
        is|are|lives|live|runs|run|uses|use|listens|owns|handles|accepts|allows|expires|requires|costs|holds
        supports|maintains|leads|manages|belongs|closes|opens|starts|ends|points|moved|goes|go|happen|happens
    """,
    pt="""
        e|sao|fica|ficam|roda|rodam|usa|usam|escuta|cuida|aceita|permite|expira|exige|custa|guarda|mora
        suporta|mantem|lidera|pertence|fecha|abre|comeca|termina|aponta|mudou|acontece|acontecem
    """,
)
#: The verb of a norm, such as "error messages should be lowercase".
OBLIGES = Table(en="should|must / have|need to", pt="devem / tem|precisam que|ser")
#: What a whole class of things does, such as "handlers follow the repository pattern".
FOLLOWS = Table(
    en="follow the|our ... pattern|convention|standard", pt="seguem [o|a] padrao|pattern|convencao"
)
HOW_TO = Table(
    en="""
        ^ i|we _ _ [*] by / ^ [the] way we / ^ [this] [is] how we / goes|works like this / ^ when you need to
        ^ before|after every|each / ^ [the|our] [*] process|procedure|steps|routine|checklist is|are|for|to|:
        ^ we deploy|release|publish by|with
        get|gets|is|are updated|deployed|released|built|generated|done with|by|via
    """,
    pt="""
        assim : / passo a passo / ^ [o|a] [nosso|nossa] processo|procedimento|rotina de|do|da|para|e|:
        e feito|feita com|via|assim / deploy|rollback|release|backup e com|via|assim
        gente publica|sobe|faz|gera ... rodando|com
    """,
)
IN_STEPS = Table(
    en="then|first|finally|afterwards / followed by / after that / run|running",
    pt="depois|primeiro|rode|roda|rodar|rodando|basta / em seguida / por ultimo|fim",
)
DONE = Table(
    en="""
        i|we [have] [just|already|finally] finished|did|sent|renewed|paid|fixed|completed|merged|wrote|removed
        i|we [have] already / is|are [now|all] done|finished|complete|merged|sorted|paid|sent / ^ done with|:
        ^ finished|renewed|sent|paid|merged / mark ... as done / took care of
    """,
    pt="""
        ja fiz|fizemos|mandei|enviei|paguei|renovei|terminei|resolvi|removi|subi|escrevi|mandou|enviou|foi
        terminei|terminamos|conclui|finalizei|finalizamos|renovei|paguei|enviei|resolvi / acabei de
        esta|estao|foi|ficou feito|feita|pronto|pronta|concluido|concluida|resolvido|resolvida|pago
        ^ feito :
    """,
)
NOT_DONE = Table(
    en="not|no|never|but|half|partly|almost|nearly|be|being|get|needs|need|want|nothing|nobody",
    pt="nao|nunca|mas|quase|metade|ser|sendo|precisa|quero|nada|nenhum|nenhuma",
)
AROUND_HERE = Table(
    en="in this|our repo|repository|project|codebase|team",
    pt="neste|nesse|nosso projeto|repo|repositorio|time",
)
