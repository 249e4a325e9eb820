"""How an agent explains a fault, reports its work, or merely talks as it goes."""

from soneca.judges.compiler.cues.table import Table

#: Leads into a sentence, when a mark of punctuation follows it.
PREAMBLE = Table(
    en="""
        ^ diagnosed|identified the _ / ^ the catch
        ^ perfect|great|good|done|excellent|exactly|yes|no|ok|right|fixed|ah|interesting|however|so|note|also
        ^ unfortunately|actually|basically|important|result|summary|behavior|now|verdict|impact|why|finally
        ^ good|great question|catch|point|news / ^ you are [absolutely] right|correct / ^ all tests pass
        ^ [now] i see|found|understand [the] [it|issue|problem|bug|now] / ^ found it|the [issue|problem|bug]
        ^ looking at _ [*] [*] / ^ based on _ _ / ^ in short|summary / ^ key insight|point|discovery
    """,
    pt="""
        ^ perfeito|pronto|otimo|feito|sim|nao|certo|entendi|entendido|exato|corrigido|interessante|nota|resumo
        ^ boa pergunta / ^ voce tem razao / ^ encontrei|achei o problema|erro|bug / ^ resultado|importante
    """,
)
NARRATES = Table(
    en="""
        ^ still have|need / ^ i looked|checked|searched|read|reviewed / let me|us
        i will|need|should|am|can|want|believe|think|see|understand|notice|have|apologize / i also need|should
        ^ now i|let|update|add / ^ first|next , / here is|are / would you / want me
        you can|could|will|may|might|should|need|want / feel free / if you / your question
        ^ checking|running|looking|reading|trying / ^ should i
    """,
    pt="""
        ^ [agora] roda|rode|teste|tente de|novamente
        vou|vamos|deixa|deixe-me|preciso|posso|vejo|entendo|tenho|estou / aqui esta|estao|vai / quer que
        voce pode|quer|precisa|prefere / se [voce] quiser / pode testar / agora entendi
    """,
)
STATUS = Table(
    en="""
        tests|test|checks|lint|linter|build|check|ci [now|still|all] pass|passes|passed|passing|succeeds|clean
        is|are [now] complete|done|ready|working / 0|no issues|errors / ready to|for / successfully
        summary of / been addressed|fixed|applied / fix works / all _ [*] [*] issues|comments|fixes|tests
    """,
    pt="""
        testes|check|build|lint passou|passaram|passam|passando / sem erros / com sucesso / resumo do|das|da
        esta|estao completa|completo|pronto|pronta|funcionando / implementacao concluida|completa
    """,
)
#: Names the cause of a fault.
CAUSE = Table(
    en="""
        root cause / the [real|actual|main] issue|problem|bug|cause|culprit|reason|failure [here] is|was
        caused by / ^ cause|problem|bug|issue : / fails|failed|failing|broke|crashed|crashes ... because|since
        turns|turned out / came|comes|stems from / was|were missing|assuming
        happens|happened|occurs because|when / due to / assumed / error is|was because|that
    """,
    pt="""
        causa raiz / o problema|erro|bug|motivo|culpado [real] e|era|esta|estava|foi / a causa e|era|foi
        causado|causada|causados por|pelo|pela / causava|causando / ^ causa|problema|erro :
        vinha|vinham de|do|da / falha|falhou|falhava|quebrou|quebrava ... porque|pois
        acontece|acontecia|ocorre|ocorria porque|quando / faltava|faltavam / por causa
    """,
)
FIX = Table(
    en="""
        the [simplest] fix|solution|workaround is|was / ^ fix|solution|workaround :
        fixed|fixes|solved|resolved / passes|works now / now passes|works / are|is|theyre gone / went away
        did the trick
    """,
    pt="""
        e parou / a correcao|solucao e|foi|era / ^ correcao|solucao :
        corrigi|corrigido|resolvi|resolveu|resolvido / agora passa|passam|funciona / sumiu|sumiram / parou de
        bastou
    """,
)
CHANGED = Table(
    en="""
        now / changed|replaced|switched|moved|renamed|removed|added|created|updated|extracted|introduced
        i set|made|pinned|used|enabled|disabled|increased|raised|installed|wrapped / no longer / replaces
    """,
    pt="""
        agora / mudei|troquei|movi|removi|adicionei|criei|atualizei|alterei|ajustei|configurei|aumentei|fixei
        adicionado|adicionada|removido|removida|criado|criada|alterado|atualizado|renomeado / passa|passou a
    """,
)
BEHAVES_NOW = Table(en="now / no longer", pt="agora / passa|passou a / nao ... mais")
REASON = Table(
    en="""
        because|since|ensures|prevents|avoids|otherwise / so that|it|the|we|they
        to avoid|prevent|keep|ensure
    """,
    pt="porque|pois|garante|evita|senao / ja que / para que|evitar|garantir|nao / por isso",
)
INSTEAD = Table(
    en="instead / rather than / , not / no longer / replaces|replacing / in favor|favour",
    pt="em vez / ao inves / no lugar / , nao / nao mais / substitui",
)
LIMIT = Table(
    en="does|do|can|will|did not / only|never|always|must|requires|silently|ignores / has|is no",
    pt="nao|apenas|somente|so|nunca|sempre|exige|deve",
)
WISH = Table(
    en="should|must|rather / i|we [do] [not] want|like|need|think / would like / let us / can|could we",
    pt="quero|queria|gostaria|deve|devem|deveria|poderia|vamos / tem que / pode ser",
)
ADMITS = Table(
    en="you are [absolutely] right|correct / my mistake|bad / i was wrong / i missed|misread|misunderstood",
    pt="voce tem [toda] razao / tem razao / erro meu / me enganei / eu errei / voce esta certo|certa",
)
TRIVIA = Table(
    en="""
        unused|lint|linter|linting|formatting|formatted|gofmt|typo|whitespace|comment|comments|nolint|docs
        readme|documentation|committed|pushed / missing import
    """,
    pt="formatacao|digitacao|comentario|comentarios|documentacao|commits / nao usado|usada|utilizado",
)
TESTS = Table(en="test|tests|subtests|verifies|coverage|assertion", pt="teste|testes|cobertura")
SUMMING_UP = Table(
    en="summary|fix|fixed|solution|problem|cause|issue|result|verdict|recommendation|behavior|discovery|key",
    pt="resumo|correcao|solucao|problema|causa|resultado|conclusao|recomendacao|comportamento",
)
ASIDE = Table(
    en="""
        option|options|example|scenario|alternative|pros|cons|before|usage
        suggestions|minor|next|steps|if|could|ideas|workarounds|alternatives
    """,
    pt="opcao|opcoes|exemplo|cenario|alternativa|alternativas|antes|sugestoes|proximos|passos|se",
)
CHORE = Table(
    en="review|commit|push|summarize|summary|rebase|merge|pr|lint|test|tests|doc|document",
    pt="revise|revisao|commitar|commita|resuma|teste|testes|readme",
)
APPROACH = Table(
    en="approach|solution|decision|design|summary|goal|overview|proposal",
    pt="abordagem|solucao|decisao|resumo|objetivo|proposta",
)
BACKGROUND = Table(en="context|problem|background|why|motivation", pt="contexto|problema|motivo|motivacao")
HOUSES = Table(
    en="""
        lives|live|defined|implemented|located|handled in / handles|contains|defines|holds|implements|exports
        is responsible for / entry point
    """,
    pt="""
        fica|ficam|definido|definida|implementado em|no|na / contem|define|gerencia|centraliza
        responsavel por
    """,
)
RELEASED = Table(
    en="released|published|deployed|merged|tagged|shipped|live",
    pt="publicado|publicada|publiquei|lancado|lancada|mergeado|implantado / no ar / em producao",
)
LEFT_OPEN = Table(
    en="^ still to do / ^ todo|remaining|pending|follow-up : / still needs|need to be / left for later",
    pt="^ pendente|pendencia|falta : / ainda falta / ficou pendente|faltando / fica para depois",
)
PUSHES_BACK = Table(en="not|wrong|never / should have", pt="nao|errado|errou|nunca")
CLAIMS_SUCCESS = Table(
    en="fixed|fixes|solves|resolves / should [now] fix|work|pass / works|passes now",
    pt="corrigi|corrigido|corrige|resolvi|resolve / deve resolver|funcionar|passar / agora funciona|passa",
)
DID = Table(
    en="""
        ^ [i] [have] added|fixed|implemented|removed|updated|created|wrote|migrated|renamed|finished|replaced
    """,
    pt="^ adicionei|corrigi|implementei|removi|atualizei|criei|escrevi|migrei|renomeei|terminei|troquei",
)
NEW_FILES = Table(
    en="new|created file|files / files created", pt="novo|novos arquivo|arquivos / arquivos criados"
)
MENDED = Table(
    en="^ fixed / i [have] fixed|changed|set|replaced|switched / that|this fixed",
    pt="""
        adicionei|instalei ... passou / ^ corrigido|resolvido / corrigi|resolvi|troquei|ajustei
        a correcao|solucao foi / agora passa|passam
    """,
)

CONNECTIVE = Table(
    en="^ and|but|so|also|then|however|plus / ^ note|remember that / ^ i found|noticed|confirmed that",
    pt="^ e|mas|entao|tambem|porem / ^ alem disso",
)
CONTINUES = Table(
    en="each one / ^ [*] [:] adds|uses|sets|reads it|them / ^ the same|other|latter|rest / ^ all|each of",
    pt="^ o mesmo|resto|outro / ^ assim / ^ com isso",
)
#: Cannot end a sentence, so the code that followed was part of it.
TRAILS_OFF = Table(
    en="""
        with|is|are|was|like|to|do|does|says|from|in : $
        by|as|has|have|this|these|following|use|uses|add|now|: : $
    """,
    pt="com|e|sao|como|para|de|em|assim|isso|seguinte|apenas|tem|usa|agora : $",
)
SUPPOSES = Table(
    en="""
        would|could|might|maybe|perhaps|possibly|consider|suppose|imagine|potential|potentially|seems / we can
        ^ if someone / ^ even|what if
    """,
    pt="""
        seria|poderia|poderiamos|talvez|podem|considere|imagine|sugestao|sugiro|parece|provavelmente
        pode ser|ter
    """,
)
#: Part of the conversation, rather than about the project.
ADDRESSES = Table(
    en="you|your|my|honestly / as requested|discussed / above|earlier",
    pt="voce|seu|sua|meu|minha / acima",
)
SETTLES = Table(
    en="""
        should|must|rather / we [do] [not] want|need / i do not want|think|like / on purpose
        explicitly|deliberately
    """,
    pt="deve|devem|deveria / tem que / nao quero|queremos / queremos / de proposito",
)

#: Opens a list without saying what it is about.
COUNTS = Table(
    en="""
        two|three|four|five|2|3|4|5|several|few [*] issues|changes|things|problems|ways|places|fixes|points
        changes|summary|details / files modified|changed|created / what|how _ / key _ / issues|fixes
    """,
    pt="""
        dois|duas|tres|quatro|2|3|4|algumas|alguns problemas|mudancas|coisas|formas|pontos|correcoes
        mudancas|alteracoes|resumo|detalhes / arquivos modificados|alterados|criados / o que / como funciona
    """,
)
BOOKKEEPING = Table(
    en="""
        section|sections / back to the original
        ^ before|after|current|old|commit|pros|cons|status|usage|example|files|file :
        ^ the plan|document|doc|summary / ^ the test :|creates|verifies|will / ^ the new test|tests
        been|were|was committed|pushed / most impactful / ^ when to _ : / much cleaner|simpler
    """,
    pt="""
        secao|secoes / ^ antes|depois|commit|exemplo|uso : / ^ o plano|documento|teste
        foram|foi commitados|commitado
    """,
)
FIXES_A_LIST = Table(
    en="^ fix|address ... issues|comments|feedback|findings", pt="^ corrigir ... problemas|comentarios|erros"
)
TO_DO = Table(
    en="""
        ^ override / ^ delete|override|push|navigate|open|run
        ^ [now] add|remove|update|pass|set|change|use|create|move|fix|replace|make|keep|check|rewrite|extract
        need|needs to
    """,
    pt="^ adicionar|remover|atualizar|criar|mover|corrigir|trocar|usar|passar / precisa|precisamos",
)
CONVENTION = Table(
    en="convention|conventions|guidelines / same|existing pattern", pt="convencao / mesmo padrao"
)
REWORDS = Table(
    en="write|rewrite|summarize|summarise|summary|draft|translate|shorter|longer|version",
    pt="escreva|escreve|reescreva|resuma|resumo|traduza|versao",
)
LOGS_AN_EDIT = Table(
    en="^ [i] [*] added|updated|created|modified",
    pt="^ [*] adicionado|adicionada|atualizado|criado|modificado",
)
REPAIRS = Table(
    en="fix|fixed|fixes|bug|correctly|properly|incorrectly|inconsistent",
    pt="correcao|corrigi|corrigido|solucao|corretamente",
)
BECAUSE = Table(en="because", pt="porque")
APOLOGY = Table(
    en="^ [i] [am] sorry / ^ [my] apologies / ^ my mistake|bad / ^ you are [absolutely] right|correct",
    pt="^ [me] desculpe|desculpa|perdao / ^ [voce] tem [toda] razao / ^ erro meu / ^ me enganei",
)
