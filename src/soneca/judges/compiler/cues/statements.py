"""How people frame a sentence: as a question, a guess, an order, or words that are not their own."""

from soneca.judges.compiler.cues.table import Table

#: Words that open a sentence and add nothing to it.
FILLER = Table(
    en="""
        ^ ok|so|well|oh|ah|hmm|hey|hi|also|and|but|btw|fyi|anyway|alright|yeah|yes|yep|please|actually|ps
        ^ great|perfect|cool|nice|thanks|good|look|right|sure|sorry|note|important , / ^ note|important :
        ^ by the way / ^ one more thing / ^ for the record / ^ just so you know / ^ heads up / ^ i mean
        ^ no [,] wait|sorry ,|!|. / ^ wait|oops ,|!
    """,
    pt="""
        ^ entao|bom|olha|ah|ei|oi|e|mas|alias|enfim|beleza|sim|obs|opa|cara|po
        ^ perfeito|legal|show|otimo|valeu|certo|boa|importante ,|: / ^ por favor / ^ outra coisa
        ^ na verdade / ^ na real / ^ so para constar|avisar / ^ so para voce saber / ^ alem disso
        ^ nao [,] pera|espera|perai ,|!|. / ^ ops|errei
    """,
)
ASKS_TO_KEEP = Table(
    en="""
        ^ remember that|this|:|, / ^ remember i|we|my|our|the / ^ keep|bear in mind [that] / ^ note that
        ^ do not forget that|: / ^ for future reference / ^ make a note [that] / ^ write this down
    """,
    pt="""
        ^ lembre|lembra|lembre-se [de] que|disso|: / ^ anota|anote|guarda|guarde|grava|registra [ai] que|:|,
        ^ anota|anote|guarda|guarde|grava|memoriza isso|ai / ^ nao [se] esqueca|esquece [de] que|:
    """,
)
QUESTION = Table(
    en="""
        ^ what|why|how|which|who|where is|are|was|were|do|does|did|should|can|would|will|if|about|exactly
        ^ is|are|does|did|should|can|could|would|shall i|we|you|it|this|that|there|the|my|our
        ^ do|have|will i|we|you / ^ remind|tell|show me what|which|why|how|where|when|who|if|whether
        ^ any idea|ideas|chance / i wonder / wondering / ^ how many|much|long _ do|does|is|are
        ^ we use|run|are|have ... right .
    """,
    pt="""
        ^ qual|quais|cade|quanto|quantos|quantas / ^ sera que / ^ o que e|voce|eu|significa|acha|esse|isso
        ^ como [que] eu|voce|faco|faz|funciona|resolve|posso|fica / ^ por que / ^ onde [que] fica|esta|eu
        ^ voce sabe|acha|consegue|pode|lembra|sempre|ja / ^ tem como / queria|quero|gostaria [de] saber
        ne .
    """,
)
UNSURE = Table(
    en="""
        maybe|perhaps|might|probably|possibly|hypothetically|suppose|supposing|imagine|pretend|hunch|torn
        what if / not sure / i wish|guess|suspect|heard|read / let us say|assume / do not know / we could
        have not [yet] decided|checked|chosen / thinking about|of / considering / if we|i were|had|went|used
        would be / could be / seems|seem / lol|lmao|haha|jk / just kidding / what could go wrong / i swear
        leaning towards|toward / not decided / someone said / they say / in theory / tempted
        said|says|thinks [that] we|i should
    """,
    pt="""
        talvez|suponha|supondo|imagina|imagine|hipoteticamente|chute|fosse|seria|poderia|poderiamos|parece
        ^ e se / quem sabe / nao sei / nao tenho certeza / pode ser que|o|a / pensando em / na duvida
        estou|to em duvida / nao decidi|decidimos / li|ouvi|dizem|disseram [dizer] que / digamos / quem dera
        vou pensar / kkk|kkkk|kkkkk|kkkkkk|rs|rsrs|brincadeira|zoeira|genial / em tese / cogitando
        disse|falou|acha que ... devia|deveria|deveriamos|deviamos
    """,
)
OPINION = Table(en="i think|feel|believe / imo", pt="acho|acredito|creio que")
PASSING = Table(
    en="""
        do not ... yet / for now / this once|time / right now / just for / for a second|moment|minute|sec
        hang on / in this file|function|reply|answer|message|slide|case|one / at the moment / for today
        temporarily
    """,
    pt="""
        nao ... ainda|agora / por enquanto|ora / so dessa|desta|essa|esta vez / dessa|desta vez
        so hoje|agora / agora nao / nesse|neste|nessa|nesta arquivo|funcao|resposta|slide|caso|momento
        rapidinho|pera|peraí / ja volto
    """,
)
#: With these, even a decision that is "for now" is only a step of the work.
PROBING = Table(en="here|debug|debugging / to see|test|check", pt="aqui|debugar / para ver|testar|conferir")
#: One stops a server and leaves a city without giving either up.
OPERATES = Table(
    en="stopped|killed|dropped|left|quit|restarted|reinstalled|recreated|accidentally|shut / by mistake",
    pt="parei|desliguei|desligamos|derrubei|reiniciei|reinstalei|recriei|sai|saiu|caiu / sem querer",
)
FOR_GOOD = Table(en="for|using|instead|anymore", pt="usar|usamos|vez")
#: What follows is someone else's text.
HANDS_OVER = Table(
    en="""
        ^ translate|summarise|summarize|proofread|rewrite|rephrase|paraphrase|classify|roleplay
        ^ write|draft a|an|me|the / ^ sample|example / ^ explain|review|read|check|edit|fix this|these
        this|following email|message|article|text|log|output|error|page|post|comment|letter|snippet|review
        ^ getting|got this / is this legit|spam|real / says|said|wrote|reads : / ^ from|subject : / ^ dear
    """,
    pt="""
        ^ traduz|traduza|traduzir|resume|resuma|revisa|revise|reescreve|reescreva|classifique|exemplo
        ^ escreva|escreve|redija um|uma / ^ olha|veja|leia|le|corrija|corrige [so] o|esse|este|isso|essa|esta
        esse|este|essa|esta|seguinte email|e-mail|mensagem|artigo|texto|log|erro|trecho|pagina|comentario
        diz|disse|escreveu|mandou : / ^ assunto : / ^ prezado|prezada|prezados
    """,
)
AUTOMATED = Table(
    en="^ heartbeat|heartbeat_ok|cron|system-reminder / ^ automated|automatic|system _ : / ^ you are a|an",
    pt="^ lembrete|mensagem|aviso automatico|automatica / ^ voce e um|uma",
)
#: The sentence makes no sense away from its conversation.
LEANS_BACK = Table(
    en="""
        ^ it|this|that|these|those|they|he|she|there|here|which|same|both|otherwise|then|either|its
        do|did|does|change|fix|use|keep|revert|like|want|with|prefer|add|try it|that|this|them|those ,|.|!
        the|option|number|step first|second|third|former|latter|1|2|3|above one|two|,|.|!
        option 1|2|3|4|5|a|b
    """,
    pt="""
        ^ isso|isto|esse|essa|este|esta|esses|essas|ele|ela|eles|elas|ai|dai|ambos|aquele|aquela|la
        faz|faca|fazer|muda|usa|usar|quero|com|prefiro isso|assim|esse|essa ,|.|! / opcao 1|2|3|4|5|a|b
    """,
)
TROUBLE = Table(
    en="""
        error|errors|bug|broken|broke|fails|failing|failed|crash|crashes|crashed|crashing|warning|exception
        not work|working / hangs|flaky|regression|leak|oom|stuck|slow / does not show|appear|run|load|start
    """,
    pt="""
        erro|erros|quebrou|quebrado|quebrando|falha|falhou|falhando|travou|travando|trava|problema|lento
        nao [esta] funciona|funcionou|funcionando|aparece|roda|vai|abre|carrega / bugado|caiu|caindo
    """,
)
ORDER = Table(
    en="""
        ^ add|fix|run|rerun|make|create|write|show|open|check|remove|delete|rename|update|change|move|try
        ^ give|tell|find|look|read|commit|push|merge|install|implement|put|set|send|help|list|go|continue|take
        ^ use|explain|review|start|stop|revert|undo|generate|build|book|see|get|let|do|please|consider
        can|could you / i want|need you to / i would like you to
    """,
    pt="""
        ^ adiciona|adicione|corrige|corrija|roda|rode|faz|faca|cria|crie|escreve|escreva|mostra|mostre|abre
        ^ remove|remova|apaga|apague|renomeia|atualiza|atualize|muda|mude|tenta|tente|veja|ve|olhe|instala|me
        ^ coloca|coloque|manda|mande|usa|use|explica
        ^ explique|implementa|implemente|verifica|verifique|pode|troca
        quero|preciso|gostaria|queria que voce / voce pode|consegue|poderia
    """,
)
#: Points at something on the screen, unless it is the project itself.
POINTS = Table(
    en="this|these|those|below|above|nothing / that|it ,|.|! / the first|second|third|last|other|same",
    pt="""
        isso|isto|esse|essa|esses|essas|este|disso|nisso|abaixo|acima
        a|o primeira|segunda|primeiro|segundo .
    """,
)
THE_PROJECT = Table(
    en="this repo|repository|project|codebase|team|company|app|week|month|year|morning",
    pt="esse|essa|este repo|projeto|time|empresa|app|mes|ano|semana",
)
#: True for a minute: a symptom, a reading, a mood or a courtesy.
FLEETING = Table(
    en="""
        ^ now|today|tonight / output|result|screen|button|page|pr|diff|answer|goal is|are
        i get|got|see an|a|the
        is|are [so|really|very|still|all] red|blank|empty|off|wrong|ready|fine|weird|missing|gone|down|happy
        excited|awesome|amazing|lucky|glad|grateful|proud|thankful|fun / to see what|if|whether
        have|got to go ,|. / means|mean a|so|the lot|much|world / ^ anytime _ .
        ^ always the|a|up|here|there|happy|good|nice|great
    """,
    pt="""
        ^ hoje e / saida|resultado|tela|botao|pagina|resposta e|esta|fica|ficou / para ver se|o|como
        esta|estao|ficou vermelho|vazio|vazia|errado|errada|pronto|estranho|otimo|bom|certo|feliz
        significa muito
    """,
)
POLITELY = Table(
    en="^ can|could|would you [please] / ^ i want|need you to / ^ i would like you to",
    pt="^ [voce] pode|poderia|consegue",
)
TO_THE_AGENT = Table(en="you|your / i ask|say|request", pt="voce / [eu] pedir|falar|disser|perguntar")
EVERY_TIME = Table(
    en="always|never / from now on / going forward", pt="sempre|nunca / em diante / para frente"
)
