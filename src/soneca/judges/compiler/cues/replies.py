"""How people answer an agent: yes, no, that one, wrong, forget it."""

from soneca.judges.compiler.cues.table import Table

ACCEPTS = Table(
    en="""
        ^ yes|yep|yeah|yup|sure|ok|agreed|approved|lgtm|sgtm|perfect|deal|great|absolutely|definitely|y
        go ahead / go for it / sounds|looks good|great|right / do it|that / makes sense / ship it
        works for me / let us do|go|try / please do / good idea|plan|call / i agree|like / ^ proceed
        make it so / fine by me / go with that|it|this ,|.|! / ^ use that ,|.|!
        go with your _ ,|.|!
    """,
    pt="""
        ^ sim|isso|beleza|fechado|fechou|aprovado|combinado|perfeito|bora|claro|show|concordo|boa|otimo|s
        pode ser ,|.|! / pode fazer|seguir|adotar|implementar|aplicar|mandar|ir|tocar|trocar|usar
        manda ver|bala|brasa / faz sentido|isso|assim / toca o barco / vai nessa|fundo / segue assim|o
        gostei|topo / de acordo / vamos nessa|assim|fazer / ^ pode $ / ^ pode sim / vai em frente / boa ideia
    """,
)
HOLDS_BACK = Table(
    en="""
        ^ no|nope|nah|neither|none / , no $ / wait|hmm|later|unless / but / not now|yet|sure|that
        hold on|off / leave it / think about / sleep on / tell me more / never mind / do not / maybe
    """,
    pt="""
        ^ nao|nenhum|nenhuma / mas|espera|pera|calma|talvez / deixa quieto|para|assim / nem pensar
        agora|melhor|ainda nao / vou pensar|ver / esquece
    """,
)
CHOOSES = Table(
    en="""
        do|implement|with|option|take|pick|prefer|like|choose|use|approach|number|go|try|apply / please|works
        ^ the _ [one] ,|.|!
    """,
    pt="faz|faca|vai|vamos|opcao|prefiro|gostei|escolho|implementa|implemente|pode|bora|fico / ^ a|o _ ,|.|!",
)
ORDINALS = {
    **dict.fromkeys(("first", "former", "primeira", "primeiro"), 0),
    **dict.fromkeys(("second", "segunda", "segundo"), 1),
    **dict.fromkeys(("third", "terceira", "terceiro"), 2),
    **dict.fromkeys(("latter", "last", "ultima", "ultimo"), -1),
}
ALTERNATIVE = Table(en="or", pt="ou")
#: The words that bring in a proposal, which is what follows them.
PROPOSES = Table(
    en="""
        i [would] suggest|propose|recommend [that] [we] / my plan|proposal|suggestion|recommendation is|: [to]
        we could|should|can [either] / ^ i would / how|what about / shall|should i|we / [do] [you] want me to
        would you like me to
        the best|cleanest|simplest|better option|approach|way|fix|solution|thing is|would [be] [to]
        ^ proposal|recommendation|plan|suggestion : / one option is [to] / i think we should
    """,
    pt="""
        [eu] sugiro|proponho|recomendo [que] / meu|minha plano|proposta|sugestao|recomendacao e|:
        podemos|poderiamos|posso / a gente pode|podia / que tal / quer que eu / o ideal|melhor e|seria
        ^ proposta|recomendacao|plano|sugestao : / uma ideia|opcao e|seria
        a melhor opcao|abordagem|solucao e / acho melhor / ^ da para
    """,
)
#: Agreeing to this settles nothing.
ERRAND = Table(
    en="""
        ^ print|paste|display|send|test
        ^ show|read|look|check|run|rerun|explain|start|begin|continue|proceed|commit|push|open|list|search
        ^ consider|calculate|clarify|analyze|discuss|explore|provide / ^ move on / ^ break it|this|down
        ^ investigate|walk|summarize|dig|go|help|give|see|try|fix|verify|review|elaborate|draft
        ^ make|apply|implement|do|add|update this|these|that|those|it|them|any|all
        ^ update|write ... readme|docs|document|documentation
    """,
    pt="""
        ^ imprima|cole|exiba|teste|testar
        ^ mostre|mostrar|leia|ler|olhe|olhar|verifique|verificar|rode|rodar|explique|explicar|comecar|comece
        ^ seguir|siga|continuar|continue|prosseguir|commitar
        ^ abra|abrir|liste|investigue|ajudar|detalhar|corrija
        ^ faca|fazer|aplique|aplicar|implemente|implementar isso|essas|essa|esse|esses
        ^ atualize|atualizar|escreva|escrever o|a readme|documentacao|documento / ^ faca|fazer o commit|push
    """,
)
#: Says outright that the agent was wrong. What follows is the truth.
OBJECTS = Table(
    en="""
        ^ wrong|incorrect / that|this|it is [just|all] wrong|incorrect|outdated|false|stale / ^ correction :
        that|this is not [fully|quite] right|true|correct / that is not what i _ / ^ not quite|exactly|true
        you are wrong|mistaken / you got it|that wrong / that is out of date / ^ i meant
        ^ do not do that|this / ^ no i said|meant
    """,
    pt="""
        ^ errado|errou|incorreto|negativo / ^ [isso] esta errado|errada|incorreto|desatualizado [isso]
        nao e [bem] isso|assim|verdade / voce errou / ^ correcao : / ^ [eu] quis dizer / voce entendeu errado
        nao foi isso que [eu] _ / ^ nada disso / ^ nao faz|faca isso
    """,
)
INSISTS = Table(
    en="""
        i [have] [already] told you [that|to] / i already said [that] / as|like i said
        how many times ... say|tell|repeat [it|you|this] / for the last time
    """,
    pt="[eu] ja [te] falei|disse|avisei|pedi [que|para] / quantas vezes ... falar|dizer|repetir [que]",
)
DENIES = Table(
    en="^ no|nope|nah ,|!|. / ^ nope / ^ no we|i|it / ^ actually / ^ no [,] wait|sorry ,|!|.",
    pt="^ nao ,|!|. / ^ na verdade / ^ nao [,] pera|espera|perai ,|!|.",
)
#: After a "no", what is to be used follows.
PICKS = Table(
    en="^ [please|just] use / ^ go with / ^ let us go with / ^ let us use / ^ i|we use",
    pt="^ [so] usa|use|usar|usamos [o|a] / ^ vamos usar [o|a]",
)
#: Likewise, but only before a tool's name: "quero pensar" and "vamos com calma" pick nothing.
MAY_PICK = Table(
    en="^ [i|we] prefer / ^ i|we want", pt="^ [so] prefiro|quero [o|a] / ^ vamos de|com [o|a] / ^ vai de"
)
ENDS_A_CHOICE = Table(
    en="[,] instead|please|then|here .|! / for that|this|it .|!",
    pt="mesmo|aqui .|! / [,] por favor .|! / no lugar .|!",
)
POINTS_AT_ONE = Table(
    en="the|that|this|it|one|other|another|something|mine|both",
    pt="esse|essa|isso|aquele|aquela|outro|outra|primeiro|primeira|segundo|segunda|anterior",
)
#: The agent's own plan follows.
ANNOUNCES = Table(en="^ i|we will / ^ i am going to / ^ let me|us", pt="^ [eu] vou|vamos")
SIGNS_OFF = Table(en="^ let me|us know", pt="^ [me] avise|avisa")
#: The case for a proposal follows, and does not hold for what replaces it.
ARGUES = Table(en=",|;|:|( / because|since|which|as|so", pt="porque|pois / ja que")
CONTRAST = Table(
    en=", not / and not / instead of / rather than", pt=", nao / e nao / em vez de / ao inves de"
)
DECLINES = Table(
    en="leave it / thanks|thank / not now|yet / no need|worries|problem / that is all|fine / never mind",
    pt="deixa quieto|assim|para / obrigado|obrigada|valeu / nao precisa / agora nao / so isso",
)
GRAVE = Table(
    en="production|prod|deleted|lost|security|secret|secrets|never|dangerous|allergic",
    pt="producao|apagou|perdeu|perdi|seguranca|senha|nunca|perigoso|alergico|alergica",
)
#: Points at what was just said.
FORGET_THAT = Table(
    en="""
        ^ forget|scratch|disregard|strike [about] that|this [please] ,|.|! / ^ forget it $ / i take that back
        ^ forget|ignore|disregard what i [just] said|wrote|told [you] ,|.|!
        ^ do not remember|save|store that|this / ^ ignore|disregard|forget my|the last|previous message
    """,
    pt="""
        ^ [pode] esquece|esqueca|esquecer|desconsidera|desconsidere|desconsiderar isso|isto [ai] ,|.|!
        ^ esquece|esqueca|desconsidera|desconsidere isso|isto [ai] por favor
        ^ esquece|esqueca|ignora|ignore|desconsidera o que [eu] [te] disse|falei|escrevi ,|.|!
        retiro o que [eu] disse / ^ nao guarde|guarda|salve|salva|memorize isso
        ^ ignora|ignore|esquece a [minha] [ultima] mensagem
        ^ esquece|esqueca o que [eu] acabei de dizer|falar
    """,
)
#: The topic follows.
FORGET_TOPIC = Table(
    en="""
        ^ forget|disregard what|everything i|we said|told|decided [you] about|on
        ^ forget that i|we|my|our|the / ^ forget [everything] about / ^ forget my|our
        ^ forget the|that _ about / ^ stop remembering
    """,
    pt="""
        ^ [pode] esquece|esqueca|esquecer|desconsidera o que ... sobre|do|da|de / ^ esquece|esqueca que
        ^ esquece|esqueca isso|aquilo|tudo de|do|da|sobre / ^ esquece|esqueca aquela|essa|a _ de|do|da|sobre
        ^ esquece|esqueca [o|a] meu|minha|nosso|nossa
    """,
)
CONFIRMS = Table(
    en="""
        works here|for / ^ confirmed|works|fixed / that|it worked|works|fixed|did
        works|working|passes|green now / all green
    """,
    pt="aqui foi|passou / funcionou|resolveu|confirmado|passou / deu certo / agora foi|funciona",
)
UNDO = Table(
    en="revert|reverted|reverting|undo|undid|undoing / roll|rolled|rolling [it|that] back",
    pt="reverte|reverta|reverter|reverti|revertido|revertida|revertendo|desfaz|desfaca|desfazer|desfiz",
)
DROPS = Table(
    en="remove|delete|skip|drop|except|not|explain|wrong",
    pt="remove|remova|tira|pula|menos|nao|explica|errado|errada",
)
NUDGES = Table(
    en="fix|do|implement|apply this|that|it|them|the / ^ continue / go on / try again",
    pt="corrige|corrija|arruma|resolve|aplica|implementa / ^ continua|continue|segue / tenta de novo",
)
REJECTS_A_QUOTE = Table(
    en="^ no|nope ,|. / ^ this|that|it should|must|is|does not ... ,|.",
    pt="^ nao ,|. / ^ isso nao ... ,|.",
)
PRESENTS = Table(en="^ here is|are", pt="^ aqui esta|estao|vai|vao")
#: A yes whatever follows it.
GO_AHEAD = Table(
    en="""
        go ahead / go for it / ^ [yes|ok|yeah|sure] [,] [please] do it|that / let us do it|that
        ^ approved|agreed / ^ [yes|ok|yeah|yep|sure] [,] [please] go with that|it|this ,|.|!
        ^ yes|ok|yeah|yep|sure [,] [please] use that|it ,|.|!
    """,
    pt="pode fazer|seguir|adotar|implementar|aplicar / manda ver|bala / ^ aprovado|fechado|combinado",
)
TRAILING_COURTESY = Table(en="please|thanks .|!", pt="por favor .|! / mesmo .|!")
COURTESY = Table(en="^ please|thanks / ^ thank you", pt="^ por favor / ^ obrigado|obrigada|valeu")
AND = Table(en="^ and|also", pt="^ e|tambem")
BUT = Table(en="but", pt="mas / so que")
ASKS_TO_CHOOSE = Table(
    en="use|prefer|rather|should|go|keep|store", pt="usar|usamos|prefere|vamos|manter|guardar"
)
#: Says what the agent should not have done, and so is the lesson itself.
REPROACHES = Table(
    en="you should not have / you were not supposed to", pt="nao era para / [voce] nao devia|deveria ter"
)
ASKS_WHICH = Table(
    en="which [one|option] [do|would] you / which one|option / ^ ok|thoughts / sound good",
    pt="qual [delas|deles] [voce] prefere|quer|escolhe / o que acha / ^ faco",
)
OFFERS = Table(en="me to / shall|should i", pt="quer que / posso")
CALLS_OFF = Table(en="^ never mind ,|.|!", pt="^ deixa quieto ,|.|! / ^ deixa para la / ^ esquece ,|.|!")
CALLS_OFF_FIRST = Table(en="^ never mind", pt="^ deixa quieto / ^ deixa para la")
#: The speaker's own slip. The right value follows.
SLIPPED = Table(
    en="^ actually|oops|sorry|typo|correction / ^ [no] [,] wait / ^ i meant|mean / ^ my bad|mistake",
    pt="^ opa|ops|errei|alias|corrigindo|desculpa / ^ na verdade / ^ [eu] quis dizer / ^ me enganei",
)
MEANT = Table(en="i meant", pt="quis dizer")
INTENDS = Table(en="let us / we will / need to / remind me", pt="vamos|bora|preciso|precisamos / me lembra")
SEALS = Table(
    en="decided|settled|agreed .|! / go ahead / final answer .|!",
    pt="decidido|definido|fechado .|! / pode fazer / manda ver / o martelo .|!",
)
