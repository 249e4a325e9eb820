"""The phrases that say how a statement stands to what was true before."""

from enum import StrEnum

from soneca.language.cues import Phrases


class Cue(StrEnum):
    CORRECTS = "corrects"
    NOW = "now"
    NEW = "new"  # weaker: a new thing may stand beside the old
    ADJUSTS = "adjusts"  # a number went up or down
    MOVES = "moves"
    SWAPS = "swaps"  # what follows is what was given up: "replaced X with Y"
    QUITS = "quits"  # likewise, and perhaps with nothing in its place
    REJECTS = "rejects"  # "instead of X"
    ENDED = "ended"  # what comes before is over: "X is deprecated"
    ADDS = "adds"
    CONTINUES = "continues"
    SUPPOSES = "supposes"
    PAST = "past"
    TEMPORARY = "temporary"
    EXPLAINS = "explains"
    ONLY = "only"
    HAS = "has"  # a thing has many parts and abilities, so a second one replaces nothing


ACTS = frozenset({Cue.ADJUSTS, Cue.MOVES, Cue.SWAPS, Cue.QUITS, Cue.ENDED})
CHANGES = ACTS | {Cue.CORRECTS, Cue.NOW, Cue.NEW}
HEDGES = frozenset({Cue.SUPPOSES, Cue.TEMPORARY, Cue.PAST})

MOVES_HOUSE = Phrases(
    en=("moved|moving house|home", "moved in with", "i|he|she [have|has] [just] moved|relocated to"),
    pt=("me|se|nos mudei|mudou|mudamos|mudaram|mudando", "^ mudei para|pro"),
)

CUES = {
    Cue.CORRECTS: Phrases(
        en=(
            "actually|correction|corrected|sorry|oops|disregard",
            "^ update|updated|edit|fix|wait :|,",
            "scratch|ignore|forget that|what [i] [said]",
            "i|we was|were wrong",
            "i meant|misspoke",
            "my bad|mistake",
            "make that",
            "change|changed of plan|plans",
            "changed my|our mind",
            "new rule|policy|plan",
            "turns out",
            "on second thought*",
        ),
        pt=(
            "na verdade|real",
            "corrigindo|correção|retificando|errei|ops|aliás|desconsider*",
            "^ atualização|atualizando",
            "esquece|ignora [o] que [eu] disse|falei",
            "me enganei",
            "falei|disse errado",
            "quis dizer",
            "mudança|mudamos|mudei de plano|planos|ideia",
            "nova regra",
            "regra nova",
            "pensando bem|melhor",
        ),
    ),
    Cue.NOW: Phrases(
        en=(
            "now|nowadays|henceforth|effective|currently|lately|became|become|becomes",
            "from now|today|here on",
            "going|moving forward",
            "these days",
            "as of",
            "starting today|tomorrow|next|this|in|from|on|monday",
        ),
        pt=(
            "agora|atualmente|ultimamente|doravante|virou|virei|viramos|viraram",
            "a partir de|da|do agora|hoje|amanhã|segunda|próxim*|semana|mês|dia|versão|v*",
            "daqui para|em frente|diante",
            "de agora|hoje em diante",
            "hoje em dia",
            "passou|passa|passamos|passei|passaram|passam a",
        ),
    ),
    Cue.NEW: Phrases(en=("new",), pt=("novo|nova",)),
    Cue.ADJUSTS: Phrases(
        en=(
            "bump|bumped|raised|lowered|increased|decreased|reduced|extended|shortened|tightened|relaxed",
            "upgraded|downgraded|doubled|halved|upped|loosened|postponed|rescheduled|delayed|slipped|rose",
            "went|gone|dialed|dialled|scaled|is|are up|down",
            "cut|pushed|dropped|trimmed|shrunk|shrank|updated|dialed|dialled|scaled ... to",
            "brought|pulled forward",
            "downsized|revised|resized|adjusted|boosted|slashed|tripled|expanded|jumped|climbed",
        ),
        pt=(
            "aumentou|aumentei|aumentamos|aumentaram|aumentad*|subiu|subi|subimos|subiram|caiu|dobrou|dobramos",
            "baixou|baixei|baixamos|baixaram|abaixei|reduzi|reduziu|reduzimos|reduzid*|diminu*|encurt*|estend*",
            "adiou|adiei|adiamos|adiaram|adiad*|antecip*|remarc*|reagend*|reajust*|ampli*|prorrog*|ajustei|ajustamos",
            "atualizei|atualizamos|atualizou|atualizado|atualizada",
            "foi|fui|passou|ficou|pulou|escorregou para",
            "passou de",
        ),
    ),
    Cue.MOVES: Phrases(
        en=(
            "moved|moving|migrated|migrating|switched|switching|changed|relocated|transferred|transitioned",
            "rewrote|rewritten|ported|converted|renamed|rebranded|reassigned|promoted|reverted|shifted|adopted",
            "switch|move|migrate|change ... to",
            "handed|took|taken|takes|taking over",
            "handed",
            "went|gone|rolled|going|reverted back",
            "went|gone from",
            "roll|rolled|move|moved|pushed|put|switched|changed ... back to",
            "turned into",
            "[made] the jump|switch|move|leap|migration ... to",
            "overhauled|redid|rebuilt|reworked|consolidated|standardized|standardised|inherited",
            "succeeds|succeeded|relicensed|outsourced",
        ),
        pt=(
            "mudou|mudei|mudamos|mudaram|migrou|migrei|migramos|migraram|migrad*|movi|movemos|movid*|transferi*",
            "reescrev*|reescrit*|portamos|convert*|renome*|remanej*|promovid*|assumiu|assumi|assume|adotamos|adotei",
            "alterou|alterei|alteramos|alterad*|refiz*|reverti*|passamos|passei|passaram",
            "muda|mude|migra ... para",
            "voltamos|voltei|voltou|rebatiz*|terceiriz*|liberamos",
            "foi|foram|fomos|passou pro|pros|pras",
            "trocou|troquei|trocamos|trocaram de",
        ),
    ),
    Cue.SWAPS: Phrases(
        en=("replaced|replaces|replace|replacing|swapped|swap|traded|supersedes",),
        pt=(
            "trocou|troquei|trocamos|trocaram|troque|substitu*",
            "^ troca",
        ),
    ),
    Cue.QUITS: Phrases(
        en=(
            "stopped|stop|quit|dropped|drop|ditched|ditch|dumped|abandoned|removed|retired|killed|scrapped|axed",
            "cancelled|canceled|discontinued|decommissioned|uninstalled|sunset|sunsetted|fired|sold|left|forget",
            "no longer|more",
            "not ... anymore",
            "not ... any more|longer",
            "gave|given|giving up [on]",
            "ripped|phased|phasing|took|threw|tore|kicked out",
            "moved|moving|migrated|switched|got|came off|away|out [from|of]",
            "got|get|getting rid of",
            "took|ripped|phased _ out",
            "shut|wound|tore down",
            "done|finished|through with",
            "broke|split up with",
            "done away with",
            "used to [be]",
            "goodbye|bye|formerly|previously|outgrown",
        ),
        pt=(
            "parei|paramos|parou|pararam|pare|deixei|deixamos|deixou|deixaram|deixa de|do|da|com",
            "chega|desisti* de|do|da",
            "desligamos|desliguei|larguei|largamos|largou|abandon*|aposent*|removi|removemos|removeu|tirei|tiramos|tirou|cancelei|cancelamos|cancelou",
            "descontinuamos|desinstal*|suspend*|encerramos|encerrei|cortei|cortamos|vendi|vendeu|devolvi|dispens*",
            "saí|saímos|saiu|saíram de|do|da|dos|das",
            "^ saiu|sai",
            "esquece|esqueça|adeus|tchau|deixei|arranc*|matamos|demiti*|abolimos|eliminamos",
            "não mais",
            "não _ mais",
            "não _ _ mais",
            "nunca mais",
            "jogamos|joguei|jogou ... fora",
            "cansei|cansamos|enjoei de|do|da",
            "tranquei|livrei|livramos|dropamos|dropei|deletamos|desativamos",
            "nada de",
            "antes era",
            "acabou|acabamos|terminei [com]",
        ),
    ),
    Cue.REJECTS: Phrases(
        en=("instead|ahead of", "rather than", "in place of", "avoid|avoids|avoiding"),
        pt=(
            "em vez|lugar de|do|da",
            "ao invés de|do|da",
            "no lugar de|do|da|dos|das",
            "evite|evitar|evita|evitamos",
        ),
    ),
    Cue.ENDED: Phrases(
        en=(
            "is|are|was|were|been|got gone|dead|deprecated|obsolete|retired|history|removed|dropped",
            "is|are|was|were|been|got discontinued|scrapped|replaced|superseded|lifted",
            "is|are|was|were|been|got cancelled|canceled|decommissioned",
            "is|are out|over ,|;|.",
            "fell through",
            "was|were|been|got shut|turned|switched|phased down|off|out",
            "stepped down",
            "broke|split up",
            "ran out",
            "left|quit|resigned|retired|ended|died|closed ,|;|.|and",
        ),
        pt=(
            "foi|foram|está|estão extint*|descontinuad*|removid*|cancelad*|aposentad*",
            "foi|foram|está|estão substituíd*|trocad*|obsolet*",
            "foi|foram embora|encerrad*|abandonad*|revogad*|suspens*",
            "já era",
            "morreu|saiu|acabou|terminamos|fechou|rodou ,|;|.|e",
            "pediu demissão",
            "caiu por terra",
        ),
    ),
    Cue.ADDS: Phrases(
        en=(
            "also|additionally|another|alongside|added|adding|extra|besides|both|plus",
            "as well",
            "too .|,|;|!|now",
            "in addition|parallel",
            "on top of",
            "a second",
        ),
        pt=(
            "também|além|adicion*|acrescent*|inclu*|outro|outra|extra|ganhou",
            "mais um|uma",
            "um|uma segundo|segunda",
            "junto com",
            "em paralelo",
        ),
    ),
    Cue.CONTINUES: Phrases(
        en=(
            "still|remains|remain|stays|staying|unchanged|reminder|confirming|confirmed|again",
            "sticking|stick with|to",
            "as before|always|usual",
            "nothing [has] changed",
            "like|as i said",
        ),
        pt=(
            "ainda|continua|continuam|continuo|continuamos|sigo|permanece|lembrando|confirmando|repetindo|reforçando",
            "nada mudou",
            "como sempre|antes",
            "como [eu] [já] disse|falei",
            "isso mesmo",
        ),
    ),
    Cue.SUPPOSES: Phrases(
        en=(
            "maybe|might|perhaps|suppose|if|whether|wish|hope|hoping|someday|rumour|rumor|could|would",
            "consider*|propos*|suggest*|evaluating|tempted|wondering|experiment*|prototype|trialling|dream",
            "thinking|talked|talking about|of",
            "looking into|at",
            "trying|tried|testing out",
            "one day",
            "plan|planning to",
            "?",
        ),
        pt=(
            "talvez|tomara|quiçá|seria|queria|gostaria|poderia|poderíamos|sonho|boato|pretendo|pretendemos",
            "cogit*|avaliando|considerando|sugeriu|sugestão|propôs|proposta|experiment*|testando",
            "^ se",
            "e se",
            "pensando|pensei|penso em",
            "quem sabe",
            "será que",
            "pode ser que",
        ),
    ),
    Cue.PAST: Phrases(
        en=(
            "years ago",
            "back in|when|then",
            "as a child|kid|student|teenager",
            "when i|we was|were",
            "originally|lived|worked",
            "grew up",
            "i was raised|born",
            "my|our previous|first|former|last job|company|car|house|employer",
            "^ before",
        ),
        pt=(
            "antigamente|morei|morava|trabalhei|trabalhava|usava|usávamos|cresci|tive|originalmente",
            "anos atrás",
            "na infância|época|adolescência",
            "quando [eu] era",
            "^ antes de|da|do",
        ),
    ),
    Cue.TEMPORARY: Phrases(
        en=(
            "temporar*|exceptionally|tomorrow|tonight|during|while|except|unless|whenever",
            "this once|time",
            "this _ only",
            "just|only [for] today|this",
            "one-off",
            "for today",
        ),
        pt=(
            "temporari*|excepcionalmente|amanhã|durante|enquanto|exceto|provisori*",
            "só hoje|essa|esta|nessa|nesta|dessa|desta|esse|este|nesse|neste",
            "dessa|desta vez",
            "só por hoje|enquanto|um|uma|meia|alguns|umas|uns",
            "^ hoje vou",
        ),
    ),
    Cue.EXPLAINS: Phrases(
        en=("because", "so that", "due to", ", since|as"),
        pt=("porque|pois", "já que", "por causa|conta", "devido a|ao"),
    ),
    Cue.HAS: Phrases(
        en=("has|have|got a|an", "has", "can"),
        pt=("tem|tenho|temos|possui", "pode|podem", "dá para"),
    ),
    Cue.ONLY: Phrases(en=("only|exclusively|all|everything",), pt=("só|somente|apenas|tudo|exclusivamente",)),
}
